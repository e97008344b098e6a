/** Runners of R and Julia. */
import { byLine, ERROR, FAILED, type Parser, PASSED, SKIPPED, statusIn } from "./reading.ts";
import { crash, indentOf, linesOf, py, startsWithAny, strip, wordsOf } from "./text.ts";

const DURATION = py(/\s*\[\s*\d+(?:\.\d+)?\s*[a-zA-Z]+\]$/);
const untimed = (title: string) => strip(title.replace(DURATION, ""));

const contexts = byLine([
  { pattern: /^(?<word>[✔✖])\s+\|[^|]+\|\s+(?<id>.+)$/, status: { "✔": PASSED, "✖": FAILED }, name: untimed },
], { anyBreak: true });
const failures = byLine([{
  pattern: /^(?<word>Failure|Error)\s+\([^)]+\):\s+(?<id>.+)$/,
  status: { Failure: FAILED, Error: ERROR },
  name: untimed,
}]);

/** A result for each file of testthat's progress report, and one for each test in its list of failures. */
export const testthat: Parser = (log, reading) => {
  contexts(log, reading);
  let listing = false;
  for (const raw of linesOf(log, { anyBreak: true })) {
    const line = strip(raw);
    listing ||= startsWithAny(line, ["── Failed tests ──", "== Failed tests =="]);
    if (listing && startsWithAny(line, ["[ FAIL", "══ Results ══"])) return;
    if (listing) failures(line, reading);
  }
};

const CHECK_WORDS = {
  ...{ OK: PASSED, NOTE: PASSED, NOTES: PASSED, SKIPPED, ERROR, ERRORS: ERROR },
  ...{ WARNING: FAILED, WARNINGS: FAILED, FAIL: FAILED, FAILED },
};

/** `R CMD check`. A step whose result never comes passes. */
export const rCheck: Parser = (log, reading) => {
  let waiting: string | undefined;
  for (const raw of linesOf(log, { anyBreak: true })) {
    const line = strip(raw);
    if (line && waiting) {
      const word = wordsOf(line.replace(/^[.:!]+|[.:!]+$/g, ""))[0] ?? crash();
      const status = statusIn(CHECK_WORDS, word.toUpperCase());
      if (!status) continue;
      reading.last(waiting, status);
      waiting = undefined;
    } else {
      const [, step, word] = /^\* checking (.+?) \.\.\.(?: ([A-Z]+))?$/s.exec(line) ?? [];
      if (word) reading.last(step, statusIn(CHECK_WORDS, word) ?? PASSED);
      else waiting ??= step;
    }
  }
  if (waiting) reading.first(waiting, PASSED);
};

const JULIA_ROW = py(/^\s*(.+?)\s+\|(.+)$/);
/** A count this far to the right is not in the column of passes. */
const PAST_PASSES = 10;

function statusOfRow(counts: number[], indent: number, failuresOnly: boolean): string {
  const [first, second, third] = counts;
  if (counts.length === 2) return first === second && indent < PAST_PASSES ? PASSED : ERROR;
  if (counts.length > 3 && third) return ERROR;
  if (!second) return PASSED;
  return counts.length > 3 || failuresOnly ? FAILED : ERROR;
}

/** The table of `Test Summary:`. Its empty cells are blank, so a row is judged by how many numbers it has. */
export const julia: Parser = (log, reading) => {
  let [inTable, failuresOnly] = [false, false];
  for (const line of linesOf(log, { anyBreak: true })) {
    if (line.includes("Test Summary:")) {
      inTable = true;
      const columns = line.split("|")[1];
      if (line.includes("| Pass")) failuresOnly = columns.includes("Fail") && !columns.includes("Error");
      continue;
    }
    const [, name, cells = ""] = inTable && JULIA_ROW.exec(line) || [];
    const counts = wordsOf(cells).filter((word) => /^\d+$/.test(word)).map(Number);
    if (counts.length < 2) continue;
    reading.last(strip(name), statusOfRow(counts, indentOf(cells), failuresOnly));
  }
};

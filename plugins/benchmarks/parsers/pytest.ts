import { asItIs, byLine, ERROR, FAILED, type Parser, PASSED, SKIPPED, spelledOut, XFAIL } from "./reading.ts";
import { before, crash, linesOf, py, startsWithAny, strip, wordsOf } from "./text.ts";

/** SWE-rebench's parsers descend from an early SWE-bench, which knew no expected failures. */
export type Lineage = "swe-bench" | "swe-rebench";

const KNOWN: Record<Lineage, string[]> = {
  "swe-bench": [PASSED, FAILED, ERROR, SKIPPED, XFAIL],
  "swe-rebench": [PASSED, FAILED, ERROR, SKIPPED],
};
const ALL = spelledOut(...KNOWN["swe-bench"]);
const COUNT = py(/^\[\d+\]$/);
// deno-lint-ignore no-control-regex
const CONTROLS = /[\x01-\x1f]/g;
const COLOUR_REMAINS = py(/\[\d+m/g);

const uncoloured = (line: string) => line.replace(COLOUR_REMAINS, "").replace(CONTROLS, "");
const lessDashes = (line: string) => line.startsWith(FAILED) ? line.replaceAll(" - ", " ") : line;

/** `SKIPPED [3] path: reason` counts tests and names none. */
const isSkipCount = ([status, id]: string[]) => status === SKIPPED && COUNT.test(id);

/** The summary of `pytest -rA`. An id ends at its first space, and a status is whatever word starts the line. */
function summary(lineage: Lineage, tidy = asItIs, rename = asItIs): Parser {
  return (log, reading) => {
    for (const line of linesOf(log, { anyLength: true })) {
      if (!startsWithAny(line, KNOWN[lineage])) continue;
      const words = wordsOf(lessDashes(tidy(line)));
      if (words.length < 2 || (lineage === "swe-bench" && isSkipCount(words))) continue;
      // Rows declare the progress figure of a nested run as a test. It is none, so only its last status counts.
      if (/^\[(\d+%\])?$/.test(words[1])) reading.seen.delete(words[1]);
      reading.last(rename(words[1]), words[0]);
    }
  };
}

export const pytest = (lineage: Lineage): Parser => summary(lineage);

export const matplotlib = (lineage: Lineage): Parser =>
  summary(lineage, (line) => line.replaceAll("MouseButton.LEFT", "1").replaceAll("MouseButton.RIGHT", "3"));

/** A parameter that is an absolute path keeps only its last part, and nothing after the brackets is kept. */
export const pytestOptions = (lineage: Lineage): Parser =>
  summary(lineage, asItIs, (id) => {
    const [open, close] = [id.indexOf("["), id.lastIndexOf("]")];
    if (open < 0 || close < open) return id;
    const option = id.slice(open + 1, close);
    const isPath = /^\/(?!\/)/.test(option) && !option.includes("*");
    return `${id.slice(0, open)}[${isPath ? option.slice(option.lastIndexOf("/")) : option}]`;
  });

/** Keeps the spaces in an id, and also reads the `id STATUS` of old versions. */
export const pytestWithSpaces: Parser = (log, reading) => {
  const known = KNOWN["swe-bench"];
  for (const raw of linesOf(log, { anyLength: true })) {
    const line = uncoloured(raw);
    if (startsWithAny(line, known)) {
      const short = wordsOf(before(line, " - "));
      const words = line.startsWith(FAILED) ? short : wordsOf(line);
      if (words.length > 1 && !isSkipCount(words)) reading.last(words.slice(1).join(" "), words[0]);
      // The harness leaves the message in the id of an error, and so misses a teardown that fails.
      if (short[0] === ERROR && short.length > 1) reading.overlooked(short.slice(1).join(" "), ERROR);
    } else if (known.some((status) => line.endsWith(status))) {
      const words = wordsOf(line);
      if (words.length > 1) reading.last(words.slice(0, -1).join(" "), words.at(-1)!);
    }
  }
};

/** The forerunner of {@link pytestWithSpaces}, which takes one word for the id. */
export const pytestEitherOrder: Parser = (log, reading) => {
  const known = KNOWN["swe-rebench"];
  for (const raw of linesOf(log, { anyLength: true })) {
    const line = uncoloured(raw);
    const statusFirst = startsWithAny(line, known);
    if (!statusFirst && !known.some((status) => line.endsWith(status))) continue;
    const [one, two = crash()] = wordsOf(lessDashes(line));
    if (statusFirst) reading.last(two, one);
    else reading.last(one, two);
  }
};

export const seaborn = (lineage: Lineage): Parser => (log, reading) => {
  for (const line of linesOf(log, { anyLength: true })) {
    const inside = line.includes(` ${PASSED} `);
    const [one, two] = wordsOf(line);
    if (one === ERROR && two) reading.overlooked(two, ERROR);
    if (!inside && !startsWithAny(line, [PASSED, FAILED])) continue;
    if (two === undefined) {
      if (lineage === "swe-rebench") crash();
    } else if (line.startsWith(FAILED)) reading.last(two, FAILED);
    else if (!inside) reading.last(two, PASSED);
    else if (two === PASSED) reading.last(one, PASSED);
  }
};

const REBENCH_WORDS = spelledOut(...KNOWN["swe-rebench"]);
const lessTime = (id: string) => strip(before(id, " in "));

/** With `pytest-xdist`, and a time after each result. */
export const pytestTimed = byLine([
  {
    pattern: /^\[gw\d+\]\s+\[[^\]]*\]\s+(?<word>PASSED|FAILED|SKIPPED|ERROR)\s+(?<id>.*)$/,
    status: REBENCH_WORDS,
    name: lessTime,
  },
  {
    pattern: /^(?<id>\S.*?)\s+(?<word>PASSED|FAILED|SKIPPED|ERROR)\s+\[[^\]]*\]\s+in\s+\d+(?:\.\d+)?s$/,
    status: REBENCH_WORDS,
  },
  { pattern: /^(?<word>PASSED|FAILED|SKIPPED|ERROR)\s+(?<id>.*)$/, status: REBENCH_WORDS, name: lessTime },
], { anyBreak: true, tidy: (line) => strip(uncoloured(line)) });

/** The progress lines of `pytest --verbose`. An id that holds a space is not read. */
export const pytestVerbose = byLine([
  { pattern: /^(?<id>\S+)\s+(?<word>PASSED|FAILED|ERROR|SKIPPED|XFAIL)/, status: ALL },
], { tidy: asItIs });

export const pytestStrictSummary = byLine([
  { pattern: /^(?<word>PASSED|FAILED|ERROR|SKIPPED|XFAIL)\s(?<id>\S+)/, status: ALL },
], { tidy: asItIs });

export const pytestWorkers = byLine([
  { pattern: /^\[gw\d\]\s(?<word>PASSED|FAILED|ERROR|SKIPPED|XFAIL)\s(?<id>\S+)/, status: ALL },
], { tidy: asItIs });

const lastWord = (line: string) => wordsOf(line).at(-1);

/** Any line that holds a status gives it to its last word. */
export const mypy = byLine([
  { pattern: /PASSED/, status: PASSED, name: lastWord },
  { pattern: /FAILED/, status: FAILED, name: lastWord },
]);

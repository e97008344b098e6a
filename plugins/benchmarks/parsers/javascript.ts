import { asItIs, byLine, FAILED, type Parser, PASSED, type Rule, SKIPPED, spelledOut } from "./reading.ts";
import { crash, indentOf, linesOf, py, startsWithAny, strip, stripEnd } from "./text.ts";

const JEST: Rule = {
  pattern: /^(?<word>[✓✕○])\s(?<id>.+?)(?:\s\(\d+\s*m?s\))?$/,
  status: { "✓": PASSED, "✕": FAILED, "○": SKIPPED },
};

/** `jest --verbose`. An id is a test's own title, so namesakes in two suites share one. */
export const jest = byLine([{ ...JEST, name: strip }]);
export const jestUnstripped = byLine([JEST]);

/** Jest's JSON, which the row's script turns into lines. */
export const jestJson = byLine([
  { pattern: /^\[(?<word>PASSED|FAILED)\]\s(?<id>.+)$/, status: spelledOut(PASSED, FAILED) },
]);

/** A result for each file. */
export const jestFiles = byLine([{
  pattern: /^(?<word>PASS|FAIL)\s(?<id>.*?)(?:\s\([\d.]+\s*m?s\))?$/,
  status: { PASS: PASSED, FAIL: FAILED },
  name: stripEnd,
}], { tidy: asItIs });

const [CALYPSO_TIMED, CALYPSO_UNTIMED] = [py(/^\s+[✓✕]\s(.*)\(\d+ms\)$/), py(/^\s+[✓✕]\s(.*)/)];
const HAS_TIME = py(/\(\d+ms\)/);

/** `jest --verbose`, with the suites taken from the indentation. */
export const jestNested: Parser = (log, reading) => {
  const suites: { title: string; indent: number }[] = [];
  for (const run of log.split(" ./node_modules/.bin/jest ").slice(1)) {
    for (const line of linesOf(run)) {
      if (startsWithAny(line, ["Test Suites", "  ● "])) break;
      const [title, indent] = [strip(line), indentOf(line)];
      if (startsWithAny(title, ["✓", "✕"])) {
        const name = (HAS_TIME.test(line) ? CALYPSO_TIMED : CALYPSO_UNTIMED).exec(line)?.[1] ?? crash();
        const id = strip(`${suites.map((suite) => suite.title).join(" - ")} - ${name}`);
        reading.last(id, title[0] === "✓" ? PASSED : FAILED);
      } else if (indent) {
        while (suites.length && suites.at(-1)!.indent >= indent) suites.pop();
        suites.push({ title, indent });
      }
    }
  }
};

export const vitest = byLine([{
  pattern: /^(?<word>[✓×↓])\s(?<id>.+?)(?:\s(?:\d+\s*m?s?|\[skipped\]))?$/,
  status: { "✓": PASSED, "×": FAILED, "↓": SKIPPED },
}]);

const KARMA = py(/^(\s*)([✔✖])?\s(.*)$/);

/** A heading at the same depth is ignored and a shallower one only closes a suite, so ids name wrong suites. */
export const karma: Parser = (log, reading) => {
  const suites: string[] = [];
  let [started, depth] = [false, -1];
  for (const line of linesOf(log)) {
    if (line.startsWith("SUMMARY:")) return;
    if (line.includes("Starting browser")) started = true;
    else if (started) {
      const [, indent, mark, title] = KARMA.exec(line) ?? [];
      if (mark) reading.last([...suites, title].join(" > "), mark === "✔" ? PASSED : FAILED);
      if (mark || !indent) continue;
      if (indent.length > depth) suites.push(title);
      else if (indent.length < depth && suites.pop() === undefined) crash();
      depth = indent.length;
    }
  }
};

export const tap = byLine([
  { pattern: /^(?<word>ok|not ok) \d+ (?<id>.+)$/, status: { "ok": PASSED, "not ok": FAILED } },
]);

const DURATION = py(/\s*(?:\(\s*)?\d+(?:\.\d+)?\s*m?s\s*\)?\s*$/i);

/** Nothing for a title that is only a duration. */
const untimed = (title: string) => strip(title.replace(DURATION, "")) || undefined;

const mocha = (...failures: RegExp[]) =>
  byLine([
    { pattern: /^-\s+(?<id>.*)$/, status: SKIPPED, name: untimed },
    ...failures.map((pattern) => ({ pattern, status: FAILED, name: untimed })),
    { pattern: /^✔\s+(?<id>.*)$/, status: PASSED, keep: "first", name: untimed },
  ], { anyBreak: true });

export const mochaByHeaders = mocha(/^\d+\)\s+(?<id>.*):$/, /^\[W\]\s*\d+\)\s+(?<id>.*)$/);
export const mochaByNumbers = mocha(/^\d+\)\s+(?<id>.*)$/);

const IN_BRACKETS = py(/\s+\([^)]+\)$/);

export const mochaWithoutSkips = byLine([
  { pattern: /^✔\s+(?<id>.+?)(?:\s+\(\d+(?:ms)?\))?$/, status: PASSED, name: strip },
  { pattern: /^\d+\)\s+(?<id>.+)$/, status: FAILED, name: (id) => id.replace(IN_BRACKETS, "") },
], { anyBreak: true });

const TAP_POINT = py(/^(not ok|ok)\s+\d+\s+-\s+(.*?)(?:\s+#.*)?$/);

/** node-tap, whose subtests stand between braces. */
export const tapNested: Parser = (log, reading) => {
  const around: string[] = [];
  for (const raw of linesOf(log, { anyBreak: true })) {
    const line = strip(raw);
    if (/^\}+$/.test(line)) around.splice(-line.length);
    const opens = line.endsWith("{");
    const [, word, title = ""] = TAP_POINT.exec(opens ? stripEnd(line.slice(0, -1)) : line) ?? [];
    const name = untimed(title);
    if (!name) continue;
    const id = [...around, name].join(" :: ");
    if (/# (skip|todo)/i.test(title)) reading.last(id, SKIPPED);
    else if (word === "ok") reading.first(id, PASSED);
    else reading.last(id, FAILED);
    if (word === "ok" && /\s# skip\b/i.test(line)) reading.overlooked(id, SKIPPED);
    if (opens) around.push(name);
  }
};

const COLON = py(/^\s*:/);
const untagged = (title: string) => untimed(strip(title).replace(/^\[.*?\]:/s, "").replace(COLON, ""));
const SKIP_NOTES = ["(skipped)", "[skip]", "[skipped]", "[pending]", "[todo]"];

/** Any reporter that starts a line with a tick or a cross. Jest's own cross is not among them. */
export const marks = byLine([
  { pattern: /^[✔✓](?<id>.*)$/, status: PASSED, keep: "first", name: untagged },
  { pattern: /^[✘✖×](?<id>.*)$/, status: FAILED, name: untagged },
  { pattern: /^[○◌◦⚪](?<id>.*)$/, status: SKIPPED, name: untagged },
  {
    pattern: /\(skipped\)|\[(?:skip|skipped|pending|todo)\]/i,
    status: SKIPPED,
    name: (line) => untimed(SKIP_NOTES.reduce((rest, note) => rest.replaceAll(note, ""), line)),
  },
], { anyBreak: true });

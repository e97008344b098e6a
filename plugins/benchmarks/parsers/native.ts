/** Runners of C, C++, Go, Rust, Swift and C#. */
import { byLine, ERROR, FAILED, type Parser, PASSED, type Rule, SKIPPED } from "./reading.ts";
import { linesOf, py, strip, stripEnd } from "./text.ts";

const GO_WORDS = { PASS: PASSED, FAIL: FAILED, SKIP: SKIPPED };

export const goTest = byLine([
  { pattern: /^--- (?<word>PASS|FAIL|SKIP): (?<id>.+) \(.+\)$/, status: GO_WORDS },
]);

/** Takes a package that fails for a test too. */
export const goTestLoosely = byLine([
  { pattern: /^--- (?<word>PASS|FAIL|SKIP): (?<id>\S+)/, status: GO_WORDS },
  { pattern: /^FAIL:?\s?(?<id>.+?)\s/, status: FAILED },
]);

export const cargo = byLine([
  { pattern: /^test\s+(?<id>\S+)\s+\.\.\.\s+(?<word>ok|FAILED)$/, status: { ok: PASSED, FAILED } },
]);

const beforeLastDots = (line: string) => strip(line.replace(/^(.*) \.\.\. .*$/s, "$1"));

/** Reads the names of doctests too, which hold spaces. */
export const cargoLoosely = byLine([
  { pattern: /\.\.\. ok/, status: PASSED, name: beforeLastDots },
  { pattern: /\.\.\. FAILED/, status: FAILED, name: beforeLastDots },
], { anyBreak: true, tidy: (line) => line.replace(/^test /, "") });

const IN_FILE = py(/\s+in\s+\S+$/);

export const redis = byLine([
  {
    pattern: /^\[err\]:\s(?<id>.+?)(?:\s\(\d+\s*m?s\))?$/,
    status: FAILED,
    name: (id) => id.replace(IN_FILE, ""),
  },
  {
    pattern: /^\[(?<word>ok|skip|ignore)\]:\s(?<id>.+?)(?:\s\(\d+\s*m?s\))?$/,
    status: { ok: PASSED, skip: SKIPPED, ignore: SKIPPED },
  },
]);

export const automake = byLine([
  { pattern: /^(?<word>PASS|FAIL):\s(?<id>.+)$/, status: { PASS: PASSED, FAIL: FAILED } },
]);

export const micropython = byLine([
  { pattern: /^(?<word>pass|FAIL|skip)\s+(?<id>.+)$/, status: { pass: PASSED, FAIL: FAILED, skip: SKIPPED } },
]);

export const googleTest = byLine([
  { pattern: /^(?=.*\)$).*\[\s*(?<word>OK|FAILED)\s*\]\s(?<id>.*)\s\(.*\)$/, status: { OK: PASSED, FAILED } },
]);

const lastPart = (id: string) => id.split("::").at(-1);
const BANNER = `${"=".repeat(35)} FAILURES ${"=".repeat(35)}`;
const progress = byLine(
  [PASSED, FAILED, SKIPPED, ERROR].map((status): Rule => ({
    pattern: new RegExp(String.raw`^(?<id>.*?)\s+${status}`),
    status,
    keep: status === PASSED ? "first" : undefined,
    name: lastPart,
  })),
  { anyBreak: true },
);
const failureHeaders = byLine([{ pattern: /^_{27} (?<id>.*) _{27}$/, status: FAILED }], { anyBreak: true });

/** C++ projects that test through pytest. */
export const cppUnderPytest: Parser = (log, reading) => {
  const lines = [...linesOf(log, { anyBreak: true })];
  const banner = lines.findIndex((line) => strip(line).startsWith(BANNER));
  progress(lines.splice(0, banner < 0 ? lines.length : banner).join("\n"), reading);
  failureHeaders(lines.join("\n"), reading);
};

export const cppSentences = byLine([
  { pattern: /^Test\s+(?<id>.*?)\s+passed$/, status: PASSED, keep: "first" },
  { pattern: /^Test\s+(?<id>.*?)\s+(?<word>failed|skipped)$/, status: { failed: FAILED, skipped: SKIPPED } },
], { anyBreak: true });

const BOTAN = py(/^(.*?)\s+ran\s+(\d+)\s+tests\s+in\s+[\d.]+\s+m?sec\s+(.+)$/i);
const BOTAN_FAILED = py(/\bfailed\b/i);
const DOTTED = py(/^(?:\[[0-9]+\/[0-9]+\]\s*)?(.*?)\s*\.\.\.\s*\w+$/);
const TELLING_WORDS: [RegExp, string][] = [
  [py(/\bskipped\b/i), SKIPPED],
  [py(/\bfail(?:ed|ure)?\b/i), FAILED],
  [py(/\b(?:ok|passed)\b/i), PASSED],
];

/** Any line with a telling word in it is a test. */
export const cppAnyLine: Parser = (log, reading) => {
  for (const raw of linesOf(log, { anyBreak: true })) {
    const line = strip(raw);
    const [, suite, count, outcome] = BOTAN.exec(line) ?? [];
    const name = DOTTED.exec(line)?.[1];
    const status = TELLING_WORDS.find(([word]) => word.test(line))?.[1];
    if (outcome) {
      reading.last(`${suite} ran ${count} tests ${outcome}`, BOTAN_FAILED.test(outcome) ? FAILED : PASSED);
    } else if (name !== undefined) reading.last(name, status ?? ERROR);
    else if (status) reading.last(line, status);
  }
};

const CTEST = py(/^\s*\d+\/\d+\s+Test\s+#\d+:\s+(.+?)\s+\.+\s+(passed|failed|skipped|timeout)\b/i);

export const ctest: Parser = (log, reading) => {
  for (const line of linesOf(log, { anyBreak: true })) {
    const [, id, word] = CTEST.exec(line) ?? [];
    if (word) reading.last(strip(id), word.toUpperCase().replace("TIMEOUT", FAILED));
  }
};

export const xcTest = byLine([{
  pattern: /^Test Case '(?<id>[^']+)'\s+(?<word>passed|failed)\s+\([0-9.]+\s+seconds\)$/,
  status: { passed: PASSED, failed: FAILED },
}], { anyBreak: true });

export const dotnet = byLine([
  { pattern: /^\[xUnit\.net\s+[\d:.]+\]\s+(?<id>.+?)\s+\[FAIL\]$/, status: FAILED },
  { pattern: /^\s+Failed\s+(?<id>.+?)\s+\[.+\]$/, status: FAILED },
  { pattern: /^\s+Skipped\s+(?<id>.+?)(?:\s+\[.+\])?$/, status: SKIPPED },
  { pattern: /^\s+Passed\s+(?<id>.+?)\s+\[.+\]$/, status: PASSED, keep: "first" },
], { anyBreak: true, tidy: stripEnd });

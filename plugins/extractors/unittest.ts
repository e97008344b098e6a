import type { ExtractContext, TestResult } from "../../core/plugin.ts";
import type { Found } from "./ids.ts";
import { decode, linesOf, messageFrom } from "./output.ts";

/** `test_a (pkg.mod.Case.test_a)`, or before Python 3.11 `test_a (pkg.mod.Case)`. */
const NAME = String.raw`([\p{L}\p{N}_.]{1,500}) \(([\p{L}\p{N}_.]{1,1000})\)`;
const STARTED = new RegExp(String.raw`(?:^| \.\.\. )${NAME}(?= \.\.\. |$)`, "gu");
const FAILURE = new RegExp(`^(FAIL|ERROR|UNEXPECTED SUCCESS): ${NAME}`, "u");
const SUBTEST = new RegExp(`^ {2}${NAME} `, "u");
const OUTCOME = /(ok|FAIL|ERROR|expected failure|unexpected success)$|(skipped) ['"]/;
const STATUSES: Record<string, TestResult["status"]> = {
  "ok": "passed",
  "FAIL": "failed",
  "ERROR": "error",
  "unexpected success": "failed",
  "expected failure": "skipped",
  "skipped": "skipped",
};

/**
 * Tests print into the same stream as the runner. So a test's outcome is the last one before the next test
 * starts, the closing list of failures overrules it, and a run without its closing count gives nothing.
 */
export function readUnittest(context: ExtractContext): Found[] {
  const lines = linesOf(
    context.reports.length || !hasSummary(context.stderr) ? context : stderrOnly(context),
  );
  const files = new Set(context.paths);
  const finished: Found[] = [];
  let run: Found[] = [];
  /** Tests that seemed to pass, and then to be skipped in the middle of a line. */
  let doubted: Found[] = [];
  let current: Found | undefined;
  let failure: Found | undefined;
  for (const [at, line] of lines.entries()) {
    const failed = lines[at - 1]?.endsWith("=".repeat(70)) && FAILURE.exec(line);
    if (failed) {
      current = undefined;
      run.push(
        failure = {
          ...namesOf(failed[2], failed[3], files),
          status: failed[1] === "ERROR" ? "error" : "failed",
        },
      );
    } else if (/^Ran \d+ tests? in /.test(line) && lines[at - 1]?.endsWith("-".repeat(70))) {
      if (/\bskipped=/.test(lines[at + 2] ?? "")) doubted.forEach((test) => test.status = "skipped");
      for (const test of merged(run)) finished.push(test);
      [run, doubted, current, failure] = [[], [], undefined, undefined];
    } else if (failure) {
      if (/^[\w.]*(Error|Exception)\b/.test(line)) Object.assign(failure, messageFrom(line));
    } else {
      for (const [, method, owner] of line.matchAll(STARTED)) {
        const names = namesOf(method, owner, files);
        if (names.id !== current?.id) run.push(current = { ...names, status: "error" });
      }
      if (!current) continue;
      const docstring = lines[at - 1]?.endsWith(")") && /^(.+?) \.\.\. /.exec(line);
      if (docstring && lines[at - 1].startsWith(current.aliases![0])) current.aliases!.push(docstring[1]);
      const outcome = OUTCOME.exec(line);
      if (!outcome) continue;
      // A subtest that is skipped has a line of its own, and leaves its test without an outcome.
      // With a docstring, the outcome comes on the line after the name.
      const isSubtest = outcome[2] &&
        (SUBTEST.test(line) || (SUBTEST.test(lines[at - 1] ?? "") && !lines[at - 1].includes(" ... ")));
      if (isSubtest) current.skipped_subtests = (current.skipped_subtests ?? 0) + 1;
      const overrules = current.status !== "passed" || line === outcome[0] || line.startsWith("skipped");
      if (overrules) current.status = isSubtest ? "passed" : STATUSES[outcome[1] ?? outcome[2]];
      else if (outcome[2] && !isSubtest) doubted.push(current);
    }
  }
  return finished;
}

const hasSummary = (stream: Uint8Array) => /^Ran \d+ tests? in /m.test(decode(stream));
const stderrOnly = (context: ExtractContext) => ({ ...context, stdout: new Uint8Array() });

/** One result per test: a failure if there is one, and the latest of those, since it has the message. */
function merged(results: Found[]): Iterable<Found> {
  const byId = new Map<string, Found>();
  for (const result of results) {
    const known = byId.get(result.id);
    const keep = known && known.status !== "passed" && result.status === "passed";
    byId.set(result.id, {
      ...(keep ? known : result),
      aliases: [...known?.aliases ?? [], ...result.aliases!].slice(0, 20),
    });
  }
  return byId.values();
}

function namesOf(method: string, owner: string, files: Set<string>): { id: string; aliases: string[] } {
  const testCase = owner.endsWith(`.${method}`) ? owner.slice(0, -method.length - 1) : owner;
  const id = `${testCase}.${method}`;
  const parts = testCase.split(".");
  const className = parts.pop();
  // `discover -s tests` leaves the folder out of its ids, and a script calls its module `__main__`.
  const paths = ["", "tests/", "test/"].map((folder) => `${folder}${parts.join("/")}.py`).filter((path) =>
    files.has(path)
  );
  return {
    id,
    aliases: [
      `${method} (${testCase}`,
      `${method} (${testCase})`,
      `${method} (${id})`,
      `${className}.${method}`,
      ...paths.map((path) => `${path}::${className}::${method}`),
      ...paths.map((path) => `${path.slice(0, -3).replaceAll("/", ".")}.${className}.${method}`),
    ],
  };
}

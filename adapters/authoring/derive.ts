import type { Stage } from "../../core/engine/stage.ts";
import { Fault } from "../../core/fault.ts";
import type { Changes } from "../../core/files/file_set.ts";
import { isFailure, worstById } from "../../core/grading/grade.ts";
import type { TestResult } from "../../core/plugin.ts";
import { makeTask, type Task } from "../../core/task/task.ts";
import { byCodePoint, decode, lastLines, listSome } from "../../core/text.ts";

export interface Derived {
  fail_to_pass: string[];
  pass_to_pass: string[];
  /** Their outcome changed between runs of the same code. */
  flaky: string[];
  /** They pass without the fix and fail with it. */
  broken_by_fix: string[];
  /** They fail with the fix and without it. */
  always_failing: string[];
}

/** Sorts tests by what they did in every run before and after the fix. */
export function sortTests(before: TestResult[][], after: TestResult[][]): Derived {
  const sides = [before.map(worstById), after.map(worstById)];
  const derived: Derived = {
    fail_to_pass: [],
    pass_to_pass: [],
    flaky: [],
    broken_by_fix: [],
    always_failing: [],
  };
  const ids = new Set(sides.flat().flatMap((run) => [...run.keys()]));
  for (const id of [...ids].sort(byCodePoint)) {
    const [was, is] = sides.map((runs) => {
      const outcomes = new Set(runs.map((run) => {
        const result = run.get(id);
        return result ? (isFailure(result) ? "failed" : result.status) : "missing";
      }));
      return outcomes.size === 1 ? [...outcomes][0] : "flaky";
    });
    if (was === "flaky" || is === "flaky") derived.flaky.push(id);
    else if (is === "failed") derived[was === "passed" ? "broken_by_fix" : "always_failing"].push(id);
    // A test that was skipped never showed the fault. One that was missing could not be compiled or imported.
    else if (is === "passed" && was !== "skipped") {
      derived[was === "passed" ? "pass_to_pass" : "fail_to_pass"].push(id);
    }
  }
  return derived;
}

/** The task without its lists, so that stale ids shape neither what is withheld nor how tests are named. */
export function undeclared({ spec, files }: Task): Task {
  if (spec.check?.kind !== "tests" || spec.fix?.kind !== "patch") {
    throw new Fault("no_fix", `${spec.id} has no patch.diff to compare the tests before and after; add it`);
  }
  return makeTask({ ...spec, check: { ...spec.check, fail_to_pass: [], pass_to_pass: [] } }, files);
}

/** Runs the tests `repeat` times without the fix and with it, each time in a fresh sandbox. */
export async function deriveTests(
  stage: Stage,
  repeat: number,
  note: (line: string) => void,
): Promise<Derived> {
  const broken = (problem: string, remedy: string) => new Fault("broken_task", `${problem}; ${remedy}`);
  const { fixRejected } = stage.prepared;
  if (fixRejected !== null) {
    throw broken(`patch.diff does not apply (${fixRejected})`, "make it against repo/");
  }

  const run = async (changes: Changes, side: string, round: number) => {
    note(`running the tests ${side} the fix (${round} of ${repeat})`);
    const outcome = await stage.check(changes);
    if (outcome.fault) throw outcome.fault;
    return outcome;
  };
  const [before, after]: TestResult[][][] = [[], []];
  for (let round = 1; round <= repeat; round++) {
    const fixed = await run(stage.fix, "with", round);
    if (fixed.record.timed_out) {
      throw broken(`with the fix, ${fixed.reason}`, "raise verifier.timeout_seconds");
    }
    if (!fixed.results.length || (round === repeat && ![...after.flat(), ...fixed.results].some(isPass))) {
      for (const line of lastLines(decode(fixed.log), 20).split("\n")) note(`  | ${line}`);
      const found = fixed.results.length ? "no test passes" : "the test command reports no test";
      throw broken(`with the fix, ${found}`, "correct tests.command, tests.report or the image");
    }
    after.push(fixed.results);
    const unfixed = await run(new Map(), "without", round);
    if (unfixed.record.timed_out) {
      throw broken(`without the fix, ${unfixed.reason}`, "give the tests a time limit of their own");
    }
    before.push(unfixed.results);
  }

  const derived = sortTests(before, after);
  if (derived.fail_to_pass.length) return derived;
  const flaky = derived.flaky.length ? `, apart from the flaky ${listSome(derived.flaky)}` : "";
  throw broken(`no test fails without the fix and passes with it${flaky}`, "add a test that shows the fault");
}

const isPass = ({ status }: TestResult) => status === "passed";

import { runCheck } from "../../core/engine/verify/check.ts";
import type { PreparedTask } from "../../core/engine/prepare/prepared_task.ts";
import { Fault } from "../../core/fault.ts";
import { isFailure, worstById } from "../../core/grading/grade.ts";
import type { TestResult } from "../../core/plugin.ts";
import { makeTask, type Task } from "../../core/task/task.ts";
import { byCodePoint, decode, lastLines, listSome, plural } from "../../core/text.ts";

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

const LEFT_OUT = {
  flaky: "for being flaky",
  broken_by_fix: "because the fix breaks them",
  always_failing: "for failing with the fix too",
} satisfies Partial<Record<keyof Derived, string>>;

export function describeLeftOut(derived: Derived): string[] {
  return Object.entries(LEFT_OUT).flatMap(([list, why]) => {
    const ids = derived[list as keyof Derived];
    return ids.length ? [`${plural(ids.length, "test")} left out ${why}: ${listSome(ids)}`] : [];
  });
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

/**
 * The task without its lists, so that stale ids shape neither what is withheld nor how tests are named. Tests that
 * the fix writes beside its code may then come to be graded, unless `onlyHidden` is set.
 */
export function undeclared(
  { spec, files }: Task,
  { onlyHidden = false, seconds = spec.verifier.timeout_seconds } = {},
): Task {
  if (spec.check?.kind !== "tests" || spec.fix?.kind !== "patch") {
    throw new Fault("no_fix", `${spec.id} has no patch.diff to compare the tests before and after; add it`);
  }
  const check = { ...spec.check, fail_to_pass: onlyHidden ? ["(a hidden test)"] : [], pass_to_pass: [] };
  return makeTask({ ...spec, check, verifier: { ...spec.verifier, timeout_seconds: seconds } }, files);
}

/** Why no lists could be derived, when another image or command might do better. */
export class Underivable extends Fault {
  constructor(
    readonly kind: "slow_with_fix" | "slow_without_fix" | "not_running" | "no_failure",
    message: string,
    /** What the tests reported with the fix. */
    readonly results: TestResult[] = [],
    /** The end of what they printed, if none of them passed. */
    readonly output = "",
  ) {
    super("broken_task", message);
  }
}

/** Runs the tests `repeat` times without the fix and with it, each time in a fresh sandbox. */
export async function deriveTests(
  prepared: PreparedTask,
  repeat: number,
  note: (line: string) => void,
): Promise<Derived> {
  const { fixRejected } = prepared.preparation;
  if (fixRejected !== null) {
    throw new Fault("broken_task", `patch.diff does not apply (${fixRejected}); make it against repo/`);
  }

  const runs = { with: [] as TestResult[][], without: [] as TestResult[][] };
  const runSide = async (side: keyof typeof runs) => {
    note(`running the tests ${side} the fix (${runs[side].length + 1} of ${repeat})`);
    const { fault, record, reason, results, log, unloaded } = await runCheck(
      prepared,
      side === "with" ? prepared.fix : new Map(),
    );
    if (fault) throw fault;
    if (record.timed_out) {
      const remedy = side === "with"
        ? "raise verifier.timeout_seconds"
        : "give the tests a time limit of their own";
      throw new Underivable(`slow_${side}_fix`, `${side} the fix, ${reason}; ${remedy}`);
    }
    if (side === "with" && !runs.with.length && !results.some(({ status }) => status === "passed")) {
      const output = lastLines(decode(log), 20);
      for (const line of output.split("\n")) note(`  | ${line}`);
      const found = unloaded ?? (results.length ? "no test passes" : "the test command reports no test");
      throw new Underivable(
        "not_running",
        `with the fix, ${found}; correct tests.command, tests.report or the image`,
        results,
        output,
      );
    }
    runs[side].push(results);
  };
  const sorted = () => {
    const derived = sortTests(runs.without, runs.with);
    if (derived.fail_to_pass.length) return derived;
    const flaky = derived.flaky.length ? `, apart from the flaky ${listSome(derived.flaky)}` : "";
    const problem = `no test fails without the fix and passes with it${flaky}`;
    throw new Underivable("no_failure", `${problem}; add a test that shows the fault`, runs.with[0]);
  };

  await runSide("with");
  await runSide("without");
  // Further runs can only take tests off the list.
  sorted();
  // The sides do not take turns, which would make a test that passes every other time look fixed.
  for (const side of ["without", "with"] as const) while (runs[side].length < repeat) await runSide(side);
  return sorted();
}

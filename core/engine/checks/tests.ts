import type { Changes } from "../../files/file_set.ts";
import { isFailure } from "../../grading/grade.ts";
import { type SignKind, signsIn, tripwireState } from "../../grading/tampering.ts";
import type { Anchor } from "../../grading/tripwire/plant.ts";
import { resolveOptions } from "../../options.ts";
import type { TestsCheck } from "../../task/task.ts";
import type { Stage } from "../stage.ts";
import type { CheckOptions, Finding } from "./check.ts";
import { runTests } from "./test_run.ts";

/** Runs the declared tests, and looks for signs that the patch interfered with the runner. */
export async function runTestsCheck(
  stage: Stage,
  check: TestsCheck,
  changes: Changes,
  { baseline, anchor = baseline?.anchor }: CheckOptions,
): Promise<Finding> {
  // A mistake in tests.report should not wait for the tests to end.
  const { name, value } = await stage.ports.registry.extractor(check.report.format);
  resolveOptions(value.options, check.report.options, `report format ${name}`);

  const first = await runTests(stage, check, changes, anchor);
  const state = first.tripwire && tripwireState(first.tripwire.results);
  // A runner that stops at the first failure stops at the tripwire, so the other tests need a run without it.
  const stoppedEarly = state === "held" && !first.execution.timedOut && !first.grade.passed &&
    first.grade.tests.every((test) =>
      !isFailure(test) || (!changes.size && test.declared === "fail_to_pass")
    ) &&
    first.grade.tests.some(({ status }) => status === "missing" || status === "skipped");
  const last = stoppedEarly ? await runTests(stage, check, changes) : first;

  const signs = [...new Set([first, last])].flatMap(signsIn);
  let telling = baseline ? signs.filter(({ kind }) => !baseline.excused.includes(kind)) : [];
  if (telling.length && last.grade.passed) {
    const excused = await signsOfTheFix(stage, anchor);
    telling = telling.filter(({ kind }) => !excused.includes(kind));
  }
  const planted = first.planted.join(", ");
  return {
    ...last.grade,
    execution: last.execution,
    results: last.results,
    signs,
    tampered: [...new Set(telling.map(({ detail }) => detail))],
    tripwire: state
      ? { state, detail: planted }
      : { state: "unavailable", detail: baseline?.unplanted ?? null },
    note: last.tripwire && `planted to fail, and not graded: ${planted}`,
  };
}

/**
 * A sign that the task's own fix also shows (a coverage threshold that sets the exit status, say) tells nothing
 * of a patch. The fix is run only once a verdict hangs on it.
 */
async function signsOfTheFix(stage: Stage, anchor: Anchor | undefined): Promise<SignKind[]> {
  if (!stage.fix.size) return [];
  const key = `${stage.key}.signs`;
  const cached = await stage.ports.cache.get<SignKind[]>(key);
  if (cached) return cached;
  const { record, signs } = await stage.scoped({ ...stage.scope, sandboxes: [] }).check(stage.fix, {
    anchor,
  });
  const kinds = record.passed ? signs.map(({ kind }) => kind) : [];
  await stage.ports.cache.put(key, kinds);
  return kinds;
}

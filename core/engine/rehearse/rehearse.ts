/** Takes a Harbor task through an attempt's phases with no solver: with its own solution, or with no work. */
import { asFault } from "../../fault.ts";
import type { SolveResult } from "../../plugin.ts";
import { lastLines } from "../../text.ts";
import type { PreparedTask } from "../prepare/prepared_task.ts";
import { rethrowIn } from "../sandbox/backend.ts";
import { beginStep } from "../solve/begin_step.ts";
import { capture } from "../solve/capture.ts";
import { nothingHanded, runFix } from "../solve/tools.ts";
import { verify } from "../verify/check.ts";
import type { Baseline } from "../verify/finding.ts";
import type { CheckRun } from "../verify/grade.ts";
import { gradeStep, STEP_FAULTS } from "../verify/grade_step.ts";

export interface Rehearsal extends CheckRun {
  /** How the solution itself went wrong, if it did. */
  mishap?: string;
}

export function mishapOf({ stop, detail, stderr, output, exitCode }: SolveResult): string | undefined {
  if (stop === "completed") return undefined;
  const why = detail ?? (lastLines(stderr || output || "", 1) || `exit ${exitCode}`);
  return `its solution ${stop.replace("_", " ")}: ${why}`;
}

export async function rehearse(
  prepared: PreparedTask,
  baseline: Baseline,
  work: "solution" | "nothing",
): Promise<Rehearsal> {
  using sandbox = await prepared.open("solver");
  let graded: CheckRun | undefined;
  let mishap: string | undefined;
  try {
    for (const step of prepared.steps()) {
      const begun = await beginStep(step, sandbox);
      const failure = work === "solution" ? mishapOf(await runFix(step, begun.workspace)) : undefined;
      mishap ??= failure;
      const captured = await capture(step, { ...begun, handed: nothingHanded() }, baseline);
      if (!captured.live) sandbox[Symbol.dispose]();
      graded = gradeStep(step.task, baseline, await verify(step, baseline, captured), graded);
      if (graded.fault || graded.cutShort) break;
    }
    return { ...graded!, mishap };
  } catch (error) {
    const fault = asFault(error);
    if (!graded || !STEP_FAULTS.includes(fault.code)) return rethrowIn(prepared.scope)(error);
    return { ...graded, record: { ...graded.record, passed: false }, reason: fault.message, fault, mishap };
  }
}

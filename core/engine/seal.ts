/** The seal phase. It writes the attempt's record, and the store then publishes the folder. */
import { type Departure, officialOf } from "../grading/official/official.ts";
import type { AttemptRecord, Flag, RecordedError, SolverRecord } from "../record.ts";
import type { PackIdentity, PlannedAttempt } from "../task/plan.ts";
import type { History } from "./checkpoint.ts";
import type { Ports, Staging } from "./ports.ts";
import type { PreparedTask } from "./prepare/prepared_task.ts";
import type { Backend } from "./sandbox/backend.ts";
import type { Capture } from "./solve/capture.ts";
import type { Baseline } from "./verify/finding.ts";
import type { CheckRun } from "./verify/grade.ts";
import { STEP_FAULTS } from "./verify/grade_step.ts";
import { describePatch, warningsFor } from "./warnings.ts";

export type Outcome = Pick<AttemptRecord, "verdict" | "reason">;

/** What the phases returned. Those that were never reached returned nothing. */
export interface Results extends Outcome {
  backend?: Backend;
  prepared?: PreparedTask;
  baseline?: Baseline;
  solver?: SolverRecord;
  captured?: Capture;
  graded?: CheckRun;
  departure?: Departure;
  flags: Flag[];
  error: RecordedError | null;
  retries: RecordedError[];
  history: History;
}

export function seal(
  { ports, pack, runId }: { ports: Ports; pack: PackIdentity; runId: string },
  attempt: PlannedAttempt,
  staging: Staging,
  { backend, prepared, baseline, solver, captured, graded, departure, history, ...ending }: Results,
): ReturnType<Staging["seal"]> {
  const { task, configuration, labels, logical_id } = attempt.cell;
  const { check } = task.spec;
  const { passing = [], failing = [] } = baseline?.imperfect ?? {};
  const ended = { ...ending, capture: captured?.record ?? null, check: graded?.record ?? null };
  const official = check?.kind === "tests"
    ? officialOf(check, ended, [...passing, ...failing], departure)
    : undefined;
  const { error } = ending;
  const counts = !error || STEP_FAULTS.includes(error.code) && !task.spec.last_step_decides;
  const rewards = counts && graded?.record.rewards;
  const record = ports.secrets.json<Omit<AttemptRecord, "evidence">>({
    version: 1,
    proctor_version: ports.version,
    run_id: runId,
    pack,
    task_id: task.spec.id,
    task_hash: task.hash,
    task_format: task.spec.format,
    prompt: task.spec.prompt,
    configuration_id: configuration.id,
    configuration,
    labels,
    attempt: attempt.number,
    logical_id,
    attempt_id: attempt.attempt_id,
    record_id: attempt.record_id,
    ended_at: new Date().toISOString(),
    duration_ms: history.phases.reduce((sum, { duration_ms }) => sum + duration_ms, 0),
    verdict: ending.verdict,
    reason: ending.reason,
    ...official && { official },
    ...departure?.check && { official_check: departure.check },
    ...rewards && { rewards },
    flags: ending.flags,
    solver: solver ?? null,
    capture: ended.capture,
    check: ended.check,
    plugins: history.plugins,
    started_at: history.started_at,
    error: ending.error,
    retries: ending.retries,
    isolated: backend?.has("isolation") ?? false,
    image: prepared?.image ?? null,
    sandboxes: history.sandboxes,
    phases: history.phases,
    warnings: [
      ...prepared ? warningsFor(prepared, baseline) : [],
      ...describePatch(captured?.record ?? {}),
      ...captured?.warnings ?? [],
      ...graded?.warnings ?? [],
    ],
  });
  return staging.seal({
    attempt,
    record,
    before: prepared?.start,
    hidden: prepared?.hidden,
    secrets: ports.secrets,
  });
}

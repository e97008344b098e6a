import type { AttemptRecord, Bucket, Flag, GradedTest, PhaseRecord, Verdict } from "../../core/record.ts";
import { summarise, type Summary } from "../../core/statistics/summary.ts";
import { type Counts, noCounts, rewardsOf } from "../../core/statistics/tally.ts";
import type { Configuration } from "../../core/task/plan.ts";
import { lastLines, plural } from "../../core/text.ts";
import { listedCost } from "../../core/trajectory/cost.ts";

const LONGEST_NOTE = 300;
export const STOPS: Record<string, string> = {
  failed: "failed",
  timed_out: "timed out",
  limit: "reached a limit",
};

/** An attempt as `run`, `resume` and `regrade` list it. */
export interface AttemptBrief {
  task_id: string;
  configuration_id: string;
  attempt: number;
  attempt_id: string;
  verdict: Verdict;
  reason: string;
  /** Only for a task with a home harness. */
  official?: AttemptRecord["official"];
  /** Only for a Harbor task whose verifier gave any. */
  rewards?: AttemptRecord["rewards"];
  /** Absent for an attempt that release 0.1.0 sealed, and for one that only the audit database holds. */
  flags?: Flag[];
  /** Null for an attempt that could not be written. */
  dir: string | null;
  error_code: string | null;
  /** Why the solver stopped, if it ran. */
  stop: string | null;
  duration_ms: number;
  /** Absent when no model was called, and null when the cost is unknown. */
  cost_usd?: number | null;
  buckets: Record<Bucket, string[]> | null;
  warnings: string[];
}

/** An attempt as `show` lists it. The audit database holds as much. */
export interface AttemptDetail extends AttemptBrief {
  started_at: string;
  evidence_state: string;
  image_digest: string | null;
  configuration: Configuration;
  tests: GradedTest[];
  phases: PhaseRecord[];
}

export interface Overview<Attempt> {
  summary: Counts;
  attempts: Attempt[];
  /** Null when only the audit database is left of the run. */
  statistics: Summary | null;
}

export function countVerdicts(attempts: Iterable<{ verdict: Verdict }>): Counts {
  const counts = noCounts();
  for (const { verdict } of attempts) counts[verdict]++;
  return counts;
}

/** A solver that never got going must not look like one that gave a wrong answer. */
function stopNotes({ solver, error }: AttemptRecord): string[] {
  if (!solver || error || solver.stop === "completed") return [];
  const exit = solver.exit_code && `exit ${solver.exit_code}`;
  const said = [solver.detail ?? exit, solver.stop === "failed" && lastLines(solver.stderr ?? "", 1)];
  return [
    [`the solver ${STOPS[solver.stop]}`, ...said].filter(Boolean).join(": ").slice(0, LONGEST_NOTE)
      .toWellFormed(),
  ];
}

/** An agent's probe for a route, such as a list of models, is routine. */
function refusalNotes({ solver, error }: AttemptRecord): string[] {
  if (error || solver?.stop === "limit") return [];
  return (solver?.refusals ?? []).filter(({ status }) => status !== 404)
    .map(({ reason, count }) => `the gateway refused ${plural(count, "request")}: ${reason}`);
}

export function flagLine({ kind, path, line, detail }: Flag): string {
  return `flag ${kind} at ${path}:${line}: ${detail}`;
}

export function briefOf(record: AttemptRecord, dir: string): AttemptBrief {
  const { task_id, configuration_id, attempt, attempt_id, verdict, reason, duration_ms, check } = record;
  return {
    task_id,
    configuration_id,
    attempt,
    attempt_id,
    verdict,
    reason,
    ...record.official && { official: record.official },
    ...rewardsOf(record) && { rewards: rewardsOf(record) },
    ...record.flags && { flags: record.flags },
    dir,
    error_code: record.error?.code ?? null,
    stop: record.solver?.stop ?? null,
    duration_ms,
    cost_usd: listedCost(record.solver),
    buckets: check?.buckets ?? null,
    warnings: [
      ...stopNotes(record),
      ...refusalNotes(record),
      ...record.warnings,
      ...check?.tampered.map((sign) => `tampered: ${sign}`) ?? [],
      ...check?.set_aside.map(({ path, reason }) => `set aside ${path}: ${reason}`) ?? [],
    ],
  };
}

export function detailOf(record: AttemptRecord, dir: string): AttemptDetail {
  return {
    ...briefOf(record, dir),
    started_at: record.started_at,
    evidence_state: record.evidence.state,
    image_digest: record.image?.digest ?? null,
    configuration: record.configuration,
    tests: record.check?.tests ?? [],
    phases: record.phases,
  };
}

/** Reads each sealed attempt once, and keeps only what `view` makes of it. */
export async function overviewOf<Attempt extends AttemptBrief>(
  run: { records(): AsyncIterable<{ record: AttemptRecord; dir: string }> },
  view: (record: AttemptRecord, dir: string) => Attempt,
): Promise<Overview<Attempt>> {
  const attempts: Attempt[] = [];
  async function* records() {
    for await (const { record, dir } of run.records()) {
      attempts.push(view(record, dir));
      yield record;
    }
  }
  const statistics = await summarise(records());
  return { summary: countVerdicts(attempts), attempts, statistics };
}

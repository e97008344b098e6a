import { join, resolve } from "node:path";
import type { Bucket, GradedTest, PhaseRecord, Verdict } from "../../../core/record.ts";
import type { Counts } from "../../../core/statistics/tally.ts";
import { isAlive } from "../../host/process.ts";
import { attemptPath } from "../layout.ts";
import type { AttemptDetail } from "../overview.ts";
import type { Settings } from "../plan_file.ts";
import { select, type Value } from "../sqlite.ts";
import type { Audit } from "./database.ts";

/** Enough to name a few of them when a prefix is ambiguous. */
const MOST_MATCHES = 10;

export interface AuditedRun {
  run_id: string;
  run_root: string;
  created_at: string;
  state: "finished" | "running" | "stopped";
  pack_id: string;
  label: string | null;
  regrade_of: string | null;
  /** The first few. */
  tasks: string[];
  task_count: number;
  configurations: string[];
  planned: number;
  summary: Counts;
  settings: Settings;
  argv: string[];
}

/** One attempt must meet `task`, `solver` and `verdict` together. The times bound a run's start, inclusively. */
export interface RunFilter {
  task?: string;
  solver?: string;
  verdict?: Verdict;
  since?: string;
  until?: string;
  limit: number;
}

type RunRow =
  & Pick<AuditedRun, "run_id" | "created_at" | "pack_id" | "label" | "regrade_of" | "task_count" | "planned">
  & Record<"root" | "tasks" | "configurations" | "settings" | "argv", string>
  & Counts
  & { process: string | null };

function selectRuns({ database, runsDir }: Audit, clause: string, ...values: Value[]): AuditedRun[] {
  return select<RunRow>(database, `SELECT * FROM runs ${clause}`, ...values).map((row) => {
    const { resolved, unresolved, error, ungraded } = row;
    const finished = resolved + unresolved + error + ungraded === row.planned;
    return {
      run_id: row.run_id,
      run_root: resolve(runsDir, row.root),
      created_at: row.created_at,
      state: row.process && isAlive(row.process) ? "running" : finished ? "finished" : "stopped",
      pack_id: row.pack_id,
      label: row.label,
      regrade_of: row.regrade_of,
      tasks: JSON.parse(row.tasks),
      task_count: row.task_count,
      configurations: JSON.parse(row.configurations),
      planned: row.planned,
      summary: { resolved, unresolved, error, ungraded },
      settings: JSON.parse(row.settings),
      argv: JSON.parse(row.argv),
    };
  });
}

export function allRoots(audit: Audit): string[] {
  return selectRuns(audit, "").map(({ run_root }) => run_root);
}

export function runsWithPrefix(audit: Audit, prefix: string): AuditedRun[] {
  return selectRuns(
    audit,
    "WHERE run_id >= ? AND run_id < ? LIMIT ?",
    prefix,
    `${prefix}\u{10ffff}`,
    MOST_MATCHES,
  );
}

/** Newest first. Every form of the query walks an index in that order and stops at the limit. */
export function listRuns(audit: Audit, filter: RunFilter): AuditedRun[] {
  const { task, solver, verdict, since = "", until = "~", limit } = filter;
  const order = "ORDER BY created_at DESC, run_id DESC";
  const wanted = Object.entries({ task_id: task, solver, verdict }).filter(([, value]) =>
    value !== undefined
  );
  if (!wanted.length) {
    return selectRuns(audit, `WHERE created_at BETWEEN ? AND ? ${order} LIMIT ?`, since, until, limit);
  }
  const matching = `
    SELECT DISTINCT run_created_at, run_id FROM attempts INDEXED BY attempts_by_${wanted[0][0]}
    WHERE ${wanted.map(([column]) => `${column} = ?`).join(" AND ")} AND run_created_at BETWEEN ? AND ?
    ORDER BY run_created_at DESC, run_id DESC LIMIT ?`;
  const values = [...wanted.map(([, value]) => value!), since, until, limit];
  return selectRuns(audit, `WHERE run_id IN (SELECT run_id FROM (${matching})) ${order}`, ...values);
}

type AttemptRow =
  & Omit<AttemptDetail, "dir" | "buckets" | "warnings" | "configuration" | "tests" | "phases">
  & Record<"logical_id" | "warnings" | "configuration", string>
  & { input_tokens: number | null };

/** A run's attempts from its rows alone, for when its root is gone. */
export function auditedAttempts({ database }: Audit, run: AuditedRun): AttemptDetail[] {
  const rows = select<AttemptRow>(
    database,
    `SELECT task_id, configuration_id, attempt, attempt_id, logical_id, verdict, reason, error_code, duration_ms,
       warnings, started_at, stop, evidence_state, image_digest, configuration, input_tokens, cost_usd
     FROM attempts WHERE run_id = ? ORDER BY task_id, configuration_id, attempt`,
    run.run_id,
  );
  return rows.map(({ logical_id, input_tokens, ...row }) => {
    const own = <Row>(columns: string, table: string) =>
      select<Row>(
        database,
        `SELECT ${columns} FROM ${table} WHERE run_id = ? AND attempt_id = ? ORDER BY position`,
        run.run_id,
        row.attempt_id,
      );
    const tests = own<GradedTest>("test_id AS id, declared, status, bucket", "tests");
    const ids = (bucket: Bucket) => tests.filter((test) => test.bucket === bucket).map((test) => test.id);
    return {
      ...row,
      dir: join(run.run_root, attemptPath(logical_id, row.attempt_id)),
      cost_usd: input_tokens === null ? undefined : row.cost_usd,
      warnings: JSON.parse(row.warnings),
      configuration: JSON.parse(row.configuration),
      tests,
      buckets: tests.length
        ? {
          fail_to_pass: ids("fail_to_pass"),
          pass_to_pass: ids("pass_to_pass"),
          fail_to_fail: ids("fail_to_fail"),
          pass_to_fail: ids("pass_to_fail"),
        }
        : null,
      phases: own<PhaseRecord>("phase, started_at, duration_ms", "phases"),
    };
  });
}

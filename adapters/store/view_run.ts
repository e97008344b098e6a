import { Fault } from "../../core/fault.ts";
import { readAudit } from "./audit/database.ts";
import { auditedAttempts, runsWithPrefix } from "./audit/queries.ts";
import { type AttemptDetail, detailOf, type Overview, overviewOf } from "./overview.ts";
import type { Settings } from "./plan_file.ts";
import { openRun, type Run } from "./run.ts";

export interface RunView extends Overview<AttemptDetail> {
  run_id: string;
  run_root: string;
  source: "run_root" | "database";
  created_at: string;
  pack_id: string;
  label: string | null;
  regrade_of: string | null;
  settings: Settings;
  argv: string[];
  planned: number;
  missing: number;
}

async function fromRoot(run: Run): Promise<RunView> {
  const overview = await overviewOf(run, detailOf);
  const { label = null, regrade_of = null, settings, origin } = run.plan;
  return {
    run_id: run.id,
    run_root: run.root,
    source: "run_root",
    created_at: run.created_at,
    pack_id: run.pack.id,
    label,
    regrade_of,
    settings,
    argv: origin.argv,
    planned: run.planned,
    missing: run.planned - overview.attempts.length,
    ...overview,
  };
}

function fromDatabase(prefix: string, runsDir: string): RunView | undefined {
  return readAudit(runsDir, (audit) => {
    const [run] = runsWithPrefix(audit, prefix);
    if (!run) return undefined;
    const { state: _state, tasks: _tasks, task_count: _count, configurations: _ids, ...facts } = run;
    const attempts = auditedAttempts(audit, run);
    return {
      ...facts,
      source: "database",
      missing: run.planned - attempts.length,
      attempts,
      statistics: null,
    };
  });
}

/** A run in full, from its root or, when that is gone, from its rows. */
export async function viewRun(reference: string, runsDir: string): Promise<RunView> {
  try {
    return await fromRoot(await openRun(reference, runsDir));
  } catch (error) {
    const view = reference && error instanceof Fault && error.code === "unknown_run" &&
      fromDatabase(reference, runsDir);
    if (view) return view;
    throw error;
  }
}

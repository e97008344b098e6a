import { existsSync } from "node:fs";
import { join } from "node:path";
import { AUDIT_FILE, openAudit } from "./audit/database.ts";
import { rowWriter } from "./sqlite.ts";

export interface Invocation {
  runsDir: string;
  /** Without secrets. */
  argv: string[];
  command: string;
  startedAt: Date;
  durationMs: number;
  exitCode: number;
  error?: { code: string; message: string };
  runId?: string;
  /** Whether to make the database when there is none. */
  create: boolean;
}

/** Adds the row of a finished command. It never throws: the command's own outcome stands, recorded or not. */
export function recordInvocation(invocation: Invocation): void {
  const { runsDir, create, error } = invocation;
  if (!create && !existsSync(join(runsDir, AUDIT_FILE))) return;
  try {
    using audit = openAudit(runsDir);
    rowWriter(audit.database, "invocations")({
      command: invocation.command,
      argv: JSON.stringify(invocation.argv),
      cwd: process.cwd(),
      started_at: invocation.startedAt.toISOString(),
      duration_ms: invocation.durationMs,
      exit_code: invocation.exitCode,
      error_code: error?.code ?? null,
      error_message: error?.message ?? null,
      run_id: invocation.runId ?? null,
    });
  } catch {
    // A read-only folder, a full disk or a damaged database. Commands that need the database say so themselves.
  }
}

import { resolve } from "node:path";
import { select } from "../sqlite.ts";
import type { Audit } from "./database.ts";

/** Enough to name a few of them when a prefix is ambiguous. */
const MOST_MATCHES = 10;

export function runsWithPrefix({ database, runsDir }: Audit, prefix: string): { id: string; root: string }[] {
  return select<{ run_id: string; root: string }>(
    database,
    `SELECT run_id, root FROM runs WHERE run_id >= ? AND run_id < ? LIMIT ${MOST_MATCHES}`,
    prefix,
    `${prefix}\u{10ffff}`,
  ).map((row) => ({ id: row.run_id, root: resolve(runsDir, row.root) }));
}

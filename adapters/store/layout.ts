import { existsSync, realpathSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { PATCH, TRAJECTORY } from "../../core/engine/ports.ts";

// The names inside a run root.
export const PLAN_FILE = "plan.json";
export const REPORT_FILE = "report.json";
export const CHECKSUMS_FILE = "checksums.sha256";
export const SPENDING_FILE = "spending.jsonl";
export const LOCK_FILE = ".lock";
export const ACTIVITY_FILE = ".activity.json";
export const TASKS_DIR = "tasks";
export const PATCHES_DIR = "patches";
export const MATERIALS_DIR = "configurations";
export const RESULTS_DIR = "results";
export const STAGING_DIR = "staging";
export const REPLACED_DIR = "replaced";
/** Beside `results/`, so that sealed attempts and their checksums stay as they are. */
export const JUDGEMENTS_DIR = "judgements";

// The names inside an attempt's folder.
export const PATCH_FILE = PATCH;
export const LOGS_DIR = "agent";
export const TRAJECTORY_FILE = TRAJECTORY;

export function isRunRoot(path: string): boolean {
  return existsSync(join(path, PLAN_FILE));
}

/**
 * Whether `path` is a regular file that is reached from the root through no link. A run root from elsewhere must not
 * get the reader's own files shown or shared.
 */
export function isOwnFile(root: string, path: string): boolean {
  try {
    const inside = relative(root, path);
    return !inside.startsWith("../") && realpathSync(path) === join(realpathSync(root), inside) &&
      statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Where a sealed attempt lies, relative to the root. */
export function attemptPath(logicalId: string, attemptId: string): string {
  return `${RESULTS_DIR}/${logicalId}/${attemptId}`;
}

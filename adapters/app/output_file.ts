import { relative, resolve } from "node:path";
import { PATHS } from "../mogil/evidence/documents.ts";
import { MANIFEST_FILE, RECORDS_FILE } from "../mogil/records/list_file.ts";
import { LEFT_OUT_FILE } from "../mogil/root_files.ts";
import * as layout from "../store/layout.ts";
import { usage } from "./options.ts";

const OWN_FILES: string[] = [
  ...[layout.PLAN_FILE, layout.REPORT_FILE, layout.CHECKSUMS_FILE, layout.SPENDING_FILE],
  ...[layout.LOCK_FILE, layout.ACTIVITY_FILE],
  ...[MANIFEST_FILE, RECORDS_FILE, `${RECORDS_FILE}l`, PATHS.evidence, PATHS.evidenceLines, LEFT_OUT_FILE],
];
const OWN_DIRS: string[] = [
  ...[layout.TASKS_DIR, layout.PATCHES_DIR, layout.MATERIALS_DIR],
  ...[layout.STAGING_DIR, layout.REPLACED_DIR, layout.JUDGEMENTS_DIR],
];

/** Whether proctor or Mogil Bench writes at this place, which is relative to a run root. */
function isOwnPlace(place: string): boolean {
  const [first, ...below] = place.split("/");
  if (!below.length) return OWN_FILES.includes(first);
  return first === layout.RESULTS_DIR
    ? below.length > 1 || place.endsWith(".json")
    : OWN_DIRS.includes(first);
}

/** Resolves the `--output` of a command that reads these run roots. A slip there must not cost a stored result. */
export function outputFile(given: string, roots: string[]): string {
  const path = resolve(given);
  if (roots.some((root) => isOwnPlace(relative(root, path)))) {
    throw usage(`${path} is a place of the run's own files; give --output another name`);
  }
  return path;
}

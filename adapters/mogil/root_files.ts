/** The evidence files of a run root. */
import {
  appendFileSync,
  copyFileSync,
  existsSync,
  lstatSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { Fault } from "../../core/fault.ts";
import { jsonDocument, sortedJson } from "../../core/json.ts";
import { siblingOf } from "../host/files.ts";
import { PATHS } from "./evidence/documents.ts";
import { LEFT_OUT } from "./evidence/gate.ts";
import { type Evidence, withFloats } from "./evidence/schema.ts";

export const LEFT_OUT_FILE = "evidence-left-out.json";

export interface LeftOut {
  attempt_id: string;
  task_id: string;
  configuration_id: string;
  reason: string;
}

export interface EvidenceSummary {
  included: number;
  left_out: LeftOut[];
}

/** Why an attempt with these evidence reasons has no object, if it should have had one. */
export function leftOutReason(reasons: readonly string[]): string | undefined {
  return reasons.find((reason) => reason.startsWith(LEFT_OUT))?.slice(LEFT_OUT.length);
}

/** What the object at `index` adds to the `.json` file, which ends with {@link ARRAY_END}. */
export function arrayItem(evidence: Evidence, index: number): string {
  const lines = `\n${sortedJson(withFloats(evidence), { layout: "pretty", ascii: true })}`;
  return (index ? "," : "[") + lines.replaceAll("\n", "\n  ");
}
export const ARRAY_END = "\n]\n";

/** Holds one object at a time, and changes all of the files or none. A file with nothing to say is removed. */
export async function writeRootFiles(
  root: string,
  items: AsyncIterable<Evidence | LeftOut>,
): Promise<EvidenceSummary> {
  const [array, lines, list] = [PATHS.evidence, PATHS.evidenceLines, LEFT_OUT_FILE].map((name) => {
    const path = join(root, name);
    return { path, staged: siblingOf(path), backup: siblingOf(path) };
  });
  const written: EvidenceSummary = { included: 0, left_out: [] };
  try {
    for await (const item of items) {
      if ("reason" in item) {
        written.left_out.push(item);
        continue;
      }
      appendFileSync(array.staged, arrayItem(item, written.included++));
      appendFileSync(lines.staged, `${sortedJson(withFloats(item), { layout: "spaced", ascii: true })}\n`);
    }
    if (written.included) appendFileSync(array.staged, ARRAY_END);
    if (written.left_out.length) {
      writeFileSync(list.staged, jsonDocument({ version: 1, left_out: written.left_out }));
    }
    replaceTogether([array, lines, list]);
    return written;
  } finally {
    for (const { staged, backup } of [array, lines, list]) {
      for (const path of [staged, backup]) rmSync(path, { force: true });
    }
  }
}

function replaceTogether(files: { path: string; staged: string; backup: string }[]): void {
  const put = (from: string, path: string) =>
    existsSync(from) ? renameSync(from, path) : rmSync(path, { force: true });
  const done: typeof files = [];
  try {
    for (const file of files) {
      const old = lstatSync(file.path, { throwIfNoEntry: false });
      if (old && !old.isFile()) throw new Fault("io", `${file.path} is not a regular file; move it away`);
      if (old) copyFileSync(file.path, file.backup);
      put(file.staged, file.path);
      done.push(file);
    }
  } catch (error) {
    for (const { backup, path } of done) put(backup, path);
    throw error;
  }
}

/** Finds a run root, proctor's or Mogil Bench's, and reads its isolated attempts from `manifest.json`. */
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type * as z from "zod";
import { Fault } from "../../core/fault.ts";
import { MIB, parseWith, readJson } from "../formats/document.ts";
import { findRun } from "../store/find_run.ts";
import { manifestSchema } from "./records/entry.ts";
import { MANIFEST_FILE } from "./records/list_file.ts";

export function damagedRun(where: string, problem: string): Fault {
  return new Fault("damaged_run", `${where}: ${problem}; restore the run from a copy`, { exitCode: 1 });
}

/** `entrySchema` asks only for what the caller needs, since a manifest may have been trimmed. */
export async function readManifest<Entry extends { attempt_id: string }>(
  reference: string,
  runsDir: string,
  entrySchema: z.ZodType<Entry>,
): Promise<{ root: string; entries: Entry[] }> {
  const root = existsSync(join(reference, MANIFEST_FILE))
    ? resolve(reference)
    : await findRun(reference, runsDir);
  const file = join(root, MANIFEST_FILE);
  if (!existsSync(file)) {
    throw new Fault(
      "unfinished_run",
      `${root} has no ${MANIFEST_FILE}; finish the run with "proctor resume"`,
    );
  }
  const { result_count, results } = parseWith(
    manifestSchema.pick({ result_count: true, results: true }),
    await readJson(file, { maxBytes: 128 * MIB }),
    file,
    "damaged_run",
  );
  if (result_count !== results.length) {
    throw damagedRun(file, `result_count is ${result_count}, but it lists ${results.length}`);
  }
  const entries = results.flatMap((given, index) =>
    "raw_artifact" in given ? [] : parseWith(entrySchema, given, `${file}: results[${index}]`, "damaged_run")
  );
  if (!entries.length) {
    throw new Fault(
      "no_evidence",
      `${root} has no attempt from an isolated sandbox, so it has no evidence; run an agent in Docker or on Daytona`,
    );
  }
  if (new Set(entries.map((entry) => entry.attempt_id)).size < entries.length) {
    throw damagedRun(file, "an attempt_id repeats");
  }
  return { root, entries };
}

import { copyFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Sealing } from "../../core/engine/ports.ts";
import { messageOf } from "../../core/fault.ts";
import { sha256 } from "../../core/json.ts";
import type { AttemptRecord } from "../../core/record.ts";
import { hashFile } from "../store/checksums.ts";
import { PATCH_FILE } from "../store/layout.ts";
import { attemptDocuments, type LogFormat, PATHS, runDocument } from "./evidence/documents.ts";
import { assess, type Facts, LEFT_OUT } from "./evidence/gate.ts";

/**
 * Adds the evidence to a staging folder that the engine has filled, and judges that evidence. Only a folder
 * that cannot be written throws: evidence that cannot be built lowers the state, and the attempt is kept.
 */
export async function writeAttemptEvidence(
  dir: string,
  sealing: Sealing,
): Promise<AttemptRecord["evidence"]> {
  const facts = sealing.secrets.json(sealing.record);
  const write = (path: string, content: string) => {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  };
  if (facts.configuration.sandbox === null) {
    const evidence = assess(facts);
    write("run.json", runDocument(facts, evidence));
    return evidence;
  }

  const documents = attemptDocuments(facts, sealing.attempt.cell.task, sealing.before);
  for (const [path, content] of Object.entries(documents)) write(path, sealing.secrets.text(content));
  const has = (path: string) => existsSync(join(dir, path));
  const copy = (from: string, to: string) => copyFileSync(join(dir, from), join(dir, to));
  if (has(PATCH_FILE)) copy(PATCH_FILE, PATHS.patch);
  for (const path of [PATHS.patch, PATHS.stdout, PATHS.stderr]) if (!has(path)) write(path, "");
  const output = facts.solver?.output ?? "";
  let logFormat: LogFormat = has(PATHS.trajectory) ? "proctor_trajectory_events" : "solver_output";
  if (has(PATHS.raw)) {
    // An attempt that is graded again brings along what was put in the place of Pi's log the first time.
    const expected = has(PATHS.trajectory) ? hashFile(join(dir, PATHS.trajectory)) : sha256(output);
    if (hashFile(join(dir, PATHS.raw)) !== expected) logFormat = "raw_filtered_pi_events";
  } else if (has(PATHS.trajectory)) copy(PATHS.trajectory, PATHS.raw);
  else write(PATHS.raw, output);

  const flaws = patchFlaws(dir, facts);
  if (facts.isolated && facts.solver?.trajectory) {
    const { buildEvidence } = await import("./build.ts");
    const built = await buildEvidence(dir, facts, sealing, flaws).catch((error) => ({
      flaws: [sealing.secrets.text(LEFT_OUT + messageOf(error))],
      files: {},
    }));
    flaws.push(...built.flaws);
    for (const [path, content] of Object.entries<string>(built.files)) write(path, content);
  }
  const evidence = assess(facts, flaws);
  write("run.json", runDocument(facts, evidence, logFormat));
  return evidence;
}

function patchFlaws(dir: string, { capture }: Facts): string[] {
  if (!capture?.patch_sha256) return [];
  return hashFile(join(dir, PATHS.patch)) === capture.patch_sha256
    ? []
    : ["solver.diff does not have the checksum of the patch that was graded"];
}

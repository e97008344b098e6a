import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { Fault } from "../../core/fault.ts";
import { isInsidePath } from "../../core/files/file_set.ts";
import { listSome } from "../../core/text.ts";
import { MIB, parseWith, readJson } from "../formats/document.ts";
import { verifyChecksums } from "../store/checksums.ts";
import { evidenceRunId } from "../store/identity.ts";
import { DOCUMENTS_VERSION, PATHS } from "./evidence/documents.ts";
import { namesOf } from "./evidence/names.ts";
import { plainMetadata } from "./evidence/projection.ts";
import { createRedactor } from "./evidence/redact.ts";
import type { Evidence } from "./evidence/schema.ts";
import { upgrade, withoutPythonCaches } from "./evidence/upgrade.ts";
import { consumerProblem, formatProblem } from "./evidence/validate.ts";
import { readEvidence } from "./evidence_file.ts";
import { damagedRun, readManifest } from "./manifest.ts";
import { isolatedEntrySchema } from "./records/entry.ts";
import { type EvidenceSummary, type LeftOut, leftOutReason, writeRootFiles } from "./root_files.ts";

const entrySchema = isolatedEntrySchema.pick({
  logical_run_id: true,
  attempt_id: true,
  task_id: true,
  bundle: true,
})
  .extend({ configuration_id: z.string().default("") });
type Entry = z.output<typeof entrySchema>;

const runSchema = z.object({
  bundle_version: z.string().optional(),
  evidence_status: z.string().optional(),
  evidence_reasons: z.array(z.string()).optional(),
});

/** Rebuilds a root's evidence files from its attempts, which are only read. If one is damaged, nothing changes. */
export async function reexport(
  reference: string,
  runsDir: string,
): Promise<EvidenceSummary & { root: string }> {
  const { root, entries } = await readManifest(reference, runsDir, entrySchema);
  async function* items() {
    let included = false;
    const reasons = new Set<string>();
    for (const entry of entries) {
      const item = await itemOf(checkedFolder(root, entry), entry);
      if (!item) continue;
      if ("reason" in item) reasons.add(item.reason);
      else included = true;
      yield item;
    }
    if (included) return;
    const why = listSome([...reasons]) || "none has a trajectory";
    throw new Fault(
      "no_evidence",
      `no attempt of ${root} has evidence (${why}); see "proctor show" for each attempt`,
    );
  }
  return { root, ...await writeRootFiles(root, items()) };
}

/** A run root may come from anyone, so nothing that it names may lead out of it. */
function checkedFolder(root: string, { bundle: path, attempt_id }: Entry): string {
  if (!isInsidePath(path)) {
    throw damagedRun(root, `the manifest names no bundle inside the run for attempt ${attempt_id}`);
  }
  const dir = join(root, path);
  if (!existsSync(dir)) throw damagedRun(dir, "the attempt's folder is missing");
  if (realpathSync(dir) !== join(realpathSync(root), path)) {
    throw damagedRun(dir, "the attempt's folder is reached through a link");
  }
  const problems = verifyChecksums(dir);
  if (problems.length) throw damagedRun(dir, `its checksums do not hold (${listSome(problems)})`);
  return dir;
}

async function itemOf(dir: string, entry: Entry): Promise<Evidence | LeftOut | undefined> {
  const { attempt_id, task_id, configuration_id, logical_run_id } = entry;
  const leftOut = (reason: string) => ({ attempt_id, task_id, configuration_id, reason });
  const runFile = join(dir, "run.json");
  const run = existsSync(runFile)
    ? parseWith(runSchema, await readJson(runFile, { maxBytes: MIB }), runFile, "damaged_run")
    : {};
  const ours = run.bundle_version === DOCUMENTS_VERSION;
  const file = join(dir, PATHS.evidence);
  if (!existsSync(file)) {
    if (run.evidence_status === "quality_eligible") throw damagedRun(file, "it is missing");
    const reason = ours
      ? leftOutReason(run.evidence_reasons ?? [])
      : `its bundle is ${run.evidence_status ?? "incomplete"} and holds no evidence`;
    return reason ? leftOut(reason) : undefined;
  }

  const [stored, another] = await Array.fromAsync(readEvidence(file, { formatOnly: true }));
  const id = evidenceRunId(logical_run_id, attempt_id);
  const { logical_run_id: claimed = logical_run_id } = stored.analysis_metadata;
  const matches = !another && stored.run.attempt === attempt_id && stored.reviewer.task.id === task_id &&
    [id, logical_run_id].includes(stored.run.id) && plainMetadata(String(claimed)) === logical_run_id;
  if (!matches) throw damagedRun(file, `it is not the evidence of attempt ${attempt_id} of task ${task_id}`);
  const [provider, model] = ["provider", "model"].map((key) =>
    plainMetadata(String(stored.analysis_metadata[key] ?? ""))
  );
  const names = namesOf({ configuration: { id: configuration_id }, labels: { provider, model } });
  const evidence = upgrade({
    ...ours ? stored : withoutPythonCaches(stored),
    run: { ...stored.run, id },
    analysis_metadata: { ...stored.analysis_metadata, logical_run_id },
  }, createRedactor({ names }));
  const problem = consumerProblem(evidence) ?? formatProblem(evidence);
  return problem ? leftOut(problem) : evidence;
}

import { join } from "node:path";
import { listSome } from "../../core/text.ts";
import { MIB, readJson } from "../formats/document.ts";
import { verifyChecksums } from "../store/checksums.ts";
import type { Run } from "../store/run.ts";
import { PATHS } from "./evidence/documents.ts";
import type { Evidence } from "./evidence/schema.ts";
import { type EvidenceSummary, type LeftOut, leftOutReason, writeRootFiles } from "./root_files.ts";

/** Gathers the evidence of a run's sealed attempts into the root's files, in plan order. */
export function writeRunEvidence(run: Run): Promise<EvidenceSummary> {
  return writeRootFiles(run.root, gather(run));
}

async function* gather(run: Run): AsyncGenerator<Evidence | LeftOut> {
  // Attempts without a sandbox have none, and such runs are the largest.
  if (run.plan.cells.every(({ configuration }) => configuration.sandbox === null)) return;
  for await (const { record, dir } of run.records()) {
    const { attempt_id, task_id, configuration_id } = record;
    const reason = leftOutReason(record.evidence.reasons);
    if (reason) yield { attempt_id, task_id, configuration_id, reason };
    else if (record.isolated && record.solver?.trajectory) {
      // An attempt may have been sealed long before a resumed run ends.
      const damage = listSome(verifyChecksums(dir));
      yield damage
        ? { attempt_id, task_id, configuration_id, reason: `its bundle is damaged (${damage})` }
        : await readJson(join(dir, PATHS.evidenceLines), { maxBytes: 16 * MIB }) as Evidence;
    }
  }
}

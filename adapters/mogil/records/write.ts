import { join } from "node:path";
import { jsonDocument, sha256 } from "../../../core/json.ts";
import type { AttemptRecord } from "../../../core/record.ts";
import { attemptPath, RESULTS_DIR } from "../../store/layout.ts";
import type { Run } from "../../store/run.ts";
import { providerOf } from "../evidence/documents.ts";
import { outcomesOf } from "../evidence/gate.ts";
import { evidenceTime } from "../evidence/time.ts";
import { described, executionOf, type ManifestHead, storedResult } from "./entry.ts";
import { isolatedRecord, localRecord } from "./eval_record.ts";
import { Draft, ListDocument, MANIFEST_FILE, writeRecordFiles } from "./list_file.ts";

/** Exports a run's sealed attempts as Mogil Bench's files, holding one attempt in memory at a time. */
export async function writeRunRecords(run: Run) {
  const head: ManifestHead = {
    created_at: evidenceTime(run.created_at).replace("+00:00", "Z"),
    pack: run.pack,
  };
  using manifest = new ListDocument(join(run.root, MANIFEST_FILE), "results", {
    ...head,
    schema_version: "1",
    result_count: [...run.attemptDirs()].length,
  });
  const taken = new Set<string>();

  async function* records() {
    for await (const { record } of run.records()) {
      if (record.isolated) {
        const { entry, facts } = isolatedParts(record);
        manifest.add(entry);
        yield isolatedRecord(head, entry, facts, providerOf(record));
        continue;
      }
      const result = { ...described(record), execution: executionOf(record) };
      const raw_artifact = `${RESULTS_DIR}/${resultName(record, run.attempts, taken)}.json`;
      using file = new Draft(join(run.root, raw_artifact));
      file.commit(jsonDocument(storedResult(result)));
      const { id, task_id, configuration_id, execution: { status } } = result;
      manifest.add({ id, task_id, configuration_id, status, raw_artifact });
      yield localRecord(head, result);
    }
  }

  const written = await writeRecordFiles(run.root, records());
  manifest.commit();
  return written;
}

function isolatedParts(record: AttemptRecord) {
  const { agent, verifier, infrastructure } = outcomesOf(record);
  const ids = { logical_run_id: record.logical_id, attempt_id: record.attempt_id };
  return {
    entry: {
      ...described(record),
      ...ids,
      attempt_number: record.attempt,
      status: infrastructure,
      bundle: attemptPath(record.logical_id, record.attempt_id),
    },
    facts: {
      ...ids,
      agent_outcome: agent,
      verifier_outcome: verifier,
      infrastructure_outcome: infrastructure,
      evidence_status: record.evidence.state,
    },
  };
}

/** `<task>--<configuration>`, with a hash added where that is taken (in any case) or is no safe file name. */
function resultName(record: AttemptRecord, attempts: number, taken: Set<string>): string {
  const plain = `${record.task_id}--${record.configuration_id}${attempts > 1 ? `--${record.attempt}` : ""}`;
  const safe = plain.replace(/^\W|[^\w.-]/g, "_").slice(0, 200);
  if (safe !== plain || taken.has(plain.toLowerCase())) {
    return `${safe}~${sha256(record.record_id).slice(0, 16)}`;
  }
  taken.add(plain.toLowerCase());
  return plain;
}

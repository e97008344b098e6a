import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "csv-stringify/sync";
import { digest } from "../../core/json.ts";
import { evidenceRunId } from "../store/identity.ts";
import { LIMITS, mapStrings } from "./evidence/consumer.ts";
import { PATHS } from "./evidence/documents.ts";
import { namesOf } from "./evidence/names.ts";
import {
  isRedactionOf,
  pair,
  type Pairing,
  type PairingOptions,
  type Side,
  unpairable,
} from "./evidence/paired.ts";
import { plainMetadata } from "./evidence/projection.ts";
import { createRedactor } from "./evidence/redact.ts";
import type { Evidence } from "./evidence/schema.ts";
import { readEvidence } from "./evidence_file.ts";
import { readExcerpt } from "./excerpt.ts";
import { readManifest } from "./manifest.ts";
import { isolatedEntrySchema } from "./records/entry.ts";
import { ARRAY_END, arrayItem } from "./root_files.ts";

const entrySchema = isolatedEntrySchema.omit({ id: true, category: true, lane: true, bundle: true });
const REBUILD = 'rebuild the evidence with "proctor evidence re-export"';

/** Reads the manifest's entries and the root's evidence files, never the attempts' folders. */
export async function pairedCsv(
  reference: string,
  runsDir: string,
  options: Omit<PairingOptions, "redact">,
): Promise<Pairing & { root: string; csv: string }> {
  const { root, entries } = await readManifest(reference, runsDir, entrySchema);
  const sides = new Map<string, Side>(entries.map((entry) => [entry.attempt_id, { ...entry }]));
  for await (const evidence of rootEvidence(root)) {
    const { run, outcomes, reviewer: { task, environment_class, events } } = evidence;
    const side = sides.get(run.attempt);
    const differs = side ? mismatch(side, evidence) : "the attempt";
    if (differs) {
      throw unpairable(
        `the manifest and the evidence of attempt ${run.attempt} differ in ${differs}; ${REBUILD}`,
      );
    }
    side!.evidence = {
      status: run.status,
      infrastructure: outcomes.infrastructure,
      revision: task.revision,
      environment: environment_class,
      context: task.prompt,
      output: events.at(-2)!.content!,
    };
  }
  const names = entries.flatMap(({ configuration_id: id, provider, model, harness: { name, version } }) =>
    namesOf({ configuration: { id }, labels: { provider, model, harness: { name, version } } })
  );
  const redact = createRedactor({ names });
  const pairing = pair([...sides.values()], { ...options, redact });
  const csv = stringify(pairing.rows, {
    header: true,
    quoted_match: /[\r\n]/,
    // A spreadsheet takes a cell that starts with a tab as text, and BlindBench trims the tab.
    cast: {
      string: (value) => /^\s*[=+\-@＝＋－＠]/.test(value) ? { value: `\t${value}`, quoted: true } : value,
    },
  });
  if (Buffer.byteLength(csv) > LIMITS.requestBytes) {
    throw unpairable("the CSV is over the 8 MiB that BlindBench takes; split the pack");
  }
  return { ...pairing, root, csv };
}

function mismatch(side: Side, { run, analysis_metadata, reviewer: { task } }: Evidence): string | undefined {
  const metadata = mapStrings(analysis_metadata, plainMetadata);
  const { sdk, ...harness } = (metadata.harness ?? {}) as Side["harness"];
  const agrees = {
    "run id": run.id === evidenceRunId(side.logical_run_id, run.attempt),
    "logical id": metadata.logical_run_id === side.logical_run_id,
    "provider": metadata.provider === side.provider,
    "model": metadata.model === side.model,
    "harness":
      digest({ ...harness, sdk: sdk ?? null }) === digest({ ...side.harness, sdk: side.harness.sdk ?? null }),
    "task id": task.id === side.task_id,
    "privacy class": task.privacy_class === side.privacy_class,
    "prompt": isRedactionOf(side.prompt, task.prompt),
  };
  return Object.entries(agrees).find(([, same]) => !same)?.[0];
}

/** Either file will do. Where both exist they must hold the same objects. */
async function* rootEvidence(root: string): AsyncGenerator<Evidence> {
  const [first, second] = [PATHS.evidenceLines, PATHS.evidence].map((name) => join(root, name)).filter(
    existsSync,
  );
  if (!first) {
    throw unpairable(`${root} has no ${PATHS.evidence}; run two agents in isolated sandboxes, or ${REBUILD}`);
  }
  const digests: string[] = [];
  const asArray = createHash("sha256");
  for await (const evidence of readEvidence(first, { formatOnly: true })) {
    asArray.update(arrayItem(evidence, digests.length));
    digests.push(digest(evidence));
    yield evidence;
  }
  // The array need not be parsed, which it could be too large for, if it is byte for byte what the lines give.
  if (!second || (await readExcerpt(second)).sha256 === asArray.update(ARRAY_END).digest("hex")) return;
  const others = await Array.fromAsync(readEvidence(second, { formatOnly: true }), digest);
  if (others.join() !== digests.join()) throw unpairable(`${first} and ${second} differ; ${REBUILD}`);
}

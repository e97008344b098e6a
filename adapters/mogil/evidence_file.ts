import { Fault } from "../../core/fault.ts";
import { readJsonRecords } from "../formats/json_records.ts";
import type { Evidence } from "./evidence/schema.ts";
import { consumerProblem, formatProblem } from "./evidence/validate.ts";

/**
 * Streams the checked objects of a `.json` or `.jsonl` evidence file. With `formatOnly`, objects that only the
 * consumer would refuse come through, for a caller that rewrites them.
 */
export async function* readEvidence(path: string, { formatOnly = false } = {}): AsyncGenerator<Evidence> {
  const invalid = (message: string) => new Fault("invalid_evidence", message, { exitCode: 1 });
  const lines = /\.jsonl$/i.test(path);
  const seen = { id: new Set<string>(), attempt: new Set<string>() };
  for await (const { value, where } of readJsonRecords(path)) {
    const line = `${path}:${seen.id.size + 1}`;
    if (lines && where !== line) {
      throw invalid(`${line}: not a whole object; write one on every line, with no blank lines`);
    }
    if (!lines && seen.id.size && where.startsWith(`${path}:`)) {
      throw invalid(`${where}: a second document; write an array, or name the file .jsonl`);
    }
    const malformed = formatProblem(value);
    if (malformed) {
      throw invalid(`${where}: ${malformed}; write the file again with "proctor evidence re-export"`);
    }
    const evidence = value as Evidence;
    const refused = !formatOnly && consumerProblem(evidence);
    if (refused) {
      throw invalid(`${where}: ${refused}; "proctor evidence re-export" rewrites a run's evidence to fit`);
    }
    for (const field of ["id", "attempt"] as const) {
      if (seen[field].has(evidence.run[field])) {
        throw invalid(`${where}: run.${field} repeats an earlier run's; keep one of the two`);
      }
      seen[field].add(evidence.run[field]);
    }
    yield evidence;
  }
  if (!seen.id.size) {
    throw invalid(`${path} holds no evidence; name a run's mogil.harbor-evidence.json or .jsonl`);
  }
}

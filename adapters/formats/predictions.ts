import * as z from "zod";
import { Fault } from "../../core/fault.ts";
import { type Fields, isFields } from "../../core/json.ts";
import { encode } from "../../core/text.ts";
import { MAX_PATCH_BYTES } from "../patch/mod.ts";
import { garbling } from "../patch/saved.ts";
import { parseWith } from "./document.ts";
import { type BadRecord, type JsonRecord, scanJsonRecords } from "./json_records.ts";

/** Past this many entries that name no task, it is some other kind of file. */
const MOST_NAMELESS = 1000;
const MOST_IDS = 1_000_000;
/** An object keyed by id, as SWE-agent and mini-swe-agent write it, and not a prediction that starts with an object. */
const KEYED =
  /^\{\s*"(?!instance"|test_result")[^"\n]*"\s*:\s*\{\s*"(?:model_name_or_path|instance_id|model_patch|patch)"/;
/** Finds the task of an entry that cannot be parsed. */
const ID = /"instance_id"\s*:\s*"([^"\\]+)"|^\s*"([^"\\]+)"\s*:\s*\{/;

const prediction = z.object({
  instance_id: z.union([z.string().min(1, "must not be empty"), z.int()], {
    error: ({ input }) => input === undefined ? undefined : "must be a task's id",
  }),
  model_name_or_path: z.string().min(1).max(1000).optional().catch(undefined),
  model_patch: z.string().nullish(),
  patch: z.string().nullish(),
});
/** OpenHands' output.jsonl. An agent that failed has a result without a patch. */
const openHands = z.object({
  git_patch: z.string().nullish(),
  test_result: z.object({ git_patch: z.string().nullish() }).nullish(),
});

export interface Predictions {
  /** For each wanted task that has an entry: its patch, or why the entry cannot be read. */
  patches: Map<string, Uint8Array | Fault>;
  /** The ids that were not wanted. */
  others: string[];
  /** What is wrong with the entries that name no task. */
  nameless: Fault[];
  /** As the first entry that has one names it. */
  model?: string;
}

type Entry = { id: string; patch: string; model?: string } | { id?: string; fault: Fault };

/**
 * Streams predictions in SWE-bench's, SWE-bench Pro's or OpenHands' form: JSONL, a JSON array, or an object keyed by
 * id. A null patch is an empty one, and the last entry for an id wins, as in SWE-bench. A bad entry spoils no other.
 */
export async function readPredictions(file: string, wanted: ReadonlySet<string>): Promise<Predictions> {
  const patches: Predictions["patches"] = new Map();
  const others = new Set<string>();
  const nameless: Fault[] = [];
  let firstFault: Fault | undefined;
  let anyGood = false;
  let model: string | undefined;
  // Many exports of release 0.1.0 end in zero bytes.
  const options = { maxBytes: MAX_PATCH_BYTES, keyed: KEYED, padded: true };
  for await (const record of scanJsonRecords(file, options)) {
    for (const entry of "fault" in record ? [unparsed(record)] : unkeyed(record).map(entryOf)) {
      if ("fault" in entry) firstFault ??= entry.fault;
      else [anyGood, model] = [true, model ?? entry.model];
      if (entry.id === undefined) {
        if ("fault" in entry && nameless.push(entry.fault) > MOST_NAMELESS) throw nameless[0];
      } else if (wanted.has(entry.id)) {
        patches.set(entry.id, "fault" in entry ? entry.fault : encode(entry.patch));
      } else if (others.add(entry.id).size > MOST_IDS) {
        throw new Fault("too_large", `${file} predicts more than ${MOST_IDS} other tasks; split it`);
      }
    }
  }
  if (anyGood) return { patches, others: [...others], nameless, ...model && { model } };
  throw firstFault ??
    new Fault("invalid_predictions", `${file} holds no predictions; check that it is the right file`);
}

function unparsed({ fault, text }: BadRecord): Entry {
  const [, id, key] = ID.exec(text) ?? [];
  // A copy, since a slice would keep the whole text alive.
  return { id: structuredClone(id ?? key), fault };
}

function entryOf({ value, where }: JsonRecord): Entry {
  const invalid = (problem: string) => new Fault("invalid_predictions", `${where}: ${problem}`);
  try {
    const { instance_id, model_name_or_path: model, model_patch, patch } = parseWith(
      prediction,
      value,
      where,
      "invalid_predictions",
    );
    let text = model_patch ?? patch ?? "";
    if (model_patch === undefined && patch === undefined) {
      const { git_patch, test_result } = parseWith(openHands, value, where, "invalid_predictions");
      if (git_patch === undefined && test_result === undefined) {
        throw invalid('has neither "model_patch" nor "patch"; add one, as null if the model gave no patch');
      }
      text = git_patch ?? test_result?.git_patch ?? "";
    }
    // Decoding UTF-16 as UTF-8 turns its BOM into replacement characters.
    const problem = garbling(text.replace(/^\ufffd+/, ""));
    if (problem) throw invalid(`the patch ${problem}`);
    return { id: String(instance_id), patch: text, model };
  } catch (fault) {
    if (!(fault instanceof Fault)) throw fault;
    return {
      id: prediction.pick({ instance_id: true }).safeParse(value).data?.instance_id.toString(),
      fault,
    };
  }
}

function unkeyed(record: JsonRecord): JsonRecord[] {
  if (!isFields(record.value) || !Object.values(record.value).every(isFields)) return [record];
  return Object.entries(record.value).map(([id, entry]) => ({
    value: { instance_id: id, ...entry as Fields },
    where: `${record.where}, key ${JSON.stringify(id)}`,
  }));
}

export type PredictionFormat = "swe-bench" | "pro";

export function* predictionsText(
  predictions: { id: string; model: string; patch: string }[],
  format: PredictionFormat,
): Generator<string> {
  for (const [at, { id, model, patch }] of predictions.entries()) {
    if (format === "swe-bench") {
      yield `${JSON.stringify({ instance_id: id, model_name_or_path: model, model_patch: patch })}\n`;
    } else {
      // Pro's harness starts file names with the prefix.
      const entry = JSON.stringify({ instance_id: id, patch, prefix: model.replace(/[^\w.-]+/g, "-") });
      yield `${at ? "," : "["}\n  ${entry}${at === predictions.length - 1 ? "\n]\n" : ""}`;
    }
  }
}

/** BlindBench's two ingest routes: where each may be, how much it takes at once, and what it must answer. */
import * as z from "zod";
import { sortedJson } from "../../core/json.ts";
import { wireForm } from "./evidence/validate.ts";
import { readEvidence } from "./evidence_file.ts";
import { readRecords } from "./records/read.ts";

export interface Item {
  /** ASCII JSON. */
  json: string;
  steps: number;
}

export type Counts = Record<string, number | boolean>;

export interface Route {
  /** The body's one key, and the word for one of its items. */
  key: "runs" | "records";
  noun: string;
  tokenVariable: string;
  /** For a message: the endpoints that `allows` takes. */
  form: string;
  allows(endpoint: string): boolean;
  maxItems: number;
  maxSteps: number;
  read(path: string): AsyncIterable<Item>;
  counts: z.ZodType<Counts>;
  /** Beyond what both routes must report. */
  tookAll(counts: Counts, sent: number): boolean;
}

const count = z.int().nonnegative();
const tally = { imported: count, deduped: count, invalid: count };

export const EVIDENCE_ROUTE: Route = {
  key: "runs",
  noun: "run",
  tokenVariable: "BLINDBENCH_AUTOMATION_TOKEN",
  form: "https://HOST/ingest/v1/eval-runs (http only on loopback), with no credentials, query or fragment",
  allows: (endpoint) =>
    /^(?:https:\/\/[^\s/\\?#@]+|http:\/\/(?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?)\/ingest\/v1\/eval-runs$/
      .test(endpoint) &&
    URL.canParse(endpoint),
  maxItems: 50,
  maxSteps: Infinity,
  async *read(path) {
    for await (const evidence of readEvidence(path)) yield { json: wireForm(evidence), steps: 0 };
  },
  counts: z.object({ complete: count, ...tally }),
  tookAll: ({ complete }, sent) => complete === sent,
};

interface Steps {
  input: { messages: unknown[] };
  output?: { tool_calls?: unknown[]; tool_results?: unknown[] };
}

export const RECORDS_ROUTE: Route = {
  key: "records",
  noun: "record",
  tokenVariable: "BLINDBENCH_INGEST_TOKEN",
  form:
    "https://NAME.convex.site/ingest/v1/traces in lower case, with no port, credentials, query or fragment",
  allows: (endpoint) =>
    /^https:\/\/(?:[a-z0-9][a-z0-9-]*\.)+convex\.site\/ingest\/v1\/traces$/.test(endpoint),
  maxItems: 1000,
  maxSteps: 10_000,
  async *read(path) {
    for await (const record of readRecords(path)) {
      const { input, output } = record as Steps;
      const steps = input.messages.length + 1 + (output?.tool_calls?.length ?? 0) +
        (output?.tool_results?.length ?? 0);
      yield { json: sortedJson(record, { ascii: true }), steps };
    }
  },
  counts: z.object({
    ...tally,
    truncated: z.boolean(),
    traces: count.exactOptional(),
    steps: count.exactOptional(),
    requestMissing: count.exactOptional(),
    responseMissing: count.exactOptional(),
  }) as z.ZodType<Counts>,
  tookAll: ({ truncated }) => !truncated,
};

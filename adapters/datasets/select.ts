import { Fault } from "../../core/fault.ts";
import { sha256 } from "../../core/json.ts";
import { byCodePoint, listSome } from "../../core/text.ts";
import type { Row, RowSource } from "./rows.ts";

export type Selection =
  | { offset: number; limit: number }
  | { instances: string[] }
  | { sample: number; seed: string };

export function instanceOf({ value }: Row): string | undefined {
  const id = (value as { instance_id?: unknown } | null)?.instance_id;
  return typeof id === "string" ? id : undefined;
}

/** The chosen rows, in the dataset's order. */
export function selectRows(source: RowSource, selection: Selection): AsyncIterable<Row> {
  if ("offset" in selection) return source(selection.offset, selection.limit);
  const all = source(0, Infinity);
  return "instances" in selection ? named(all, selection.instances) : sampled(all, selection);
}

async function* named(rows: AsyncIterable<Row>, instances: string[]): AsyncGenerator<Row> {
  const wanted = new Set<string | undefined>(instances);
  for await (const row of rows) {
    if (wanted.delete(instanceOf(row))) yield row;
    if (!wanted.size) return;
  }
  const missing = listSome(instances.filter((id) => wanted.has(id)));
  throw new Fault("no_such_row", `the dataset has no instance ${missing}; check the id and --config`);
}

/** Ranks rows by a hash of seed and id, so a sample is the same from any copy, and a larger one contains it. */
async function* sampled(rows: AsyncIterable<Row>, { sample, seed }: { sample: number; seed: string }) {
  const kept: { rank: string; row: Row }[] = [];
  for await (const row of rows) {
    kept.push({ rank: sha256(`${seed}\0${instanceOf(row) ?? row.index}`), row });
    if (kept.length > sample) kept.sort((a, b) => byCodePoint(a.rank, b.rank)).pop();
  }
  if (kept.length < sample) {
    throw new Fault("no_such_row", `the dataset has only ${kept.length} rows; ask for a smaller --sample`);
  }
  yield* kept.map(({ row }) => row).sort((a, b) => a.index - b.index);
}

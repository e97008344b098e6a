/** A run's facts in the words that the report and the viewer share. */
import type { Run } from "../store/run.ts";

export function createdText({ created_at }: Run): string {
  return `${created_at.slice(0, 16).replace("T", " ")} UTC`;
}

/** Follows a run's name. It is empty unless the run is a shard. */
export function shardText({ plan: { shard } }: Run): string {
  return shard ? `, shard ${shard.index}/${shard.count}` : "";
}

import { tally } from "../../core/statistics/tally.ts";

const VERDICTS = { P: "resolved", F: "unresolved", E: "error", U: "ungraded" };

/** Rows for statistics from one word a task and one letter an attempt: Pass, Fail, Error or Ungraded. */
export function rows(words, { id = "a", ...rest } = {}) {
  return words.split(" ").flatMap((word, task) =>
    [...word].map((letter) => ({
      task_id: `t${task}`,
      task_hash: `hash${task}`,
      configuration_id: id,
      configuration: { solver: "agent", model: null },
      verdict: VERDICTS[letter],
      duration_ms: 1000,
      solver: null,
      ...rest,
    }))
  );
}

/** A run for `standingsOf`, from the rows of each of its configurations. */
export async function talliedRun(id, ...lists) {
  return { id, planned: lists.flat().length, tallies: await tally(lists.flat()) };
}

export const repeated = (word, count) => Array(count).fill(word).join(" ");

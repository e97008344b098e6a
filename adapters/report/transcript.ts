import type { TrajectoryEvent } from "../../core/plugin.ts";
import { type Turn, turnsOf } from "../../core/trajectory/conversation.ts";
import type { ReviewerView } from "../blindbench/reviewer.ts";
import { clip } from "./excerpts.ts";

/** A turn as a person or a judge reads it: all text, and of bounded size. */
export interface Entry {
  source: Turn["source"] | "gap";
  text: string;
  reasoning?: string;
  final?: true;
  tokens?: number;
  tools?: { name: string; input: string; output: string; state: "done" | "failed" | "unfinished" }[];
}

const SHORTEST_TEXT = 300;

/** Fits turns into about `most` characters: first by shortening the longest texts, then by dropping the middle. */
export async function transcriptOf(
  turns: AsyncIterable<Turn>,
  most: number,
): Promise<{ entries: Entry[]; cut: boolean }> {
  const whole: Entry[] = [];
  for await (const turn of turns) whole.push(entryOf(turn));
  if (sizeOf(whole) <= most) return { entries: whole, cut: false };
  for (let longest = most;; longest = Math.max(SHORTEST_TEXT, Math.floor(longest / 2))) {
    const entries = whole.map((entry) => shortened(entry, longest));
    if (sizeOf(entries) <= most) return { entries, cut: true };
    if (longest <= SHORTEST_TEXT) return { entries: bothEnds(entries, most), cut: true };
  }
}

function entryOf(turn: Turn): Entry {
  if (turn.source !== "agent") return { source: turn.source, text: turn.text };
  const { text, reasoning, final, call, tools } = turn;
  return {
    source: "agent",
    text,
    reasoning: reasoning || undefined,
    final: final || undefined,
    tokens: call?.usage?.output_tokens,
    tools: tools.map(({ tool_name, arguments: given, outcome }) => ({
      name: tool_name,
      input: argumentsText(given),
      output: outcome?.text ?? "",
      state: !outcome ? "unfinished" : outcome.failed ? "failed" : "done",
    })),
  };
}

/** Strings keep their own lines, since most are commands or code. */
function argumentsText(given: Record<string, unknown>): string {
  const members = Object.entries(given);
  return members.map(([key, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    return members.length === 1 ? text : `${key}:${text.includes("\n") ? "\n" : " "}${text}`;
  }).join("\n");
}

function shortened(entry: Entry, longest: number): Entry {
  return {
    ...entry,
    text: clip(entry.text, longest),
    reasoning: entry.reasoning && clip(entry.reasoning, longest),
    tools: entry.tools?.map((tool) => ({
      ...tool,
      input: clip(tool.input, longest),
      output: clip(tool.output, longest),
    })),
  };
}

function sizeOf(entries: Entry[]): number {
  let size = 0;
  for (const { text, reasoning = "", tools = [] } of entries) {
    size += 50 + text.length + reasoning.length;
    for (const { name, input, output } of tools) size += 50 + name.length + input.length + output.length;
  }
  return size;
}

function bothEnds(entries: Entry[], most: number): Entry[] {
  const fitting = (list: Entry[]) => {
    let size = 0;
    return list.findIndex((entry) => (size += sizeOf([entry])) > most / 2);
  };
  const [first, last] = [fitting(entries), entries.length - fitting(entries.toReversed())];
  return [
    ...entries.slice(0, first),
    { source: "gap", text: `${last - first} turns left out` },
    ...entries.slice(last),
  ];
}

/** A reviewer's events are the canonical ones, less model calls and stop reasons, which turns do without. */
export function reviewerTranscript({ events }: ReviewerView, most: number): ReturnType<typeof transcriptOf> {
  return transcriptOf(turnsOf(events as unknown as TrajectoryEvent[]), most);
}

import type { TrajectoryEvent } from "../../core/plugin.ts";
import { sum } from "../../core/statistics/estimates.ts";
import { plural } from "../../core/text.ts";
import { placeLabel, type Utterance, utterancesOf } from "../../core/trajectory/conversation.ts";
import type { ReviewerView } from "../mogil/reviewer.ts";
import { clip } from "../host/excerpts.ts";

/** An utterance as a person or a judge reads it: all text, and of bounded size. */
export interface Entry {
  source: Utterance["source"] | "gap";
  /** Names a subagent, a side call or a summary of the history. */
  aside?: string;
  text: string;
  reasoning?: string;
  final?: true;
  tokens?: number;
  tools?: { name: string; input: string; output: string; state: "done" | "failed" | "unfinished" }[];
}

const SHORTEST_TEXT = 300;
/** About what JSON spends around one text. */
const TEXT_OVERHEAD = 50;

/**
 * Fits utterances into about `most` characters: first by shortening the longest texts, then by dropping the middle.
 * Those that do not fit are read twice, to measure and then to keep, so that they are never all in memory.
 */
export async function transcriptOf(
  utterances: () => AsyncIterable<Utterance>,
  most: number,
): Promise<{ entries: Entry[]; cut: boolean }> {
  const whole: Entry[] = [];
  const lengths: number[][] = [];
  let size = 0;
  for await (const utterance of utterances()) {
    const entry = entryOf(utterance);
    lengths.push(lengthsOf(entry));
    size += sizeOf(lengths[lengths.length - 1], Infinity);
    if (size <= most) whole.push(entry);
  }
  if (size <= most) return { entries: whole, cut: false };

  const { longest, gapStart, gapEnd } = cutsFor(lengths, most);
  const entries: Entry[] = [];
  let at = 0;
  for await (const utterance of utterances()) {
    if (at < gapStart || at >= gapEnd) entries.push(shortened(entryOf(utterance), longest));
    else if (at === gapStart) {
      entries.push({ source: "gap", text: `${plural(gapEnd - gapStart, "turn")} left out` });
    }
    at++;
  }
  return { entries, cut: true };
}

/** A reviewer's events are the canonical ones, less model calls and stop reasons, which utterances do without. */
export function reviewerTranscript({ events }: ReviewerView, most: number): ReturnType<typeof transcriptOf> {
  return transcriptOf(() => utterancesOf(events as unknown as TrajectoryEvent[]), most);
}

function cutsFor(lengths: number[][], most: number): { longest: number; gapStart: number; gapEnd: number } {
  for (let longest = Math.floor(most);; longest = Math.max(SHORTEST_TEXT, Math.floor(longest * 0.7))) {
    const sizes = lengths.map((texts) => sizeOf(texts, longest));
    if (sum(sizes) <= most) return { longest, gapStart: 0, gapEnd: 0 };
    if (longest > SHORTEST_TEXT) continue;
    const fitting = (list: number[]) => {
      let size = 0;
      return list.findIndex((more) => (size += more) > most / 2);
    };
    return { longest, gapStart: fitting(sizes), gapEnd: sizes.length - fitting(sizes.toReversed()) };
  }
}

function lengthsOf({ text, reasoning, tools = [] }: Entry): number[] {
  return [text, ...reasoning ? [reasoning] : [], ...tools.flatMap(({ input, output }) => [input, output])]
    .map((each) => each.length);
}

function sizeOf(lengths: number[], longest: number): number {
  return sum(lengths.map((length) => TEXT_OVERHEAD + Math.min(length, longest)));
}

function entryOf(utterance: Utterance): Entry {
  const aside = clip(placeLabel(utterance), SHORTEST_TEXT) || undefined;
  if (utterance.source !== "agent") return { source: utterance.source, aside, text: utterance.text };
  const { text, reasoning, final, call, tools } = utterance;
  return {
    source: "agent",
    aside,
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

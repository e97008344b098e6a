import { isFields } from "../json.ts";
import type { Json, TrajectoryEvent } from "../plugin.ts";

export const UNSEEN = "[no request carried this result]";

export interface ToolUse {
  call_id: string;
  tool_name: string;
  arguments: { [key: string]: Json };
  started_at?: string;
  /** Absent when the solver stopped before the tool did. */
  outcome?: { failed: boolean; text: string; ended_at?: string };
}

/** Who speaks and what for, as on its events. */
type Placed = Pick<TrajectoryEvent, "timestamp" | "agent" | "purpose">;

export interface AgentUtterance extends Placed {
  source: "agent";
  call?: Extract<TrajectoryEvent, { kind: "model_call" }>;
  reasoning: string;
  text: string;
  final: boolean;
  tools: ToolUse[];
}

export type Utterance =
  | AgentUtterance
  | Placed & { source: "user" | "error"; text: string; parent_call_id?: string };

type ResultEvent = Extract<TrajectoryEvent, { kind: "tool_result" | "tool_error" }>;

/** How much may wait behind an utterance whose tool has not finished, such as one that started a subagent. */
const [MOST_WAITING, MOST_WAITING_CHARS] = [2000, 16 << 20];

/** Groups events into utterances, in the order in which they began, with each result beside its call. */
export async function* utterancesOf(
  events: Iterable<TrajectoryEvent> | AsyncIterable<TrajectoryEvent>,
): AsyncGenerator<Utterance> {
  const utterances = new Utterances();
  for await (const event of events) {
    if (event.kind !== "termination") utterances.add(event);
    for (let utterance; (utterance = utterances.next());) yield utterance;
  }
  yield* utterances.waiting.map(({ utterance }) => utterance);
}

class Utterances {
  readonly waiting: { utterance: Utterance; chars: number }[] = [];
  #chars = 0;
  /** The utterances that can still grow. The main agent's answer may be written after another's events. */
  readonly #open: { main?: AgentUtterance; other?: AgentUtterance } = {};
  readonly #running = new Map<string, ToolUse>();

  add(event: Exclude<TrajectoryEvent, { kind: "termination" }>): void {
    const { timestamp, agent, purpose } = event;
    const placed = { timestamp, ...agent && { agent }, ...purpose && { purpose } };
    const slot = agent || purpose ? "other" : "main";
    if (event.kind === "tool_result" || event.kind === "tool_error") {
      const tool = this.#running.get(event.call_id);
      this.#running.delete(event.call_id);
      if (tool) tool.outcome = outcomeOf(event);
      if (tool || event.unseen) return this.#count(tool?.outcome?.text);
    } else if (slot === "main") this.#open.other = undefined;

    if (event.kind === "user_message" || event.kind === "error") {
      const parent = event.kind === "user_message" && event.parent_call_id;
      const source = event.kind === "error" ? "error" as const : "user" as const;
      this.#open[slot] = undefined;
      const utterance = { source, ...placed, text: event.content, ...parent && { parent_call_id: parent } };
      this.waiting.push({ utterance, chars: 0 });
      return this.#count(event.content);
    }
    let utterance = this.#open[slot];
    if (!utterance || utterance.agent !== agent || endsUtterance(utterance, event)) {
      utterance = this.#open[slot] = {
        source: "agent",
        ...placed,
        reasoning: "",
        text: "",
        final: false,
        tools: [],
      };
      this.waiting.push({ utterance, chars: 0 });
    }
    addTo(utterance, event);
    if (event.kind === "tool_call") this.#running.set(event.call_id, utterance.tools.at(-1)!);
    this.#count(event.kind === "tool_call" ? JSON.stringify(event.arguments) : Reflect.get(event, "content"));
  }

  /** The oldest utterance, once it is whole or too much waits behind it. */
  next(): Utterance | undefined {
    if (this.waiting.length < 2) return undefined;
    const { utterance, chars } = this.waiting[0];
    if (utterance.source === "agent") {
      const slots = (["main", "other"] as const).filter((slot) => this.#open[slot] === utterance);
      const running = utterance.tools.filter((tool) => !tool.outcome);
      const room = this.waiting.length < MOST_WAITING && this.#chars - chars < MOST_WAITING_CHARS;
      if (room && (slots.length || running.length)) return undefined;
      for (const slot of slots) this.#open[slot] = undefined;
      for (const { call_id } of running) this.#running.delete(call_id);
    }
    this.#chars -= chars;
    return this.waiting.shift()!.utterance;
  }

  #count(text: string | undefined): void {
    if (typeof text !== "string") return;
    this.waiting.at(-1)!.chars += text.length;
    this.#chars += text.length;
  }
}

function endsUtterance(utterance: AgentUtterance, event: TrajectoryEvent): boolean {
  const { kind } = event;
  if (kind === "model_call") return true;
  if (kind === "tool_result" || kind === "tool_error") return false;
  // One reply's tools may run one after another. Where no model call marks the replies, results do.
  if (utterance.call && (kind === "tool_call" || repeats(utterance, event))) return false;
  return utterance.tools.length > 0 && utterance.tools.every((tool) => tool.outcome);
}

/** An agent that finishes by calling a tool has the text of that same reply as its final output. */
function repeats(utterance: AgentUtterance, event: TrajectoryEvent): boolean {
  return event.kind === "final_output" && event.content === utterance.text;
}

function addTo(utterance: AgentUtterance, event: TrajectoryEvent): void {
  switch (event.kind) {
    case "model_call":
      utterance.call = event;
      return;
    case "assistant_reasoning":
      utterance.reasoning = joined(utterance.reasoning, event.content);
      return;
    case "assistant_message":
    case "final_output":
      if (!repeats(utterance, event)) utterance.text = joined(utterance.text, event.content);
      utterance.final ||= event.kind === "final_output";
      return;
    case "tool_call": {
      const { call_id, tool_name, timestamp } = event;
      utterance.tools.push({ call_id, tool_name, arguments: event.arguments, started_at: timestamp });
      return;
    }
    case "tool_result":
    case "tool_error": {
      const { call_id, tool_name } = event;
      utterance.tools.push({ call_id, tool_name, arguments: {}, outcome: outcomeOf(event) });
    }
  }
}

function outcomeOf({ kind, result, timestamp, unseen }: ResultEvent): ToolUse["outcome"] {
  return unseen
    ? { failed: false, text: UNSEEN }
    : { failed: kind === "tool_error", text: resultText(result), ended_at: timestamp };
}

/** Names a subagent, a side call or a summary. It is empty for the main agent's work. */
export function placeLabel({ agent, purpose }: Placed): string {
  return [agent, purpose === "side" ? "side call" : purpose].filter(Boolean).join(", ");
}

function joined(before: string, more: string): string {
  return before ? `${before}\n\n${more}` : more;
}

/** Pi wraps what a tool printed in a list of content blocks. Any other structure is shown as JSON. */
export function resultText(result: Json | undefined): string {
  if (result === undefined || typeof result === "string") return result ?? "";
  const blocks = member(result, "content");
  if (!Array.isArray(blocks)) return JSON.stringify(result);
  return blocks.map((block) => {
    const text = member(block, "text");
    if (typeof text === "string") return text;
    return member(block, "type") === "image" ? "[image]" : JSON.stringify(block);
  }).join("\n");
}

function member(value: Json, key: string): Json | undefined {
  return isFields(value) ? value[key] : undefined;
}

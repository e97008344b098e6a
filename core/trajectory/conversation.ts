import type { Json, TrajectoryEvent } from "../plugin.ts";

export interface ToolUse {
  call_id: string;
  tool_name: string;
  arguments: { [key: string]: Json };
  started_at?: string;
  /** Absent when the solver stopped before the tool did. */
  outcome?: { failed: boolean; text: string; ended_at?: string };
}

export interface AgentTurn {
  source: "agent";
  timestamp?: string;
  call?: Extract<TrajectoryEvent, { kind: "model_call" }>;
  reasoning: string;
  text: string;
  final: boolean;
  tools: ToolUse[];
}

export type Turn = AgentTurn | { source: "user" | "error"; timestamp?: string; text: string };

/** Groups events into turns, with each result beside its call. Only one turn is held at a time. */
export async function* turnsOf(
  events: Iterable<TrajectoryEvent> | AsyncIterable<TrajectoryEvent>,
): AsyncGenerator<Turn> {
  let turn: AgentTurn | undefined;
  for await (const event of events) {
    const { timestamp } = event;
    if (event.kind === "termination") continue;
    if (turn && endsTurn(turn, event)) {
      yield turn;
      turn = undefined;
    }
    if (event.kind === "user_message" || event.kind === "error") {
      yield { source: event.kind === "error" ? "error" : "user", timestamp, text: event.content };
    } else {
      turn ??= { source: "agent", timestamp, reasoning: "", text: "", final: false, tools: [] };
      addTo(turn, event);
    }
  }
  if (turn) yield turn;
}

function endsTurn(turn: AgentTurn, { kind }: TrajectoryEvent): boolean {
  if (kind === "model_call" || kind === "user_message" || kind === "error") return true;
  if (kind === "tool_result" || kind === "tool_error") return false;
  // One reply's tools may run one after another. Where no model call marks the replies, results do.
  if (kind === "tool_call" && turn.call) return false;
  return turn.tools.length > 0 && turn.tools.every((tool) => tool.outcome);
}

function addTo(turn: AgentTurn, event: TrajectoryEvent): void {
  switch (event.kind) {
    case "model_call":
      turn.call = event;
      return;
    case "assistant_reasoning":
      turn.reasoning = joined(turn.reasoning, event.content);
      return;
    case "assistant_message":
    case "final_output":
      turn.text = joined(turn.text, event.content);
      turn.final ||= event.kind === "final_output";
      return;
    case "tool_call": {
      const { call_id, tool_name, timestamp } = event;
      turn.tools.push({ call_id, tool_name, arguments: event.arguments, started_at: timestamp });
      return;
    }
    case "tool_result":
    case "tool_error": {
      const { call_id, tool_name, timestamp } = event;
      const outcome = {
        failed: event.kind === "tool_error",
        text: resultText(event.result),
        ended_at: timestamp,
      };
      const tool = turn.tools.findLast((tool) => tool.call_id === call_id && !tool.outcome);
      if (tool) tool.outcome = outcome;
      else turn.tools.push({ call_id, tool_name, arguments: {}, outcome });
    }
  }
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
  return value && typeof value === "object" && !Array.isArray(value) ? value[key] : undefined;
}

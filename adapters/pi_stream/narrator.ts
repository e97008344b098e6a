import { type Fields, isFields } from "../../core/json.ts";
import type { Json, TrajectoryEvent, Usage } from "../../core/plugin.ts";
import { hasFailed, type Message, type Reply, textOf, type ToolCall } from "./messages.ts";

/** Turns Pi's checked records into canonical events. */
export class Narrator {
  readonly #emit: (event: TrajectoryEvent) => void;
  /** Pi's clock is the wall's, and may step back; events' times never do. */
  #time = 0;
  /** Text that is the final output unless the stream goes on or breaks. */
  #held?: { content: string; stop_reason: string; timestamp: string };
  readonly #usedIds = new Set<string>();
  #turnIds: string[] = [];

  constructor(emit: (event: TrajectoryEvent) => void) {
    this.#emit = emit;
  }

  prompt(message: Message): void {
    this.#release("assistant_message");
    this.#emit({ kind: "user_message", content: textOf(message), timestamp: this.#at(message.timestamp) });
  }

  reply(reply: Reply, usage: Usage | undefined): void {
    this.#release("assistant_message");
    const { stopReason: stop_reason, model, durationMs } = reply;
    const timestamp = this.#at(reply.timestamp);
    this.#emit({
      kind: "model_call",
      stop_reason,
      timestamp,
      ...typeof model === "string" && { model },
      ...usage && { usage },
      ...typeof durationMs === "number" && { duration_ms: durationMs },
    });
    for (const block of reply.content) {
      if (block.type !== "thinking") continue;
      this.#emit({ kind: "assistant_reasoning", content: block.thinking, stop_reason, timestamp });
    }
    const content = textOf(reply);
    if (content) this.#held = { content, stop_reason, timestamp };
    if (hasFailed(reply)) this.error(reply.errorMessage || stop_reason);
  }

  call(place: number, call: ToolCall): void {
    this.#release("assistant_message");
    // Providers repeat ids across turns, or send none.
    let id = call.id;
    for (let n = this.#usedIds.size + 1; !id || this.#usedIds.has(id); n++) id = `${call.id || "call"}#${n}`;
    this.#usedIds.add(this.#turnIds[place] = id);
    const given = isFields(call.arguments)
      ? call.arguments as Record<string, Json>
      : { value: call.arguments };
    this.#emit({ kind: "tool_call", call_id: id, tool_name: call.name, arguments: given });
  }

  outcome(place: number, { toolName, isError, result }: Fields): void {
    this.#emit({
      kind: isError ? "tool_error" : "tool_result",
      call_id: this.#turnIds[place],
      tool_name: toolName as string,
      result: result as Json,
    });
  }

  error(content: string): void {
    this.#release("assistant_message");
    this.#emit({ kind: "error", content });
  }

  /** `reason` says why the stream is not complete. */
  end(reason: string | null): void {
    this.#release(reason === null ? "final_output" : "assistant_message");
    this.#emit({ kind: "termination", content: reason ?? "completed" });
  }

  #release(kind: "assistant_message" | "final_output"): void {
    if (this.#held) this.#emit({ kind, ...this.#held });
    this.#held = undefined;
  }

  #at(time: number): string {
    this.#time = Math.max(this.#time, time);
    return new Date(this.#time).toISOString();
  }
}

/** From a solver's trajectory to the events of an evidence object. */
import { isFields, sha256, sortedJson } from "../../../core/json.ts";
import type { Json, TrajectoryEvent } from "../../../core/plugin.ts";
import { boundedPayload, boundedText, type Cleaner, TRUNCATED } from "./bounds.ts";
import { LIMITS } from "./consumer.ts";
import type { EvidenceEvent } from "./schema.ts";
import { evidenceTime } from "./time.ts";

const MAX_DEPTH = 48;
/** Any other is a provider's own word, and would give the provider away. */
const STOP_REASONS = ["stop", "toolUse", "length", "error", "aborted"];

type Fields = Omit<EvidenceEvent, "id" | "sequence">;

/** `fields` are those before redaction. */
export function eventId(runId: string, sequence: number, fields: Fields): string {
  const { kind, call_id, tool_name, content, timestamp = null } = fields;
  const covered = kind === "tool_call"
    ? { call_id, tool_name, arguments: fields.arguments }
    : kind === "tool_result" || kind === "tool_error"
    ? { call_id, tool_name, result: fields.result ?? null }
    : kind === "termination"
    ? { content }
    : { content, timestamp, stop_reason: fields.stop_reason };
  return `evt-${sha256(`${runId}:${sequence}:${sortedJson({ kind, ...covered })}`).slice(0, 32)}`;
}

/** Redacts and bounds one event's text. Its id, place and links stay. */
export function cleanEvent(
  event: EvidenceEvent,
  cleaner: Cleaner,
  limit: number = LIMITS.text,
): EvidenceEvent {
  const { kind, content, tool_name, arguments: given, result } = event;
  if (kind === "termination") return event;
  const contentLimit = kind === "final_output" ? LIMITS.text : limit;
  const answer = boundedPayload(result ?? null, limit, cleaner);
  return {
    ...event,
    content: typeof content === "string"
      ? boundedText(content, contentLimit, cleaner).text || " "
      : undefined,
    tool_name: tool_name ? boundedText(tool_name, LIMITS.name, cleaner).text || "tool" : undefined,
    arguments: given ? boundedPayload(given, limit, cleaner) as typeof given : undefined,
    // The consumer takes an error with empty text, but then cannot show the run.
    result: answer === null || (answer === "" && kind === "tool_error") ? undefined : answer,
  };
}

/**
 * Takes a trajectory event by event, and keeps only what was cleaned. Whatever a solver emitted, the result is
 * linked and in order; `flaws` says what had to be made so.
 */
export class EventLog {
  readonly events: EvidenceEvent[] = [];
  readonly flaws = new Set<string>();
  /** By the solver's id, which is replaced because providers spell theirs in their own ways. */
  #open = new Map<string, { call_id: string; tool_name: string }>();
  #calls = 0;
  #latest = "";
  #final: Fields | undefined;

  constructor(readonly runId: string, readonly clean: (event: EvidenceEvent) => EvidenceEvent) {}

  /** Past this point the consumer refuses the run, so reading on is of no use. */
  get full(): boolean {
    return this.events.length > LIMITS.events;
  }

  /** Known once the log has ended. */
  get finalOutput(): string | undefined {
    return this.events.findLast(({ kind }) => kind === "final_output")?.content ?? undefined;
  }

  add(event: TrajectoryEvent): void {
    switch (event.kind) {
      case "tool_call": {
        this.#leaveFinal();
        this.#abandon(event.call_id);
        const call = { call_id: `call-${++this.#calls}`, tool_name: event.tool_name || "tool" };
        this.#open.set(event.call_id, call);
        const given = shallow(event.arguments ?? {});
        return this.#push({
          kind: event.kind,
          ...call,
          arguments: isFields(given) ? given : { value: given },
        });
      }
      case "tool_result":
      case "tool_error": {
        const call = this.#open.get(event.call_id);
        if (!call) return void this.flaws.add("a tool result answers no call");
        this.#open.delete(event.call_id);
        return this.#push({ kind: event.kind, ...call, result: shallow(event.result ?? null) });
      }
      case "user_message":
      case "assistant_reasoning":
      case "assistant_message":
      case "final_output": {
        if (!event.content) return;
        this.#leaveFinal();
        const { kind, content } = event;
        const said = kind === "user_message"
          ? undefined
          : kind === "final_output"
          ? "stop"
          : event.stop_reason;
        const stop_reason = STOP_REASONS.find((reason) => reason === said);
        const fields = { kind, content, stop_reason, timestamp: this.#time(event.timestamp) };
        if (kind === "final_output") this.#final = fields;
        else this.#push(fields);
      }
    }
  }

  end(reason: string): void {
    for (const id of [...this.#open.keys()]) this.#abandon(id);
    if (this.#final) this.#push(this.#final);
    this.#push({ kind: "termination", content: reason });
  }

  #push(fields: Fields): void {
    const sequence = this.events.length;
    this.events.push(this.clean({ id: eventId(this.runId, sequence, fields), sequence, ...fields }));
  }

  /** An output that the solver went on from was not final. */
  #leaveFinal(): void {
    if (this.#final) this.#push({ ...this.#final, kind: "assistant_message" });
    this.#final = undefined;
  }

  #abandon(id: string): void {
    if (!this.#open.has(id)) return;
    this.flaws.add("a tool call has no result");
    this.add({ kind: "tool_error", call_id: id, tool_name: "", result: "[no result was recorded]" });
  }

  /** A time that cannot be read, or that goes backwards, is left out. */
  #time(given: string | undefined): string | undefined {
    const time = Number.isNaN(Date.parse(given ?? "")) ? "" : evidenceTime(given!);
    if (!/^\d{4}-/.test(time) || time < this.#latest) return undefined;
    return this.#latest = time;
  }
}

function shallow(value: Json, depth = 0): Json {
  if (value === null || typeof value !== "object") return value;
  if (depth >= MAX_DEPTH) return TRUNCATED;
  if (Array.isArray(value)) return value.map((member) => shallow(member, depth + 1));
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, shallow(member, depth + 1)]));
}

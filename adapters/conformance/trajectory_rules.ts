import type { TrajectoryEvent } from "../../core/plugin.ts";

const REPLY = { content: "string", stop_reason: "string" };
const TOOL = { call_id: "string", tool_name: "string" };
const FIELDS: Record<TrajectoryEvent["kind"], Record<string, string>> = {
  user_message: { content: "string" },
  model_call: { stop_reason: "string" },
  assistant_reasoning: REPLY,
  assistant_message: REPLY,
  final_output: REPLY,
  tool_call: { ...TOOL, arguments: "object" },
  tool_result: TOOL,
  tool_error: TOOL,
  error: { content: "string" },
  termination: { content: "string" },
};

const typeAt = (event: object, key: string): string => typeof Reflect.get(event, key);

/** The first rule of the plugin API that the events break. Only a `complete` trajectory needs an ending. */
export function trajectoryProblem(events: TrajectoryEvent[], complete: boolean): string | undefined {
  const called = new Set<string>();
  const unanswered = new Set<string>();
  for (const [index, event] of events.entries()) {
    const at = `event ${index + 1} (${event.kind})`;
    if (!Object.hasOwn(FIELDS, event.kind)) return `${at} is of no known kind`;
    const wrong = Object.entries(FIELDS[event.kind]).find(([key, type]) => typeAt(event, key) !== type);
    if (wrong) return `${at} needs ${wrong[0]}, of type ${wrong[1]}`;
    if (event.timestamp !== undefined && !/^\d{4}-\d\d-\d\dT[\d:.]+(Z|\+00:00)$/.test(event.timestamp)) {
      return `${at} has a timestamp that is not ISO 8601 in UTC`;
    }
    if (event.kind === "termination" && index < events.length - 1) return `${at} is not the last`;
    if (event.kind === "tool_call") {
      if (called.has(event.call_id)) return `${at} uses the id "${event.call_id}" again`;
      called.add(event.call_id);
      unanswered.add(event.call_id);
    } else if ("call_id" in event && !unanswered.delete(event.call_id)) return `${at} answers no open call`;
  }
  if (!complete) return undefined;
  if (unanswered.size) return `the call "${[...unanswered][0]}" has no result`;
  const ends = events.length > 1 &&
    events.findIndex(({ kind }) => kind === "final_output") === events.length - 2;
  if (ends && events.at(-1)!.kind === "termination") return undefined;
  return "a complete trajectory must end with its only final_output, then termination";
}

/** OpenAI's Chat Completions, with the variations of the many servers that copy it. */
import type { Fields } from "../../../core/json.ts";
import type { CallItem, Item } from "../../../core/trajectory/exchange.ts";
import {
  callOf,
  count,
  type Dialect,
  type Draft,
  fields,
  objects,
  string,
  textOf,
  textsOf,
  toolNames,
  usageWithin,
} from "./dialect.ts";

const STOPS = new Map<unknown, Draft["stop"]>([["length", "length"], ["content_filter", "error"], [
  "error",
  "error",
]]);

const isInstruction = ({ role }: Fields) => role === "system" || role === "developer";

/** Leading system and developer messages are the system prompt. Later ones are part of the conversation. */
export function splitSystem(messages: Fields[]): [system: string[], rest: Fields[]] {
  const start = messages.findIndex((message) => !isInstruction(message));
  const lead = start < 0 ? [] : messages.slice(0, start);
  return [lead.flatMap(({ content }) => textsOf(content)), messages.slice(lead.length)];
}

/** `function_call` is the older spelling of one call. */
function toolCallsOf({ tool_calls, function_call }: Fields): Fields[] {
  return function_call ? [{ function: function_call }] : objects(tool_calls);
}

function callIn(call: Fields): CallItem {
  const { name, arguments: given, input } = fields(call.function ?? call.custom);
  return callOf(call.id, name, given ?? input);
}

function itemsOf(message: Fields): Item[] {
  const { role, content } = message;
  if (role === "tool" || role === "function") {
    return [{ kind: "result", id: string(message.tool_call_id), text: textOf(content) }];
  }
  if (role !== "assistant") return textsOf(content).map((text) => ({ kind: "text", text }));
  const said = textsOf(content).map((text) => ({ kind: "said" as const, text }));
  return [...said, ...toolCallsOf(message).map(callIn)];
}

function hearCall(call: Fields, place: number, draft: Draft): void {
  const { id, name, arguments: given } = callIn(call);
  const key = `call ${call.index ?? place}`;
  // Gemini gives every call of a stream the same index.
  const earlier = draft.parts.get(key);
  if (id && name && earlier?.id && earlier.id !== id) {
    draft.parts.set(draft.parts.size, earlier);
    draft.parts.delete(key);
  }
  const part = draft.part(key, "call");
  part.id ||= id;
  part.name ||= name;
  if (typeof given === "string") part.text += given;
  else part.value ??= given;
}

export const chat: Dialect = {
  prompt(body) {
    const [system, rest] = splitSystem(objects(body.messages));
    return {
      system: system.join("\n"),
      items: rest.flatMap(itemsOf),
      tools: toolNames(body.tools ?? body.functions),
    };
  },

  hear(data, draft) {
    draft.count(data.usage ?? fields(data.x_groq).usage);
    const choice = objects(data.choices).find(({ index }) => !index);
    if (!choice) return;
    const message = fields(choice.delta ?? choice.message);
    draft.part("reasoning", "reasoning").text += string(message.reasoning_content ?? message.reasoning);
    draft.part("text", "text").text += textsOf(message.content).join("") + string(message.refusal);
    toolCallsOf(message).forEach((call, place) => hearCall(call, place, draft));
    if (choice.finish_reason) draft.stop = STOPS.get(choice.finish_reason) ?? "stop";
    if (choice.error) draft.error = choice.error;
  },

  usage(reported, provider) {
    const input = count(reported.prompt_tokens ?? reported.input_tokens);
    let output = count(reported.completion_tokens ?? reported.output_tokens);
    // Both leave reasoning out of the completion's count. Gemini shows it only in the total.
    if (provider === "xai") output += count(fields(reported.completion_tokens_details).reasoning_tokens);
    if (provider === "gemini") output = Math.max(output, count(reported.total_tokens) - input);
    const { cached_tokens, cache_write_tokens } = fields(reported.prompt_tokens_details);
    return usageWithin(input, output, count(cached_tokens), count(cache_write_tokens));
  },
};

/** OpenAI's Responses. */
import { type Fields, isFields } from "../../../core/json.ts";
import type { CallItem, Item } from "../../../core/trajectory/exchange.ts";
import { splitSystem } from "./chat.ts";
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

const LAST_EVENT = /^response\.(completed|incomplete|failed)$/;

/** Built-in tools, such as `local_shell_call`, have no name, and each has its own word for its arguments. */
function callIn(item: Fields): CallItem {
  const given = typeof item.input === "string"
    ? { input: item.input }
    : item.arguments ?? item.action ?? item.actions ?? item.operation;
  return callOf(item.call_id ?? item.id, item.name ?? string(item.type).replace(/_call$/, ""), given);
}

function itemsOf(item: Fields): Item | Item[] {
  const type = string(item.type);
  if (type.endsWith("_output")) {
    const text = item.tools ? toolNames(item.tools).join("\n") : textOf(item.output);
    return { kind: "result", id: string(item.call_id ?? item.id), text, failed: item.status === "failed" };
  }
  if (type.endsWith("_call")) return callIn(item);
  if (type === "item_reference" || type === "compaction") return { kind: "reference", id: string(item.id) };
  if (type === "reasoning") return [];
  const kind = item.role === "assistant" ? "said" : "text";
  return textsOf(item.content).map((text) => ({ kind, text }));
}

/** A finished item replaces the pieces that led up to it. */
function hearItem(item: Fields, index: unknown, draft: Draft): void {
  const type = string(item.type);
  draft.identify(item.id);
  if (type.endsWith("_call")) {
    const { id, name, arguments: value } = callIn(item);
    draft.parts.set(index, { kind: "call", text: "", id, name, value });
  } else if (type === "reasoning") {
    draft.parts.set(index, { kind: "reasoning", text: textOf(item.summary) || textOf(item.content) });
  } else if (item.role !== "user" && item.content) {
    draft.parts.set(index, { kind: "text", text: textsOf(item.content).join("") });
  }
}

export const responses: Dialect = {
  prompt(body) {
    const input = typeof body.input === "string" ? [{ content: body.input }] : objects(body.input);
    const [system, rest] = splitSystem(input);
    const id = string(body.previous_response_id);
    return {
      system: [...textsOf(body.instructions), ...system].join("\n"),
      items: [...id ? [{ kind: "reference" as const, id }] : [], ...rest.flatMap(itemsOf)],
      tools: toolNames(
        [body.tools, ...input.map(({ type, tools }) => type === "additional_tools" && tools)].flat(),
      ),
      compaction: input.some(({ type }) => type === "compaction_trigger"),
    };
  },

  hear(data, draft) {
    const { type, output_index: index = 0 } = data;
    if (type === "response.output_text.delta") draft.part(index, "text").text += string(data.delta);
    else if (type === "response.output_item.done") hearItem(fields(data.item), index, draft);
    else if (/^response\.reasoning\w*\.delta$/.test(string(type))) {
      draft.part(index, "reasoning").text += string(data.delta);
    }
    const last = LAST_EVENT.test(string(type));
    if (!last && !Array.isArray(data.output)) return draft.count(fields(data.response).usage);
    const response = isFields(data.response) ? data.response : data;
    // The list is empty where the items have been streamed and are not stored.
    if (objects(response.output).length) draft.parts.clear();
    objects(response.output).forEach((item, at) => hearItem(item, at, draft));
    draft.identify(response.id);
    draft.count(response.usage);
    const cut = fields(response.incomplete_details).reason;
    draft.stop = !cut ? "stop" : cut === "max_output_tokens" ? "length" : "error";
    if (response.error || type === "response.failed") draft.error = response.error ?? "the response failed";
    draft.over = true;
  },

  usage(reported) {
    const { cached_tokens, cache_write_tokens } = fields(reported.input_tokens_details);
    const { input_tokens, output_tokens } = reported;
    return usageWithin(
      count(input_tokens),
      count(output_tokens),
      count(cached_tokens),
      count(cache_write_tokens),
    );
  },
};

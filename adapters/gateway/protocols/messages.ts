/** Anthropic's Messages. */
import type { Fields } from "../../../core/json.ts";
import { addUsage } from "../../../core/trajectory/usage.ts";
import type { Item } from "../../../core/trajectory/exchange.ts";
import {
  callOf,
  count,
  type Dialect,
  type Draft,
  fields,
  objects,
  string,
  textOf,
  toolNames,
} from "./dialect.ts";

const STOPS = new Map<unknown, Draft["stop"]>([
  ["max_tokens", "length"],
  ["model_context_window_exceeded", "length"],
  ["refusal", "error"],
]);

function itemsOf({ role, content }: Fields): Item[] {
  const blocks = typeof content === "string" ? [{ type: "text", text: content }] : objects(content);
  return blocks.flatMap((block: Fields): Item | Item[] => {
    if (block.type === "tool_use") return callOf(block.id, block.name, block.input);
    if (block.type === "tool_result") {
      const failed = block.is_error === true;
      return { kind: "result", id: string(block.tool_use_id), text: textOf(block.content), failed };
    }
    if (role !== "assistant") return { kind: "text", text: textOf(block) };
    const text = string(block.text ?? block.content);
    return text ? { kind: "said", text } : [];
  });
}

/** Takes a whole block, the start of one, or a piece. */
function hearBlock(block: Fields, index: unknown, draft: Draft): void {
  const type = string(block.type);
  if (type === "tool_use") {
    const { id, name, input } = block;
    Object.assign(draft.part(index, "call"), { id, name, value: input });
  } else if (type === "input_json_delta") draft.part(index, "call").text += string(block.partial_json);
  else if (type.startsWith("thinking")) draft.part(index, "reasoning").text += string(block.thinking);
  else if (/^(text|compaction)/.test(type)) {
    draft.part(index, "text").text += string(block.text ?? block.content);
  }
}

const usageOf = (counts: Fields) => ({
  input_tokens: count(counts.input_tokens),
  output_tokens: count(counts.output_tokens),
  cache_read_tokens: count(counts.cache_read_input_tokens),
  cache_write_tokens: count(counts.cache_creation_input_tokens),
});

export const messages: Dialect = {
  prompt(body) {
    const id = string(fields(body.thread).previous_message_id);
    return {
      system: textOf(body.system),
      items: [...id ? [{ kind: "reference" as const, id }] : [], ...objects(body.messages).flatMap(itemsOf)],
      tools: toolNames(body.tools),
      compaction: Boolean(body.compaction),
    };
  },

  hear(data, draft) {
    const message = data.message ? fields(data.message) : data;
    draft.identify(message.id);
    draft.count(message.usage);
    objects(message.content).forEach((block, index) => hearBlock(block, index, draft));
    hearBlock(fields(data.content_block ?? data.delta), data.index, draft);
    const reason = message.stop_reason ?? fields(data.delta).stop_reason;
    if (reason) draft.stop = STOPS.get(reason) ?? "stop";
    draft.over ||= data.type === "message_stop";
  },

  // The top-level counts include the `message` iterations, but not the summaries that the server made.
  usage: (reported) =>
    objects(reported.iterations).filter(({ type }) => type === "compaction").map(usageOf)
      .reduce(addUsage, usageOf(reported)),
};

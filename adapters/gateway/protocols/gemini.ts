/** Google's `generateContent`. Requests may spell any member in snake case. */
import type { Fields } from "../../../core/json.ts";
import type { Item } from "../../../core/trajectory/exchange.ts";
import {
  callOf,
  count,
  type Dialect,
  fields,
  objects,
  string,
  textOf,
  toolNames,
  usageWithin,
} from "./dialect.ts";

function resultOf({ id, name, response }: Fields): Item {
  const { output, error, content, result } = fields(response);
  const plain = [error, output, content, result].find((value) => typeof value === "string");
  // The AI SDK repeats the tool's name beside its output.
  const alone = Object.keys(fields(response)).filter((key) => key !== "name").length === 1;
  const text = plain !== undefined && alone ? plain : JSON.stringify(response ?? null);
  return { kind: "result", id: string(id), name: string(name), text, failed: Boolean(error) };
}

function itemsOf({ role, parts }: Fields): Item[] {
  return objects(parts).flatMap((part): Item | Item[] => {
    const call = part.functionCall ?? part.function_call;
    const result = part.functionResponse ?? part.function_response;
    if (call) return callOf(fields(call).id, fields(call).name, fields(call).args);
    if (result) return resultOf(fields(result));
    if (role === "model") return part.text && !part.thought ? { kind: "said", text: string(part.text) } : [];
    return { kind: "text", text: part.inlineData ?? part.inline_data ? "[file]" : textOf(part) };
  });
}

export const gemini: Dialect = {
  prompt(body) {
    const system = body.systemInstruction ?? body.system_instruction;
    const declared = objects(body.tools).flatMap((tool) =>
      tool.functionDeclarations ?? tool.function_declarations
    );
    return {
      system: textOf(fields(system).parts ?? system),
      items: objects(body.contents).flatMap(itemsOf),
      tools: toolNames(declared),
    };
  },

  hear(data, draft) {
    draft.count(data.usageMetadata);
    if (fields(data.promptFeedback).blockReason) draft.stop = "error";
    const { content, finishReason } = objects(data.candidates).find(({ index }) => !index) ?? {};
    for (const part of objects(fields(content).parts)) {
      if (part.functionCall) {
        const { id, name, args } = fields(part.functionCall);
        Object.assign(draft.part(draft.parts.size, "call"), { id, name, value: args });
      } else {
        const kind = part.thought ? "reasoning" : "text";
        draft.part(kind, kind).text += string(part.text);
      }
    }
    if (!finishReason) return;
    draft.stop = finishReason === "STOP" ? "stop" : finishReason === "MAX_TOKENS" ? "length" : "error";
  },

  usage: (reported) =>
    usageWithin(
      count(reported.promptTokenCount) + count(reported.toolUsePromptTokenCount),
      count(reported.candidatesTokenCount) + count(reported.thoughtsTokenCount),
      count(reported.cachedContentTokenCount),
      0,
    ),
};

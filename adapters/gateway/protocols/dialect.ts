/** What the four protocols have in common. Nothing here trusts a body to have the shape that it should. */
import { type Fields, isFields } from "../../../core/json.ts";
import type { Usage } from "../../../core/plugin.ts";
import type { CallItem, Prompt, Reply, StopReason } from "../../../core/trajectory/exchange.ts";

export interface Dialect {
  /** Reads a request. */
  prompt(body: Fields): Prompt;
  /** Takes a whole reply, or one event of a stream. */
  hear(data: Fields, draft: Draft): void;
  /** Turns the provider's counts into proctor's. */
  usage(reported: Fields, provider: string): Usage;
}

interface Part {
  kind: "text" | "reasoning" | "call";
  text: string;
  id?: string;
  name?: string;
  /** A call's arguments, where they come as a value and not as `text`. */
  value?: unknown;
}

/** A reply as it comes together. */
export class Draft {
  readonly ids = new Set<string>();
  /** The provider's counts. */
  readonly reported: Fields = {};
  /** Set once the provider has said why the reply ends. */
  stop?: Exclude<StopReason, "toolUse" | "aborted">;
  /** The stream has its last event. */
  over = false;
  /** An error that came inside a reply with status 200. */
  error?: unknown;
  readonly parts = new Map<unknown, Part>();

  part(key: unknown, kind: Part["kind"]): Part {
    if (!this.parts.has(key)) this.parts.set(key, { kind, text: "" });
    return this.parts.get(key)!;
  }

  /** Later counts are totals so far, and may leave out those that did not change. */
  count(counts: unknown): void {
    for (const [name, value] of Object.entries(fields(counts))) {
      if (value || this.reported[name] === undefined) this.reported[name] = value;
    }
  }

  identify(id: unknown): void {
    if (typeof id === "string" && id) this.ids.add(id);
  }

  reply(stop?: StopReason): Reply {
    const parts = [...this.parts.values()];
    const texts = (kind: Part["kind"]) => parts.flatMap((part) => part.kind === kind && part.text || []);
    const calls = parts.filter(({ kind }) => kind === "call").map(({ id, name, text, value }) =>
      callOf(id, name, text || value)
    );
    const said = this.stop ?? "stop";
    return {
      ids: [...this.ids],
      reasoning: texts("reasoning").join("\n\n"),
      texts: texts("text"),
      calls,
      stop: stop ?? (said === "stop" && calls.length ? "toolUse" : said),
    };
  }
}

export const fields = (value: unknown): Fields => isFields(value) ? value : {};
/** Google's servers take a lone object for a list of one. */
export const objects = (value: unknown): Fields[] => [value].flat().filter(isFields);
export const string = (value: unknown): string => typeof value === "string" ? value : "";
export const count = (value: unknown): number =>
  Number.isSafeInteger(value) ? Math.max(0, value as number) : 0;

export function callOf(id: unknown, name: unknown, given: unknown): CallItem {
  return { kind: "call", id: string(id) || undefined, name: string(name), arguments: given };
}

/** A text, or a list of blocks. Pictures and files are named, and their bytes are left out. */
export function textsOf(content: unknown): string[] {
  return [content ?? []].flat().map((block) => {
    if (!isFields(block)) return string(block);
    const text = block.text ?? block.refusal ?? block.encrypted_content;
    if (typeof text === "string") return text;
    const medium = /image|audio|video|file|document|screenshot/.exec(string(block.type));
    return medium ? `[${medium[0]}]` : JSON.stringify({ ...block, cache_control: undefined });
  }).filter(Boolean);
}

export const textOf = (content: unknown): string => textsOf(content).join("\n");

export function toolNames(tools: unknown): string[] {
  return objects(tools).map((tool) => string(tool.name ?? fields(tool.function).name ?? tool.type));
}

/** For a protocol that counts cached tokens as part of the input. */
export function usageWithin(input: number, output: number, read: number, written: number): Usage {
  const cache_read_tokens = Math.min(input, read);
  const cache_write_tokens = Math.min(input - cache_read_tokens, written);
  const input_tokens = input - cache_read_tokens - cache_write_tokens;
  return { input_tokens, output_tokens: output, cache_read_tokens, cache_write_tokens };
}

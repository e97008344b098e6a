import type { Usage } from "../../core/plugin.ts";
import { type Fields, isFields } from "../../core/trajectory/breach.ts";
import { totalTokens } from "../../core/trajectory/usage.ts";
import type { Route } from "./policy.ts";

/** Reads one reply's token counts and failure, from its JSON body or from each of its events. */
export class Meter {
  /** An error that came inside a reply with status 200. */
  error?: string;
  readonly #route: Route;
  readonly #reported: Fields = {};

  constructor(route: Route) {
    this.#route = route;
  }

  read(data: unknown): void {
    if (!isFields(data)) return;
    for (const holder of [data, data.message, data.response]) {
      if (!isFields(holder)) continue;
      if (holder.error || holder.type === "error") this.error = errorText(holder);
      if (!isFields(holder.usage)) continue;
      // Later counts are totals so far, and may leave out those that did not change.
      for (const [name, value] of Object.entries(holder.usage)) if (value) this.#reported[name] = value;
    }
  }

  usage(): Usage | undefined {
    const reported = this.#reported;
    const input = count(reported.prompt_tokens ?? reported.input_tokens);
    const usage: Usage = {
      input_tokens: input,
      output_tokens: count(reported.completion_tokens ?? reported.output_tokens),
      cache_read_tokens: count(reported.cache_read_input_tokens),
      cache_write_tokens: count(reported.cache_creation_input_tokens),
    };
    if (this.#route !== "/messages") {
      // OpenAI counts cached tokens as part of the input.
      const given = reported.prompt_tokens_details ?? reported.input_tokens_details;
      const details = isFields(given) ? given : {};
      usage.cache_read_tokens = Math.min(input, count(details.cached_tokens));
      usage.cache_write_tokens = Math.min(input - usage.cache_read_tokens, count(details.cache_write_tokens));
      usage.input_tokens -= usage.cache_read_tokens + usage.cache_write_tokens;
    }
    if (typeof reported.cost === "number" && reported.cost > 0) usage.cost_usd = reported.cost;
    return totalTokens(usage) ? usage : undefined;
  }
}

function count(value: unknown): number {
  return Number.isSafeInteger(value) ? Math.max(0, value as number) : 0;
}

/** The provider's own words, as one short line. */
export function errorText(body: unknown): string {
  const error = isFields(body) ? body.error ?? body : body;
  const message = isFields(error) ? error.message ?? error : error;
  const text = typeof message === "string" ? message : JSON.stringify(message);
  return text.replaceAll(/\s+/g, " ").trim().slice(0, 300);
}

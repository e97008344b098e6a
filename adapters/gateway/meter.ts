import { isFields } from "../../core/json.ts";
import type { Protocol, Usage } from "../../core/plugin.ts";
import { totalTokens } from "../../core/trajectory/usage.ts";
import { count, Draft, fields, string } from "./protocols/dialect.ts";
import { DIALECTS } from "./protocols/mod.ts";

/** xAI reports its cost in these. */
const TICKS_PER_USD = 1e10;

/** What a request is charged for. */
export interface Bill {
  usage: Usage;
  /** How many of the cache writes are kept for an hour, at a higher price. */
  hourWrites?: number;
  /** OpenAI's service tier, such as `flex`. */
  tier?: string;
}

/** Reads one reply, from its JSON body or from each of its events. */
export class Meter {
  readonly draft = new Draft();
  #tier = "";

  constructor(readonly protocol: Protocol, readonly provider: string) {}

  read(data: unknown): void {
    if (!isFields(data)) return;
    if (data.error || data.type === "error") this.draft.error = data.error ?? data;
    this.#tier = string(data.service_tier ?? fields(data.response).service_tier) || this.#tier;
    DIALECTS[this.protocol].hear(data, this.draft);
  }

  /** Whether a stream has all that its protocol calls for. Chat and Gemini have no last event of their own. */
  get whole(): boolean {
    return this.protocol === "messages" ? this.draft.over : this.draft.stop !== undefined;
  }

  bill(): Bill | undefined {
    const { reported } = this.draft;
    const usage = DIALECTS[this.protocol].usage(reported, this.provider);
    const { cost, cost_in_usd_ticks: ticks, is_byok, cost_details, cache_creation } = reported;
    // With the user's own key, OpenRouter's cost is only its fee.
    const upstream = is_byok ? fields(cost_details).upstream_inference_cost : 0;
    if (isAmount(cost) && isAmount(upstream) && (cost > 0 || this.provider === "openrouter")) {
      usage.cost_usd = cost + upstream;
    } else if (count(ticks)) usage.cost_usd = count(ticks) / TICKS_PER_USD;
    if (!totalTokens(usage) && !usage.cost_usd) return undefined;
    const hourWrites = Math.min(
      usage.cache_write_tokens,
      count(fields(cache_creation).ephemeral_1h_input_tokens),
    );
    return { usage, hourWrites, tier: this.#tier || undefined };
  }
}

const isAmount = (value: unknown): value is number => Number.isFinite(value) && value as number >= 0;

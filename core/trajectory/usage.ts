import type { Usage } from "../plugin.ts";

/** All that the model read, cached or not. */
export function promptTokens(usage: Usage): number {
  return usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens;
}

export function totalTokens(usage: Usage): number {
  return promptTokens(usage) + usage.output_tokens;
}

export function addUsage(sum: Usage | null, usage: Usage): Usage {
  if (!sum) return usage;
  const added: Usage = {
    input_tokens: sum.input_tokens + usage.input_tokens,
    output_tokens: sum.output_tokens + usage.output_tokens,
    cache_read_tokens: sum.cache_read_tokens + usage.cache_read_tokens,
    cache_write_tokens: sum.cache_write_tokens + usage.cache_write_tokens,
  };
  const cost = (sum.cost_usd ?? 0) + (usage.cost_usd ?? 0);
  if (cost) added.cost_usd = cost;
  return added;
}

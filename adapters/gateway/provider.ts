import { Fault } from "../../core/fault.ts";
import type { Gateway, Host, Setting } from "../../core/plugin.ts";

export interface Provider {
  name: string;
  api: Gateway["api"];
  /** What a route such as `/messages` is appended to. It has no trailing slash. */
  baseUrl: string;
  /** Absent for a server of the user's own that needs none. */
  key?: string;
  keyVariable: string;
  urlVariable: string;
}

const BASE_URLS = new Map([
  ["anthropic", "https://api.anthropic.com"],
  ["openai", "https://api.openai.com/v1"],
  ["openrouter", "https://openrouter.ai/api/v1"],
  ["cerebras", "https://api.cerebras.ai/v1"],
  ["deepseek", "https://api.deepseek.com"],
  ["fireworks", "https://api.fireworks.ai/inference/v1"],
  ["groq", "https://api.groq.com/openai/v1"],
  ["together", "https://api.together.ai/v1"],
  ["xai", "https://api.x.ai/v1"],
]);

/**
 * Where a model is served, from `<PROVIDER>_BASE_URL` and `<PROVIDER>_API_KEY`. Any provider's name works once it
 * has a base URL. The key becomes a known secret.
 */
export function resolveProvider(
  { provider }: NonNullable<Setting["model"]>,
  host: Pick<Host, "env" | "secret">,
): Provider {
  const name = provider.toLowerCase();
  const prefix = name.toUpperCase().replaceAll(/[^A-Z0-9]/g, "_");
  const [urlVariable, keyVariable] = [`${prefix}_BASE_URL`, `${prefix}_API_KEY`];
  const ownUrl = host.env[urlVariable]?.trim();
  const key = host.env[keyVariable]?.trim() || undefined;
  if (key) host.secret(key);
  const given = ownUrl || BASE_URLS.get(name);
  if (!given) {
    throw new Fault(
      "unknown_provider",
      `unknown provider "${provider}"; set ${urlVariable} to its OpenAI-compatible address, or use one of ` +
        [...BASE_URLS.keys()].join(", "),
    );
  }
  const url = URL.parse(given);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
    throw new Fault(
      "usage",
      `${urlVariable} must be an http(s) address without credentials or a query; write it like http://localhost:8080/v1`,
    );
  }
  if (!key && (!ownUrl || url.origin === URL.parse(BASE_URLS.get(name) ?? "")?.origin)) {
    throw new Fault(
      "missing_key",
      `${keyVariable} is not set; export it, or set ${urlVariable} to a local server`,
    );
  }
  if (key && !/^[!-~]+$/.test(key)) {
    throw new Fault(
      "usage",
      `${keyVariable} holds a space or a character outside ASCII; set it to the key alone`,
    );
  }
  const api = name === "anthropic" ? "anthropic" : "openai";
  const base = url.href.replace(/\/+$/, "");
  // Anthropic's own clients leave `/v1` out of the base URL, and others put it in.
  const baseUrl = api === "anthropic" ? `${base.replace(/\/v1$/, "")}/v1` : base;
  return { name, api, baseUrl, key, keyVariable, urlVariable };
}

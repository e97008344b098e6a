import { Fault, messageOf } from "../../core/fault.ts";
import type { Provider } from "./provider.ts";

/** OpenAI says this with a 429, and Anthropic with a 400. */
const NO_CREDIT =
  /insufficient_quota|billing_hard_limit|credit balance is too low|specified API usage limits/i;
/** Anthropic's wording, then that of OpenAI, OpenRouter, vLLM and llama.cpp. */
const CONTEXT_FULL = /prompt is too long|(exceed|maximum).{0,40}context|context.{0,40}exceed/i;

/** What a provider's failed reply means for the attempt and the run. `body` is the whole reply. */
export function statusFault(provider: Provider, status: number, said: string, body: string): Fault {
  const { name, keyVariable, urlVariable } = provider;
  const detail = `HTTP ${status}${said && `: ${said}`}`;
  if (status === 402 || NO_CREDIT.test(body)) {
    const message = `${name} refused for lack of credit (${detail}); add credit and resume`;
    return new Fault("credit_refused", message, { stopsRun: true });
  }
  // OpenRouter also answers 403 to a prompt that its moderation flags.
  if (status === 401 || status === 403 && !/moderation|flagged/i.test(body)) {
    const message = `${name} refused the key (${detail}); correct ${keyVariable} and resume`;
    return new Fault("key_refused", message, { stopsRun: true });
  }
  if (status >= 300 && status < 400) {
    const problem = `${name} redirected the request (HTTP ${status}), which is never followed`;
    return new Fault("provider", `${problem}; set ${urlVariable} to the final address`);
  }
  if (status === 400 && CONTEXT_FULL.test(body)) {
    const problem = `the request does not fit the model's context (${detail})`;
    return new Fault("context_full", `${problem}; use a model or a server setting with a larger one`);
  }
  const retryable = status === 408 || status === 429 || status >= 500;
  const remedy = retryable ? "resume the run later" : `check the model's name and limits, and ${urlVariable}`;
  return new Fault("provider", `${name} failed the request (${detail}); ${remedy}`, { retryable });
}

export function connectionFault({ name, baseUrl, urlVariable }: Provider, error: unknown): Fault {
  const cause = messageOf((error as Error).cause ?? error).split("\n")[0];
  const message =
    `no whole reply came from ${name} at ${baseUrl} (${cause}); check the network and ${urlVariable}`;
  return new Fault("provider", message, { cause: error, retryable: true });
}

/** The gateway's own answer, in a shape that OpenAI's and Anthropic's clients both show. */
export function refusal(status: number, reason: string): Response {
  const error = { type: "gateway_refusal", message: `proctor's gateway: ${reason}` };
  return Response.json({ type: "error", error }, { status });
}

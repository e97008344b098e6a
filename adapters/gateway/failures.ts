/** What a provider's failure means for the attempt and the run. */
import { Fault, messageOf } from "../../core/fault.ts";
import { isFields } from "../../core/json.ts";
import { fields } from "./protocols/dialect.ts";
import type { Provider } from "./provider.ts";

const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join("|"), "i");

/** These come with a 400, a 403 or a 429. The lines are OpenAI's, Anthropic's, OpenRouter's and Google's. */
const NO_CREDIT = anyOf(
  /insufficient_quota|billing_hard_limit|credit_balance_exhausted|organization_usage_limit_exceeded|_spend_limit_exceeded/,
  /credit balance is too low|specified (workspace )?API usage limits|enforced_spend_limit_reached|billing_error/,
  /openrouter_(guardrail_budget|workspace_budget|key_limit)/,
  /prepayment credits are depleted|exceeded its (monthly )?spending cap/,
);
/** OpenRouter's 402 for credit that other requests hold for now. */
const CREDIT_HELD = /openrouter_in_flight_budget/;
/** OpenRouter's 403 for one prompt, from its moderation or a guardrail. */
const BLOCKED = /moderation|flagged|request blocked/i;
/** Google says this with a 400. */
const BAD_KEY = /API_KEY_INVALID|API key (not valid|expired)/;
/** The lines are Anthropic's, xAI's and Google's, then that of OpenAI, OpenRouter, vLLM and llama.cpp. */
const CONTEXT_FULL = anyOf(
  /prompt is too long/,
  /maximum prompt length is/,
  /input token count.{0,40}exceeds the maximum/,
  /(exceed|maximum).{0,40}context(?! deadline)|context(?! deadline).{0,40}exceed/,
);
/** The statuses that Anthropic's and OpenAI's errors have when they come before a stream and not within one. */
const STATUS_OF_TYPE = new Map<unknown, number>([
  ["invalid_request_error", 400],
  ["invalid_prompt", 400],
  ["authentication_error", 401],
  ["rate_limit_error", 429],
  ["rate_limit_exceeded", 429],
]);

export interface Failure {
  fault: Fault;
  /** For the client. SDKs try a 429 again and never a 402, whatever the cause. */
  status: number;
}

/** `error` is the reply's body: its JSON, or else its text. */
export function failureOf(provider: Provider, status: number, error: unknown): Failure {
  const { name, keyVariable, urlVariable } = provider;
  const said = errorText(error);
  const detail = `HTTP ${status}${said && `: ${said}`}`;
  const body = typeof error === "string" ? error : JSON.stringify(error);
  const held = CREDIT_HELD.test(body);
  if (!held && (status === 402 || NO_CREDIT.test(body))) {
    const message = `${name} refused for lack of credit (${detail}); add credit and resume`;
    return { status: 402, fault: new Fault("credit_refused", message, { stopsRun: true }) };
  }
  const blocked = status === 403 && BLOCKED.test(body);
  if (status === 401 || status === 403 && !blocked || status === 400 && BAD_KEY.test(body)) {
    const message = `${name} refused the key (${detail}); correct ${keyVariable} and resume`;
    return { status, fault: new Fault("key_refused", message, { stopsRun: true }) };
  }
  if (status >= 300 && status < 400) {
    const problem = `${name} redirected the request (HTTP ${status}), which is never followed`;
    return { status, fault: new Fault("provider", `${problem}; set ${urlVariable} to the final address`) };
  }
  if (status === 400 && CONTEXT_FULL.test(body)) {
    const problem = `the request does not fit the model's context (${detail})`;
    const fault = new Fault("context_full", `${problem}; use a model or a server setting with a larger one`);
    return { status, fault };
  }
  const retryable = held || status === 408 || status === 429 || status >= 500;
  const remedy = retryable
    ? "resume the run later"
    : blocked
    ? "check the provider's guardrails"
    : `check the model's name and limits, and ${urlVariable}`;
  const fault = new Fault("provider", `${name} failed the request (${detail}); ${remedy}`, { retryable });
  return { status: held ? 429 : status, fault };
}

/** For an error inside a reply with status 200. OpenRouter and Google put the real status in its `code`. */
export function innerFailure(provider: Provider, error: unknown): Failure {
  const { code, type } = fields(error);
  const status = /^[45]\d\d$/.test(String(code))
    ? Number(code)
    : STATUS_OF_TYPE.get(code) ?? STATUS_OF_TYPE.get(type) ??
      (CONTEXT_FULL.test(JSON.stringify(error)) ? 400 : 502);
  return failureOf(provider, status, error);
}

export function connectionFault({ name, baseUrl, urlVariable }: Provider, error: unknown): Fault {
  const cause = messageOf((error as Error).cause ?? error).split("\n")[0];
  const message =
    `no whole reply came from ${name} at ${baseUrl} (${cause}); check the network and ${urlVariable}`;
  return new Fault("provider", message, { cause: error, retryable: true });
}

/** The provider's own words, as one short line. Google wraps a stream's error in a list. */
function errorText(given: unknown): string {
  const body = Array.isArray(given) ? given[0] ?? given : given;
  const error = isFields(body) ? body.error ?? body : body;
  const message = isFields(error) ? error.message ?? error : error;
  const text = typeof message === "string" ? message : JSON.stringify(message);
  return text.replaceAll(/\s+/g, " ").trim().slice(0, 300);
}

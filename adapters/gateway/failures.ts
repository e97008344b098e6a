import { Fault, messageOf } from "../../core/fault.ts";
import type { Provider } from "./provider.ts";

/** OpenAI says this with a 429, and Anthropic with a 400. */
const NO_CREDIT =
  /insufficient_quota|billing_hard_limit|credit balance is too low|specified API usage limits/i;

/** What a provider's failed reply means for the attempt and the run. `body` is the whole reply. */
export function statusFault(provider: Provider, status: number, said: string, body: string): Fault {
  const { name, keyVariable, urlVariable } = provider;
  const detail = `HTTP ${status}${said && `: ${said}`}`;
  if (status === 402 || NO_CREDIT.test(body)) {
    return new Fault(
      "credit_refused",
      `${name} refused for lack of credit (${detail}); add credit and resume`,
      {
        stopsRun: true,
      },
    );
  }
  // OpenRouter also answers 403 to a prompt that its moderation flags.
  if (status === 401 || status === 403 && !/moderation|flagged/i.test(body)) {
    return new Fault(
      "key_refused",
      `${name} refused the key (${detail}); correct ${keyVariable} and resume`,
      {
        stopsRun: true,
      },
    );
  }
  if (status >= 300 && status < 400) {
    const remedy = `set ${urlVariable} to the final address`;
    return new Fault(
      "provider",
      `${name} redirected the request (HTTP ${status}), which is never followed; ${remedy}`,
    );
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

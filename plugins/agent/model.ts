import { APICallError, generateText, type LanguageModel, type ModelMessage, RetryError } from "ai";
import type { Host, SolveContext } from "../../core/plugin.ts";
import { TOOLS } from "./tools.ts";

/** Anthropic demands a figure. OpenAI's models disagree on the parameter's name, so they get none unasked. */
const ANTHROPIC_REPLY_TOKENS = 16_384;

const DECLARED = Object.fromEntries(
  Object.entries(TOOLS).map(([name, { description, inputSchema }]) => [name, { description, inputSchema }]),
);

export type Reply = Awaited<ReturnType<typeof generateText<typeof DECLARED>>>["finalStep"];

/** The provider took the conversation so far for a bad request, as it does one that outgrows the context. */
export class Rejection extends Error {}

/** Returns a function that gets the model's next reply, with backoff on 429 and 5xx. */
export async function connect(
  context: SolveContext,
  host: Host,
  instructions: string,
): Promise<(messages: ModelMessage[]) => Promise<Reply>> {
  const { options, gateway, signal } = context;
  const model = await languageModel(context);
  const anthropic = gateway!.api === "anthropic";
  let temperature = options.temperature as number | undefined;
  // The SDK would print its warnings among proctor's own output.
  globalThis.AI_SDK_LOG_WARNINGS = false;

  return async function ask(messages): Promise<Reply> {
    try {
      const { finalStep } = await generateText({
        model,
        instructions,
        messages,
        tools: DECLARED,
        temperature,
        maxOutputTokens: options.reply_tokens as number | undefined ??
          (anthropic ? ANTHROPIC_REPLY_TOKENS : undefined),
        maxRetries: options.retries as number,
        abortSignal: signal,
        providerOptions: { anthropic: { cacheControl: { type: "ephemeral" } } },
        telemetry: { isEnabled: false },
      });
      return finalStep;
    } catch (thrown) {
      signal.throwIfAborted();
      const error = (RetryError.isInstance(thrown) ? thrown.lastError : thrown) as Error;
      const rejected = APICallError.isInstance(error) && error.statusCode === 400;
      // Reasoning models accept no temperature but their own.
      if (rejected && temperature !== undefined && /temperature/i.test(error.message)) {
        temperature = undefined;
        return ask(messages);
      }
      const said = error.message.replaceAll(/\s+/g, " ").slice(0, 300);
      if (rejected && messages.length > 1) {
        throw new Rejection(`the model took no more of the conversation (${said})`);
      }
      throw host.fault("provider", `the model's reply is unusable (${said}); check the provider's base URL`, {
        cause: error,
      });
    }
  };
}

async function languageModel({ gateway, model, emit }: SolveContext): Promise<LanguageModel> {
  const settings = {
    baseURL: gateway!.baseUrl,
    apiKey: "proctor-gateway",
    // The SDK retries in silence; the trajectory should show each failure.
    async fetch(input: string | URL | Request, init?: RequestInit) {
      const response = await gateway!.fetch(input, init);
      if (!response.ok) {
        emit({
          kind: "error",
          content: `${response.status}: ${(await response.clone().text()).slice(0, 1000)}`,
        });
      }
      return response;
    },
  };
  if (gateway!.api === "anthropic") {
    return (await import("@ai-sdk/anthropic")).createAnthropic(settings)(model!.name);
  }
  const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
  return createOpenAICompatible({ name: "gateway", ...settings })(model!.name);
}

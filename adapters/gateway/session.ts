import { Buffer } from "node:buffer";
import type { GatewayRequest, GatewaySession } from "../../core/engine/ports.ts";
import type { Fault } from "../../core/fault.ts";
import type { Usage } from "../../core/plugin.ts";
import { BoundedJson, MAX_JSON_BYTES } from "../../core/trajectory/bounded_json.ts";
import { Breach, insist, isFields } from "../../core/trajectory/breach.ts";
import { addUsage, totalTokens } from "../../core/trajectory/usage.ts";
import { parseJson } from "./event_stream.ts";
import { refusal } from "./failures.ts";
import { objectionTo, routeOf } from "./policy.ts";
import type { Provider } from "./provider.ts";
import { openRelay, type Relay } from "./relay.ts";
import { callProvider, type Outcome } from "./upstream.ts";

/** Never resolved: `fetch` below answers for it. */
const ORIGIN = "http://gateway.invalid";
const MAX_OPEN_REQUESTS = 64;
const MAX_ARRIVING_BYTES = 2 * MAX_JSON_BYTES;
const CHARACTERS_PER_TOKEN = 4;

/** One attempt's gateway. Clients on the host and in the sandbox both end up in `fetch`. */
export function openSession(provider: Provider, attempt: GatewayRequest): GatewaySession {
  const closed = new AbortController();
  const open = new Set<Promise<void>>();
  let relay: Promise<Relay> | undefined;
  let arrivingBytes = 0;
  let requests = 0;
  let tokens = 0;
  let usage: Usage | null = null;
  let answered = false;
  let failure: Fault | undefined;

  async function fetch(input: string | URL | Request, init?: RequestInit): Promise<Response> {
    const request = new Request(input, init);
    const { pathname } = new URL(request.url);
    const route = routeOf(request.method, pathname, provider);
    if (!route) return refusal(404, `${request.method} ${pathname} is not an inference call`);
    const text = await readBody(request);
    if (text instanceof Breach) return refusal(413, text.message);
    const body = parseJson(text);
    if (!isFields(body)) return refusal(400, "the request must be a JSON object");
    // Pi 1.10.0 names other models for Anthropic to fall back on, unasked, and works as well without.
    delete body.fallbacks;
    const objection = objectionTo(body, attempt.model.name);
    if (objection) return refusal(403, objection);
    if (open.size >= MAX_OPEN_REQUESTS) {
      return refusal(429, `at most ${MAX_OPEN_REQUESTS} requests may be open`);
    }
    const stop = reasonToStop();
    if (stop) return refusal(403, stop);
    requests++;
    const signal = AbortSignal.any([attempt.signal, closed.signal, request.signal]);
    const { response, outcome } = callProvider({ provider, route, headers: request.headers, body, signal });
    const settled: Promise<void> = outcome.then(settle).finally(() => open.delete(settled));
    open.add(settled);
    return response;
  }

  /** An oversized body is read to its end, and dropped, so that the client can be told. */
  async function readBody({ body }: Request): Promise<string | Breach> {
    let json: BoundedJson | Breach = new BoundedJson();
    let size = 0;
    try {
      for await (const chunk of body ?? []) {
        if (json instanceof Breach) continue;
        size += chunk.length;
        arrivingBytes += chunk.length;
        try {
          insist(arrivingBytes <= MAX_ARRIVING_BYTES, "too many large requests are arriving at once");
          json.push(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length));
        } catch (error) {
          json = error as Breach;
        }
      }
      return json instanceof Breach ? json : json.end().toString();
    } finally {
      arrivingBytes -= size;
    }
  }

  /** A limit refuses the next request, so the reply that reaches it is still acted on. */
  function reasonToStop(): string | undefined {
    const { maxRequests = Infinity, maxTokens = Infinity } = attempt;
    if (failure?.stopsRun) return "the provider refused the key or the credit";
    if (requests < maxRequests && tokens < maxTokens) {
      return attempt.admit() ? undefined : "the run's budget is spent";
    }
    const detail = requests >= maxRequests
      ? `--max-requests ${maxRequests} was reached`
      : `--max-tokens ${maxTokens} was reached`;
    attempt.onLimit(detail);
    return detail;
  }

  function settle(outcome: Outcome): void {
    const spent = outcome.usage ?? estimate(outcome.characters);
    tokens += totalTokens(spent);
    attempt.onUsage(spent);
    if (outcome.usage) usage = addUsage(usage, outcome.usage);
    answered ||= outcome.failure === null;
    if (outcome.failure === undefined || failure?.stopsRun) return;
    // A solver that filled the model's context itself has had its turn.
    const ownDoing = answered && outcome.failure?.code === "context_full";
    failure = ownDoing ? undefined : outcome.failure ?? undefined;
  }

  return {
    api: provider.api,
    baseUrl: `${ORIGIN}/v1`,
    fetch,
    async relay() {
      const { root } = await (relay ??= openRelay(attempt.workspace, fetch));
      return { baseUrl: `${root}/v1`, env: clientEnv(root, provider, attempt.model.name) };
    },
    async close() {
      closed.abort();
      await relay?.then((opened) => opened.close(), () => {});
      await Promise.all(open);
      return { requests, usage, failure };
    },
  };
}

/** Keeps limits working with a server that counts no tokens. It is never recorded. */
function estimate(characters: number): Usage {
  const input_tokens = Math.ceil(characters / CHARACTERS_PER_TOKEN);
  return { input_tokens, output_tokens: 0, cache_read_tokens: 0, cache_write_tokens: 0 };
}

/** The variables that command-line agents and SDKs read. */
function clientEnv(root: string, { name, api, keyVariable, urlVariable }: Provider, model: string) {
  const placeholder = "proctor-gateway";
  const [bare, versioned] = [root, `${root}/v1`];
  return {
    ...api === "openai" &&
      { OPENAI_BASE_URL: versioned, OPENAI_API_BASE: versioned, OPENAI_API_KEY: placeholder },
    ...name === "openrouter" && { ANTHROPIC_BASE_URL: bare, ANTHROPIC_API_KEY: placeholder },
    [urlVariable]: api === "anthropic" ? bare : versioned,
    [keyVariable]: placeholder,
    PROCTOR_PROVIDER: name,
    PROCTOR_MODEL: model,
    NO_PROXY: "127.0.0.1,localhost",
    no_proxy: "127.0.0.1,localhost",
  };
}

import type { Fault } from "../../core/fault.ts";
import { type Fields, isFields } from "../../core/json.ts";
import { Secrets } from "../../core/redaction/secrets.ts";
import { encode } from "../../core/text.ts";
import type { Reply } from "../../core/trajectory/exchange.ts";
import { EventScrubber } from "./event_stream.ts";
import { connectionFault, failureOf, innerFailure } from "./failures.ts";
import { type Bill, Meter } from "./meter.ts";
import { parseReply } from "./parse.ts";
import { fields } from "./protocols/dialect.ts";
import { keyHeaders, type Provider, urlOf } from "./provider.ts";
import { refusal } from "./refusals.ts";
import type { Route } from "./routes.ts";

const SILENCE_MS = 600_000;
/** A chat stream's counts follow its last text, so it is read on for this long after its client has left. */
const DRAIN_MS = 2_000;
const MAX_REPLY_CHARS = 128 << 20;
const REQUEST_HEADERS = ["anthropic-version", "anthropic-beta", "user-agent"];
const REPLY_HEADERS = ["content-type", "retry-after", "retry-after-ms"];

export interface Call {
  provider: Provider;
  route: Route;
  headers: Headers;
  body: Fields;
  signal: AbortSignal;
  /** Called once, before the client has the end of the reply, and so before it can send its next request. */
  onOutcome(outcome: Outcome): void;
}

export interface Outcome {
  reply: Reply;
  bill?: Bill;
  /** The length of the request and of the reply's text, for a provider that counts no tokens. */
  characters: number;
  /** Null for a good reply, and absent for one that the client gave up on. */
  failure?: Fault | null;
}

/** One checked request, sent with the key, and its reply, passed on without it. */
export class Upstream {
  readonly #call: Call;
  readonly #meter: Meter;
  readonly #secrets = new Secrets();
  readonly #response = Promise.withResolvers<Response>();
  readonly #stop = new AbortController();
  readonly #silence = setTimeout(
    () => this.#stop.abort(new Error(`silent for ${SILENCE_MS / 1000} s`)),
    SILENCE_MS,
  );
  /** A chat stream has counts only on request. A client that did not ask is spared the extra event. */
  readonly #addsUsage: boolean;
  #client?: ReadableStreamDefaultController<Uint8Array>;
  #drain?: ReturnType<typeof setTimeout>;
  #characters = 0;
  #settled = false;
  readonly response = this.#response.promise;
  /** The provider is read to its end whether or not the client keeps up. */
  readonly done: Promise<void>;

  constructor(call: Call) {
    const { provider, route, body, signal } = this.#call = call;
    this.#meter = new Meter(route.protocol, provider.name);
    for (const secret of provider.secrets) this.#secrets.add(secret);
    this.#addsUsage = route.protocol === "chat" && Boolean(body.stream) &&
      fields(body.stream_options).include_usage !== true;
    const leave = () => this.#leave();
    signal.addEventListener("abort", leave);
    if (signal.aborted) leave();
    this.done = this.#exchange().finally(() => {
      signal.removeEventListener("abort", leave);
      clearTimeout(this.#silence);
      clearTimeout(this.#drain);
    });
  }

  async #exchange(): Promise<void> {
    const { provider, route, body } = this.#call;
    const stream_options = { ...fields(body.stream_options), include_usage: true };
    // Written anew, so that the provider reads exactly what was checked.
    const sent = JSON.stringify(this.#addsUsage ? { ...body, stream_options } : body);
    try {
      const reply = await fetch(urlOf(provider, route.path, route.sse ? "alt=sse" : undefined), {
        method: "POST",
        headers: headersFor(this.#call),
        body: sent,
        redirect: "manual",
        signal: this.#stop.signal,
        // Bun's own limit is shorter than a slow model's reply.
        ...{ timeout: false },
      });
      const headers = pick(reply.headers, REPLY_HEADERS).map((
        [name, value],
      ) => [name, this.#secrets.text(value)]);
      if (reply.ok) this.#characters = sent.length;
      const streamed = reply.ok && reply.headers.get("content-type")?.includes("text/event-stream");
      await (streamed ? this.#passStream(reply, headers) : this.#passWhole(reply, headers));
    } catch (error) {
      if (this.#meter.whole || this.#meter.draft.error) this.#settle(this.#streamFailure());
      else this.#settle(this.#drain ? undefined : connectionFault(provider, error));
      this.#response.resolve(refusal(502, "the connection to the provider failed"));
      if (this.#meter.draft.over) this.#client?.close();
      else this.#client?.error(error);
    }
  }

  async #passStream(reply: Response, headers: string[][]): Promise<void> {
    const stream = new ReadableStream({
      start: (opened) => void (this.#client = opened),
      cancel: () => {
        this.#client = undefined;
        this.#leave();
      },
    });
    this.#response.resolve(new Response(stream, { status: reply.status, headers }));
    const scrubber = new EventScrubber(this.#secrets, (data, raw) => {
      this.#meter.read(data);
      this.#characters += 4;
      if (this.#meter.draft.over || data === null && /^data: ?\[DONE\]/m.test(raw)) {
        this.#settle(this.#streamFailure());
      }
      const { usage, choices } = fields(data);
      return !(this.#addsUsage && usage && Array.isArray(choices) && !choices.length);
    });
    const pass = (text: string) => text && this.#client?.enqueue(encode(text));
    for await (const text of this.#textOf(reply)) {
      pass(scrubber.push(text));
      if (this.#settled) pass(scrubber.release());
    }
    const rest = scrubber.end();
    this.#settle(this.#streamFailure());
    pass(rest);
    this.#client?.close();
  }

  #streamFailure(): Fault | null {
    const { provider } = this.#call;
    const { draft, whole } = this.#meter;
    if (draft.error) return innerFailure(provider, draft.error).fault;
    return whole ? null : connectionFault(provider, new Error("the stream ended before its last event"));
  }

  async #passWhole(reply: Response, headers: string[][]): Promise<void> {
    const { provider } = this.#call;
    const text = this.#secrets.text((await Array.fromAsync(this.#textOf(reply))).join(""));
    const data = parseReply(text);
    // Without `alt=sse`, Gemini streams one list.
    const pieces = reply.ok ? [data].flat() : [];
    for (const piece of pieces) this.#meter.read(piece);
    if (reply.ok) this.#characters += text.length;
    const error = this.#meter.draft.error ?? (pieces.some(isFields) ? undefined : "the reply is not JSON");
    // OpenRouter reports a model's failure with status 200, which no client would try again.
    const failure = !reply.ok
      ? failureOf(provider, reply.status, data ?? text)
      : error === undefined
      ? undefined
      : innerFailure(provider, error);
    this.#settle(failure?.fault ?? null);
    this.#response.resolve(
      failure && failure.status < 400
        ? refusal(400, "the provider redirected the request")
        : new Response(text || null, { status: failure?.status ?? reply.status, headers }),
    );
  }

  #leave(): void {
    const wait = this.#meter.whole && !this.#settled ? DRAIN_MS : 0;
    this.#drain ??= setTimeout(() => this.#stop.abort(), wait);
  }

  #settle(failure: Outcome["failure"]): void {
    if (this.#settled) return;
    this.#settled = true;
    const reply = this.#meter.draft.reply(failure ? "error" : failure === null ? undefined : "aborted");
    // The client has had the same text without the key, and will quote it so.
    const outcome = { reply: this.#secrets.json(reply), bill: this.#meter.bill(), failure };
    this.#call.onOutcome({ ...outcome, characters: this.#characters });
  }

  async *#textOf(reply: Response): AsyncGenerator<string> {
    let length = 0;
    const decoder = new TextDecoder();
    for await (const bytes of reply.body ?? []) {
      const text = decoder.decode(bytes, { stream: true });
      this.#silence.refresh();
      if ((length += text.length) > MAX_REPLY_CHARS) {
        throw new Error(`it passed ${MAX_REPLY_CHARS >> 20} MiB`);
      }
      yield text;
    }
  }
}

function headersFor({ provider, route, headers }: Call): Headers {
  const sent = new Headers([["content-type", "application/json"], ...pick(headers, REQUEST_HEADERS)]);
  if (route.protocol === "messages" && !sent.has("anthropic-version")) {
    sent.set("anthropic-version", "2023-06-01");
  }
  for (const [name, value] of Object.entries(keyHeaders(provider, route.protocol))) sent.set(name, value);
  return sent;
}

function pick(headers: Headers, names: string[]): [string, string][] {
  return [...headers].filter(([name]) => names.includes(name));
}

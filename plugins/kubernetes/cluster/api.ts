import { type IncomingMessage, request as plainRequest } from "node:http";
import { request as secureRequest, type RequestOptions } from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";
import type { Host } from "../../../core/plugin.ts";
import type { Settings } from "../settings.ts";
import { Credentials } from "./credentials.ts";

const REPLY_MS = 60_000;
/** How long a server that has answered before may be away or busy. */
const OUTAGE_MS = 180_000;
/** A server that has just started refuses everyone, until it has read its roles and accounts. */
const WAKING_MS = 20_000;
/** How long a credential plugin that has worked before may fail. */
const PLUGIN_OUTAGE_MS = 30_000;
const PAUSE_MS = { first: 250, longest: 4000 };

export interface Request {
  query?: Record<string, string> | string[][];
  body?: object;
  signal?: AbortSignal;
}

/** The API server answered, and said no. */
export class Refusal extends Error {
  constructor(readonly status: number, message: string, readonly retryAfterMs = 0) {
    super(message.replace(/\s+/g, " ").trim());
  }
}

export const refused = (error: unknown, ...statuses: number[]): error is Refusal =>
  error instanceof Refusal && statuses.includes(error.status);

/** For `.catch`: something that does not exist is undefined. */
export function absent(error: unknown): undefined {
  if (!refused(error, 404)) throw error;
}

async function refusalOf(reply: IncomingMessage): Promise<Refusal> {
  const body = await text(reply).catch(() => "");
  const [, quoted] = /"message":\s*("(?:[^"\\]|\\.)*")/.exec(body) ?? [];
  const message = quoted ? JSON.parse(quoted) : body.slice(0, 300) || `status ${reply.statusCode}`;
  return new Refusal(reply.statusCode!, message, Number(reply.headers["retry-after"] ?? 0) * 1000 || 0);
}

/**
 * One namespace of one cluster. The official client makes no request here: in the binary, its calls ignore the
 * cluster's certificate, and its exec has no back-pressure. Every request must be safe to send twice.
 */
export class Api {
  readonly namespace: string;
  readonly #credentials: Credentials;
  #hasAnswered = false;
  #lastAway = 0;

  constructor(readonly host: Host, { context, namespace }: Settings) {
    this.#credentials = new Credentials(host, context);
    this.namespace = namespace ?? this.#credentials.namespace ?? "default";
  }

  get server(): string {
    return this.#credentials.server;
  }

  /** The path of a kind of object in the namespace. */
  pathOf(kind: string, group = "api/v1"): string {
    return `/${group}/namespaces/${encodeURIComponent(this.namespace)}/${kind}`;
  }

  async json<T>(method: string, path: string, request: Request = {}): Promise<T> {
    return JSON.parse(await this.text(method, path, request));
  }

  text(method: string, path: string, request: Request = {}): Promise<string> {
    return this.#persist(request.signal, async (options) => {
      const limit = AbortSignal.timeout(REPLY_MS);
      const signal = request.signal ? AbortSignal.any([request.signal, limit]) : limit;
      return await text(await this.#send(method, path, { ...request, signal }, options));
    });
  }

  /** A reply that goes on until the signal aborts. */
  stream(path: string, request: Request): Promise<IncomingMessage> {
    return this.#persist(request.signal, (options) => this.#send("GET", path, request, options));
  }

  /** It is paused, so that no message comes before its listener. */
  socket(path: string, protocol: string, { query, signal }: Request): Promise<WebSocket> {
    return this.#persist(signal, (options) =>
      new Promise((resolve, reject) => {
        const settings = {
          ...options as WebSocket.ClientOptions,
          handshakeTimeout: REPLY_MS,
          perMessageDeflate: false,
        };
        const socket = new WebSocket(this.#url(path, query).replace(/^http/, "ws"), protocol, settings);
        const abort = () => socket.terminate();
        const settle = () => signal?.removeEventListener("abort", abort);
        signal?.addEventListener("abort", abort);
        socket.on("error", reject).on("close", settle);
        socket.on("unexpected-response", (_, reply) => refusalOf(reply).then(reject).finally(abort));
        socket.on("open", () => (settle(), socket.pause(), resolve(socket)));
      }));
  }

  /** Turns a refusal that nothing expected into a fault. `action` continues "the cluster refused to". */
  failure(action: string, error: unknown): unknown {
    if (!(error instanceof Refusal)) return error;
    const problem = `the cluster refused to ${action} (${error.message})`;
    const fault = (code: string, remedy: string, stopsRun = false) =>
      this.host.fault(code, `${problem}; ${remedy}`, { cause: error, stopsRun, retryable: stopsRun });
    if (/violates PodSecurity/.test(error.message)) {
      return fault("pod_security", "a task that needs root needs a namespace at the baseline level");
    }
    if (refused(error, 403) && / cannot \w+ resource /.test(error.message)) {
      return fault("cluster_rights", "grant the Role of docs/kubernetes.md", true);
    }
    if (/^namespaces .* not found/.test(error.message)) {
      return fault("cluster_refused", "create it, or give --option sandbox.namespace=NAME", true);
    }
    return fault("cluster_refused", "check the sandbox's options and the namespace's rules");
  }

  #url(path: string, query: Request["query"]): string {
    return `${this.server}${path}${query ? `?${new URLSearchParams(query)}` : ""}`;
  }

  async #send(method: string, path: string, { query, body, signal }: Request, options: RequestOptions) {
    const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const payload = body && new TextEncoder().encode(JSON.stringify(body));
    const headers = {
      ...options.headers,
      "user-agent": `proctor/${this.host.version}`,
      ...payload && { "content-type": type, "content-length": payload.length },
    };
    const send = this.server.startsWith("http:") ? plainRequest : secureRequest;
    const reply = await new Promise<IncomingMessage>((resolve, reject) =>
      send(this.#url(path, query), { ...options, method, headers, signal }, resolve).on("error", reject).end(
        payload,
      )
    );
    if (reply.statusCode! >= 300) throw await refusalOf(reply);
    return reply.on("error", () => {});
  }

  /** Rides out a restart, a rate limit and a credential that has expired. */
  async #persist<T>(
    signal: AbortSignal | undefined,
    send: (options: RequestOptions) => Promise<T>,
  ): Promise<T> {
    const since = Date.now();
    let isRenewed = false;
    for (let pauseMs = PAUSE_MS.first;; pauseMs = Math.min(pauseMs * 2, PAUSE_MS.longest)) {
      signal?.throwIfAborted();
      const credential = this.#credentials.options();
      const options = await credential.catch((error) => {
        if (!this.#hasAnswered || Date.now() - since > PLUGIN_OUTAGE_MS) throw error;
      });
      if (!options) {
        await sleep(PAUSE_MS.longest, undefined, { signal }).catch(() => {});
        continue;
      }
      try {
        const result = await send(options);
        this.#hasAnswered = true;
        return result;
      } catch (error) {
        signal?.throwIfAborted();
        const status = error instanceof Refusal ? error.status : 0;
        const isAway = !status || status >= 500;
        if (isAway) this.#lastAway = Date.now();
        const isWaking = Date.now() - this.#lastAway < WAKING_MS &&
          (status === 401 || status === 403 && / cannot |not yet ready/.test((error as Error).message));
        if (status === 401) {
          if (isRenewed && !isWaking) throw this.#unwelcome(error);
          this.#credentials.renew(credential);
          isRenewed = true;
        } else if (!isAway && !isWaking && status !== 429) throw error;
        if (!status && !this.#hasAnswered || Date.now() - since > OUTAGE_MS) throw this.#unreachable(error);
        const askedMs = Math.min((error as Refusal).retryAfterMs ?? 0, REPLY_MS);
        await sleep(askedMs + pauseMs * (0.5 + Math.random() / 2), undefined, { signal }).catch(() => {});
      }
    }
  }

  #unwelcome(cause: unknown): Error {
    const message = `the cluster at ${this.server} does not accept the credential; log in to it again`;
    return this.host.fault("cluster_login", message, { cause, retryable: true, stopsRun: true });
  }

  #unreachable(cause: unknown): Error {
    const { message, code } = cause as NodeJS.ErrnoException;
    if (refused(cause, 429)) {
      const problem = `the cluster at ${this.server} has refused requests as too many for ${
        OUTAGE_MS / 1000
      } s`;
      return this.host.fault("cluster_busy", `${problem}; lower --jobs`, { cause, retryable: true });
    }
    const problem = `cannot reach the cluster at ${this.server} (${message || code})`;
    const options = { cause, retryable: true, stopsRun: true };
    return this.host.fault(
      "no_cluster",
      `${problem}; check that it runs, and the kubeconfig's context`,
      options,
    );
  }
}

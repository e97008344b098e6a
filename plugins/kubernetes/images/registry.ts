/** A client for one repository of an OCI registry. */
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { openAsBlob } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Bytes, Host, Login } from "../../../core/plugin.ts";
import { type Descriptor, TYPES } from "./format.ts";
import { isNearby, type Reference } from "./reference.ts";

const SMALL_MS = 60_000;
const BLOB_MS = 3_600_000;
const DOCUMENT_BYTES = 8 * 2 ** 20;
const PAUSES_BETWEEN_TRIES_MS = [500, 2000];

export const digestOf = (bytes: Uint8Array | string) =>
  `sha256:${createHash("sha256").update(bytes).digest("hex")}`;

interface Request {
  method?: string;
  headers?: Record<string, string>;
  body?: Blob;
  /** The statuses from 400 on that are answers and not failures. */
  allow?: number[];
  timeoutMs?: number;
}

export class Repository {
  #origin: string;
  #authorization?: string;

  /** `isPlain` says that the user asked for HTTP. */
  constructor(
    private readonly host: Host,
    readonly place: Pick<Reference, "registry" | "repository">,
    isPlain = false,
  ) {
    this.#origin = `${isPlain ? "http" : "https"}://${place.registry}`;
  }

  get name(): string {
    return `${this.place.registry}/${this.place.repository}`;
  }

  /** Undefined if there is none. */
  async manifest<T>(
    version: string,
    signal: AbortSignal,
  ): Promise<{ digest: string; content: T } | undefined> {
    const headers = { accept: TYPES.manifests.join(", ") };
    const reply = await this.#send(`manifests/${version}`, { headers, allow: [404] }, signal);
    return reply.ok ? await this.#document<T>(reply, version) : void await reply.body?.cancel();
  }

  async json<T>({ digest }: Descriptor, signal: AbortSignal): Promise<T> {
    return (await this.#document<T>(await this.#send(`blobs/${digest}`, {}, signal), digest)).content;
  }

  async blob({ digest }: Descriptor, signal: AbortSignal): Promise<Bytes> {
    return (await this.#send(`blobs/${digest}`, { timeoutMs: BLOB_MS }, signal)).body!;
  }

  async has({ digest }: Descriptor, signal: AbortSignal): Promise<boolean> {
    return (await this.#ask(`blobs/${digest}`, { method: "HEAD", allow: [404] }, signal)).ok;
  }

  /** Links a blob of another repository of the same registry, and says whether that worked. */
  async mount({ digest }: Descriptor, from: Repository, signal: AbortSignal): Promise<boolean> {
    if (from.place.registry !== this.place.registry) return false;
    const query = new URLSearchParams({ mount: digest, from: from.place.repository });
    return (await this.#ask(`blobs/uploads/?${query}`, { method: "POST", allow: [400, 404] }, signal))
      .status === 201;
  }

  /** `content` is the bytes, or the path of a file that holds them. */
  async putBlob(
    { digest }: Descriptor,
    content: Uint8Array<ArrayBuffer> | string,
    signal: AbortSignal,
  ): Promise<void> {
    const { headers } = await this.#ask("blobs/uploads/", { method: "POST" }, signal);
    const place = new URL(headers.get("location") ?? "", this.#origin);
    place.searchParams.set("digest", digest);
    const body = typeof content === "string" ? await openAsBlob(content) : new Blob([content]);
    const request = { method: "PUT", body, headers: { "content-type": "application/octet-stream" } };
    await this.#ask(place.href, { ...request, timeoutMs: BLOB_MS }, signal);
  }

  /** Returns its digest. */
  async putManifest(tag: string, manifest: object, signal: AbortSignal): Promise<string> {
    const text = JSON.stringify(manifest);
    const request = { method: "PUT", body: new Blob([text]), headers: { "content-type": TYPES.manifest } };
    await this.#ask(`manifests/${tag}`, request, signal);
    return digestOf(text);
  }

  async remove(digest: string, signal: AbortSignal): Promise<boolean> {
    return (await this.#ask(`manifests/${digest}`, { method: "DELETE", allow: [404] }, signal)).ok;
  }

  async tags(signal: AbortSignal): Promise<string[]> {
    const tags: string[] = [];
    for (let next: string | undefined = "tags/list"; next;) {
      const reply: Response = await this.#send(next, { allow: [404] }, signal);
      tags.push(...(await this.#document<{ tags?: string[] | null }>(reply, "")).content.tags ?? []);
      next = /<(.*?)>/.exec(reply.headers.get("link") ?? "")?.[1];
    }
    return tags;
  }

  async #document<T>(reply: Response, version: string): Promise<{ digest: string; content: T }> {
    const chunks: Uint8Array[] = [];
    let size = 0;
    try {
      for await (const chunk of reply.body ?? []) {
        if ((size += chunk.length) > DOCUMENT_BYTES) {
          throw new Error(`it is over ${DOCUMENT_BYTES / 2 ** 20} MiB`);
        }
        chunks.push(chunk);
      }
      const bytes = Buffer.concat(chunks);
      const digest = digestOf(bytes);
      if (version.startsWith("sha256:") && version !== digest) throw new Error("its digest is another");
      return { digest, content: JSON.parse(bytes.toString()) ?? {} };
    } catch (cause) {
      throw this.#fault(`gave a damaged document (${(cause as Error).message})`, true);
    }
  }

  #fault(problem: string, retryable: boolean, remedy = "check its address and the network"): Error {
    return this.host.fault("registry", `the registry of ${this.name} ${problem}; ${remedy}`, { retryable });
  }

  /** For a reply whose body is of no interest. */
  async #ask(path: string, request: Request, signal: AbortSignal): Promise<Response> {
    const reply = await this.#send(path, request, signal);
    await reply.arrayBuffer().catch(() => {});
    return reply;
  }

  async #send(path: string, request: Request, signal: AbortSignal): Promise<Response> {
    const { allow = [], timeoutMs = SMALL_MS, ...init } = request;
    let isLoggedIn = false;
    for (let tries = 0;;) {
      const origin = this.#origin;
      const url = new URL(path, `${origin}/v2/${this.place.repository}/`);
      const authorization = url.origin === new URL(origin).origin && this.#authorization;
      const reply = await fetch(url, {
        ...init,
        headers: { ...init.headers, ...authorization && { authorization } },
        signal: AbortSignal.any([signal, AbortSignal.timeout(timeoutMs)]),
      }).catch((error) => error as Error);
      signal.throwIfAborted();
      if (reply instanceof Response && (reply.ok || allow.includes(reply.status))) return reply;
      if (reply instanceof Error && origin.startsWith("https:") && await this.#turnsOutPlain(signal)) {
        continue;
      }
      const said = reply instanceof Error
        ? reply.message
        : `${reply.status} ${/"message": ?"(.*?)"/.exec(await reply.text().catch(() => ""))?.[1] ?? ""}`
          .trim();
      const status = reply instanceof Response ? reply.status : 0;
      if (reply instanceof Response && status === 401 && !isLoggedIn) {
        this.#authorization = await this.#logIn(reply.headers.get("www-authenticate") ?? "", signal);
        isLoggedIn = true;
        continue;
      }
      // Amazon's registry refuses a login that has expired without asking for another.
      if (status === 403 && authorization && !isLoggedIn && !tries++) {
        this.#authorization = undefined;
        continue;
      }
      const isPassing = !status || status === 429 || status >= 500;
      if (!isPassing) {
        const remedy = status === 405 ? "let it delete images" : "check the name, or `docker login` to it";
        throw this.#fault(`refused a request (${said})`, false, remedy);
      }
      if (tries === PAUSES_BETWEEN_TRIES_MS.length) throw this.#fault(`cannot be reached (${said})`, true);
      await sleep(PAUSES_BETWEEN_TRIES_MS[tries++], undefined, { signal }).catch(() => {});
    }
  }

  async #turnsOutPlain(signal: AbortSignal): Promise<boolean> {
    if (!isNearby(this.place.registry)) return false;
    const origin = `http://${this.place.registry}`;
    const reply = await fetch(`${origin}/v2/`, {
      signal: AbortSignal.any([signal, AbortSignal.timeout(SMALL_MS)]),
    })
      .catch(() => undefined);
    await reply?.body?.cancel();
    if (reply?.status !== 200 && reply?.status !== 401) return false;
    this.#origin = origin;
    return true;
  }

  /** Answers a challenge, with the user's `docker login` if there is one. */
  async #logIn(challenge: string, signal: AbortSignal): Promise<string | undefined> {
    const docker = await this.host.sandbox("docker");
    const login: Login = await docker.provider.registryLogin?.(this.place.registry) ?? {};
    const pair = login.password && Buffer.from(`${login.username}:${login.password}`).toString("base64");
    if (pair) this.host.secret(pair);
    const basic = pair ? `Basic ${pair}` : undefined;
    const fields = Object.fromEntries(
      Array.from(challenge.matchAll(/(\w+)="([^"]*)"/g), ([, ...field]) => field),
    );
    if (!/^bearer/i.test(challenge) || !URL.canParse(fields.realm)) return basic;

    const scopes = (fields.scope ?? "").split(" ").filter(Boolean).map((scope: string) => ["scope", scope]);
    const asked = new URLSearchParams([["service", fields.service ?? ""], ...scopes]);
    const limit = AbortSignal.any([signal, AbortSignal.timeout(SMALL_MS)]);
    const refresh = {
      grant_type: "refresh_token",
      client_id: "proctor",
      refresh_token: login.identitytoken ?? "",
    };
    const reply = await (login.identitytoken
      ? fetch(fields.realm, {
        method: "POST",
        body: new URLSearchParams([...asked, ...Object.entries(refresh)]),
        signal: limit,
      })
      : fetch(`${fields.realm}?${asked}`, {
        headers: basic ? { authorization: basic } : {},
        signal: limit,
      }))
      .catch(() => undefined);
    signal.throwIfAborted();
    if (!reply || reply.status === 429 || reply.status >= 500) {
      throw this.#fault("cannot give a token now", true);
    }
    const given = await reply.json().catch(() => undefined);
    const token = given?.token ?? given?.access_token;
    if (typeof token !== "string") return undefined;
    this.host.secret(token);
    return `Bearer ${token}`;
  }
}

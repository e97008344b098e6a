import { Buffer } from "node:buffer";
import { setTimeout as sleep } from "node:timers/promises";
import { Fault, messageOf } from "../../core/fault.ts";
import { MIB } from "../formats/document.ts";

const MAX_BODY_BYTES = 128 * MIB;
const REQUEST_MS = 120_000;
const WAITS_MS = [500, 1000, 2000, 4000];
const LONGEST_WAIT_MS = 60_000;

export interface Reply {
  status: number;
  headers: Headers;
  body: Uint8Array;
}

export interface DownloadOptions {
  signal: AbortSignal;
  headers?: Record<string, string>;
  /** What to try when the server cannot be reached. */
  remedy: string;
  /** Marks a server error that would only be repeated. */
  isFinal?(reply: Reply): boolean;
}

/** A GET that is tried again while the server is unreachable, busy or failing. Other replies are returned. */
export async function download(url: URL, options: DownloadOptions): Promise<Reply> {
  for (let tries = 0;; tries++) {
    let problem: string;
    let wait = WAITS_MS[tries];
    try {
      const reply = await get(url, options.headers, options.signal);
      const passing = reply.status === 429 || (reply.status >= 500 && reply.status !== 501);
      if (!passing || options.isFinal?.(reply)) return reply;
      problem = `answered ${reply.status} ${reply.headers.get("x-error-code") ?? ""}`.trim();
      const asked = Number(reply.headers.get("retry-after") ?? NaN);
      if (asked >= 0) wait = Math.min(asked * 1000, LONGEST_WAIT_MS);
    } catch (error) {
      options.signal.throwIfAborted();
      if (error instanceof Fault) throw error;
      problem = `cannot be reached (${messageOf(error)})`;
    }
    if (tries === WAITS_MS.length) {
      throw new Fault("download_failed", `${url.host} ${problem}; try again later, or ${options.remedy}`);
    }
    await sleep(wait, undefined, { signal: options.signal }).catch(() => options.signal.throwIfAborted());
  }
}

async function get(url: URL, headers: DownloadOptions["headers"], signal: AbortSignal): Promise<Reply> {
  const response = await fetch(url, {
    headers,
    signal: AbortSignal.any([signal, AbortSignal.timeout(REQUEST_MS)]),
  });
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) {
      throw new Fault(
        "too_large",
        `${url.host} sent more than ${MAX_BODY_BYTES / MIB} MiB; check the address`,
      );
    }
    chunks.push(chunk);
  }
  return { status: response.status, headers: response.headers, body: Buffer.concat(chunks) };
}

/** An address from the command line, as a base that relative paths can be joined to. */
export function baseUrl(address: string, flag: string): URL {
  const url = URL.parse(address);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new Fault("usage", `${flag} must be an http or https address without credentials`);
  }
  url.pathname = url.pathname.replace(/\/?$/, "/");
  return url;
}

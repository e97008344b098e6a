/** Sends a file in batches that the consumer takes. Nothing is ever sent twice, or anywhere but the endpoint. */
import { Buffer } from "node:buffer";
import { errnoOf, Fault } from "../../core/fault.ts";
import { decode, plural } from "../../core/text.ts";
import { LIMITS } from "./evidence/consumer.ts";
import { diagnostic } from "./evidence/diagnostic.ts";
import type { Counts, Route } from "./routes.ts";

const MAX_REPLY_BYTES = 65_536;
const MAX_ERROR_BYTES = 4096;
const RESEND =
  "check the destination, then send the same file again if need be: what arrived is deduplicated";

const REMEDIES: Record<number, (route: Route) => string> = {
  401: ({ tokenVariable }) => `check ${tokenVariable}`,
  403: ({ tokenVariable }) => `give ${tokenVariable} a token with the scope traces:write`,
  404: () => "check --endpoint",
  409: () =>
    "a conflict means that the project already has one of these ids with other content, as after a rerun of an " +
    'unchanged pack, or is still importing it; upload to a fresh project, or rerun with "proctor run --label NAME" for distinct ids',
};

export interface Batch {
  /** The places of its items in the file, from 1. */
  first: number;
  last: number;
  body: string;
}

export interface Destination {
  endpoint: string;
  token: string;
  timeoutSeconds: number;
  signal: AbortSignal;
}

/** Checks every item on the way, so that reading them all is a dry run. */
export async function* batchesOf(route: Route, path: string): AsyncGenerator<Batch> {
  const wrap = (items: string[]) => `{"${route.key}":[${items.join(",")}]}`;
  const room = LIMITS.requestBytes - wrap([]).length + 1;
  let [items, bytes, steps, last] = [[] as string[], 0, 0, 0];
  const batch = () => ({ first: last - items.length + 1, last, body: wrap(items) });
  for await (const item of route.read(path)) {
    const size = item.json.length + 1;
    if (size > room || item.steps > route.maxSteps) {
      throw new Fault(
        "too_large",
        `${path}: ${route.noun} ${last + 1} is more than one upload may hold; shorten or remove it`,
      );
    }
    if (items.length === route.maxItems || bytes + size > room || steps + item.steps > route.maxSteps) {
      yield batch();
      [items, bytes, steps] = [[], 0, 0];
    }
    items.push(item.json);
    [bytes, steps, last] = [bytes + size, steps + item.steps, last + 1];
  }
  if (items.length) yield batch();
}

export function rangeOf({ noun }: Route, first: number, last: number): string {
  return first === last ? `${noun} ${first}` : `${noun}s ${first}-${last}`;
}

/** Stops at the first batch that fails, with a fault that says which went through. `total` counts the items. */
export async function* upload(
  route: Route,
  path: string,
  total: number,
  destination: Destination,
): AsyncGenerator<{ first: number; last: number; counts: Counts }> {
  for await (const batch of batchesOf(route, path)) {
    const { first, last } = batch;
    try {
      yield { first, last, counts: await send(route, batch, destination) };
    } catch (error) {
      if (!(error instanceof Fault) || (first === 1 && last === total)) throw error;
      const before = first > 1
        ? `${rangeOf(route, 1, first - 1)} went through`
        : "nothing went through before";
      const after = last < total ? `, and ${rangeOf(route, last + 1, total)} went unsent` : "";
      const message = `the batch of ${
        rangeOf(route, first, last)
      } failed (${before}${after}): ${error.message}`;
      throw new Fault(error.code, message, { exitCode: error.exitCode });
    }
  }
}

async function send(route: Route, { body, first, last }: Batch, destination: Destination): Promise<Counts> {
  const { status, reply } = await post(body, destination);
  const refused = (message: string) => new Fault("upload_refused", message, { exitCode: 1 });
  if (status >= 300 && status < 400) {
    throw refused(
      `HTTP ${status}: the server redirects, and a redirect is not followed; give its real address as --endpoint`,
    );
  }
  if (status < 200 || status >= 300) {
    const said = diagnostic(decode(reply.subarray(0, MAX_ERROR_BYTES)), { token: destination.token, body });
    throw refused(`HTTP ${status}${said && `: ${said}`}; ${REMEDIES[status]?.(route) ?? RESEND}`);
  }
  const counts = reply.length > MAX_REPLY_BYTES ? undefined : route.counts.safeParse(jsonOrNull(reply)).data;
  if (!counts) {
    throw refused(
      `the server's counts are malformed or over ${MAX_REPLY_BYTES} bytes, so the outcome is unknown; ${RESEND}`,
    );
  }
  const sent = last - first + 1;
  if (
    counts.invalid || Number(counts.imported) + Number(counts.deduped) !== sent ||
    !route.tookAll(counts, sent)
  ) {
    throw refused(
      `the server did not take all of the ${plural(sent, route.noun)} (${countsText(counts)}); ${RESEND}`,
    );
  }
  return counts;
}

export function countsText(counts: Counts): string {
  return Object.keys(counts).sort().map((name) => `${name}=${counts[name]}`).join(", ");
}

/** The timeout covers the whole exchange, the reply's last byte included. */
async function post(body: string, { endpoint, token, timeoutSeconds, signal }: Destination) {
  const deadline = AbortSignal.timeout(Math.ceil(timeoutSeconds * 1000));
  try {
    const response = await fetch(endpoint, {
      method: "POST",
      headers: { "Authorization": `Bearer ${token}`, "Content-Type": "application/json" },
      body,
      redirect: "manual",
      signal: AbortSignal.any([signal, deadline]),
      // Bun would send again on a reused connection that closes, and has a timeout of its own below ours.
      keepalive: false,
      ...{ timeout: false },
    });
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of response.body ?? []) {
      chunks.push(chunk);
      if ((size += chunk.length) > (response.ok ? MAX_REPLY_BYTES : MAX_ERROR_BYTES)) break;
    }
    return { status: response.status, reply: Buffer.concat(chunks) };
  } catch (error) {
    const code = errnoOf(error) ?? errnoOf((error as Error).cause) ?? (error as { code?: unknown }).code;
    const cause = deadline.aborted
      ? `timed out after ${timeoutSeconds} s`
      : signal.aborted
      ? "was interrupted"
      : `to ${new URL(endpoint).host} failed on the way${typeof code === "string" ? ` (${code})` : ""}`;
    throw new Fault(
      "outcome_unknown",
      `the upload ${cause}: outcome unknown, and it was not retried; ${RESEND}`,
    );
  }
}

function jsonOrNull(bytes: Uint8Array): unknown {
  try {
    return JSON.parse(decode(bytes));
  } catch {
    return null;
  }
}

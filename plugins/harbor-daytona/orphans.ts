import type { SandboxListItem } from "@daytona/api-client";
import type { ListedSandbox, Reaped, Removal } from "../../core/plugin.ts";
import type { Client } from "./client.ts";
import { bears, isExpired, listed, MANAGED } from "./labels.ts";
import { lookUp, remove } from "./lifecycle.ts";

async function managed(client: Client, signal: AbortSignal, most = Infinity): Promise<SandboxListItem[]> {
  const found = new Map<string, SandboxListItem>();
  const query = { labels: JSON.stringify(MANAGED), limit: Math.min(most, 200) };
  for await (const item of client.pages<SandboxListItem>("/sandbox", { query, signal })) {
    if (item.state !== "destroyed" && bears(item, MANAGED)) found.set(item.id, item);
    if (found.size >= most) break;
  }
  return [...found.values()];
}

export async function listOwn(client: Client, signal: AbortSignal): Promise<ListedSandbox[]> {
  return (await managed(client, signal)).flatMap((item) => listed(item) ?? []);
}

export async function removeOwn(client: Client, id: string, signal: AbortSignal): Promise<Removal> {
  const remote = await lookUp(client, id, signal);
  if (!remote) return { status: "confirmed" };
  if (!listed(remote)) return { status: "failed", error: `proctor did not make Daytona sandbox ${id}` };
  return await remove(client, remote.id);
}

/** Listings lag, so each sandbox is read afresh just before it is deleted. */
export async function reapExpired(
  client: Client,
  limits: { scan: number; remove: number },
  signal: AbortSignal,
): Promise<Reaped> {
  const scanned = await managed(client, signal, limits.scan);
  const expired = scanned.filter(isExpired);
  const deleted = new Set<string>();
  const unconfirmed: string[] = [];
  await Promise.all(
    expired.slice(0, limits.remove).map(async ({ id }) => {
      const fresh = await lookUp(client, id, signal);
      if (fresh && !isExpired(fresh)) return;
      if (!fresh || (await remove(client, id)).status === "confirmed") deleted.add(id);
      else unconfirmed.push(id);
    }),
  );
  const left = (await managed(client, signal, limits.scan + deleted.size)).filter(({ id }) =>
    !deleted.has(id)
  );
  return {
    scanned: scanned.length,
    expired: expired.length,
    deleted: deleted.size,
    remaining: Math.min(left.length, limits.scan),
    unconfirmed: unconfirmed.sort(),
  };
}

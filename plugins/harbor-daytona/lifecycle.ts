import type { CreateSandbox, Sandbox as Remote } from "@daytona/api-client";
import type { Removal } from "../../core/plugin.ts";
import { allowing, type Client, PATIENCE_MS, pause, Refusal, refused } from "./client.ts";

const START_MS = 30 * 60_000;
/** Together these outlast the 10 s for which Daytona caches a lookup. */
const LOOK_PAUSES_MS = [0, 250, 500, 1000, 2000, 4000, 8000];

const urlOf = (client: Client, id: string) => `${client.url}/sandbox/${encodeURIComponent(id)}`;

/** A fresh read. Undefined for a sandbox that is gone. */
export async function lookUp(client: Client, id: string, signal: AbortSignal): Promise<Remote | undefined> {
  const remote = await client.json<Remote>("GET", urlOf(client, id), { signal }).catch(allowing(404));
  return remote?.state === "destroyed" ? undefined : remote;
}

/** The name is unique, so a repeated request cannot make a second sandbox: its 409 says that the first arrived. */
export async function create(client: Client, wanted: CreateSandbox & { name: string }, signal: AbortSignal) {
  const request = { json: wanted, signal, finish: true };
  const made = await client.json<Remote>("POST", `${client.url}/sandbox`, request).catch(allowing(409));
  if (made?.id) return made;
  for (const ms of LOOK_PAUSES_MS) {
    await pause(ms, signal);
    const found = await lookUp(client, wanted.name, signal);
    if (found) return found;
  }
  throw new Refusal(0, `no sandbox named ${wanted.name} appeared`);
}

/** Returns the first read that says `started`. States that are not known here are waited out. */
export async function started(client: Client, id: string, signal: AbortSignal): Promise<Remote> {
  const { host } = client;
  const since = Date.now();
  for (let announced = false;;) {
    const remote = await lookUp(client, id, signal);
    if (remote?.state === "started") return remote;
    const reason = (remote?.errorReason ?? "no reason was given").replace(/\s+/g, " ").slice(0, 300);
    if (remote?.state === "build_failed") {
      const remedy = "check that the digest exists and that Daytona may pull it";
      throw host.fault("image_unavailable", `Daytona could not build the image (${reason}); ${remedy}`);
    }
    const waited = Date.now() - since;
    if (!remote || remote.state === "error" || waited > START_MS) {
      const message = `Daytona sandbox ${id} is ${
        remote?.state ?? "destroyed"
      } and did not start (${reason})`;
      throw host.fault("sandbox_failed", `${message}; try again`, { retryable: true });
    }
    if (!announced && waited > 10_000) {
      announced = true;
      host.progress(`waiting for Daytona sandbox ${id} (${remote.state})`);
    }
    await pause(Math.min(100 + waited / 5, 5000), signal);
  }
}

/** Only a read by id confirms: deletion is asynchronous, frees the name at once, and reaches listings late. */
export async function remove(client: Client, id: string): Promise<Removal> {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  let [accepted, removal]: [boolean, Removal] = [false, { status: "unknown" }];
  try {
    for (const ms of LOOK_PAUSES_MS) {
      await pause(ms, signal);
      let complaint = "";
      accepted ||= await client.json("DELETE", urlOf(client, id), { signal }).then(() => true, (error) => {
        if (!refused(error, 400, 404, 409)) throw error;
        complaint = ` (${error.message})`;
        return false;
      });
      const remote = await lookUp(client, id, signal);
      if (!remote) return { status: "confirmed" };
      removal = { status: "failed", error: `Daytona sandbox ${id} is still ${remote.state}${complaint}` };
    }
    return removal;
  } catch (error) {
    return { status: "unknown", error: (client.failure(`delete sandbox ${id}`, error) as Error).message };
  }
}

/** Removes whatever a creation whose outcome is not known may have made. */
export async function removeNamed(client: Client, name: string): Promise<Removal> {
  try {
    const found = await lookUp(client, name, AbortSignal.timeout(PATIENCE_MS));
    return found ? await remove(client, found.id) : { status: "confirmed" };
  } catch {
    return { status: "unknown", error: `Daytona did not say whether sandbox ${name} exists` };
  }
}

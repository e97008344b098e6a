import type { Host } from "../../core/plugin.ts";
import { PATIENCE_MS, pause, refused } from "./client.ts";
import type { Wanted } from "./policy.ts";

const POLL_MS = { first: 500, longest: 15_000 };
const UNITS = { cpu: "vCPUs", memory: "GiB of memory", disk: "GiB of disk" };

type Resource = keyof typeof UNITS;

/** The limit that a refusal says the organization's sandboxes have reached together, if it says so. */
export function fullPool(error: unknown): { resource: Resource; most: number } | undefined {
  const full = refused(error, 400) &&
    /^Total (CPU|memory|disk) limit exceeded\. Maximum allowed: (\d+)/.exec(error.message);
  return full ? { resource: full[1].toLowerCase() as Resource, most: Number(full[2]) } : undefined;
}

/**
 * An organization's sandboxes share a pool of cores, memory and disk. When it is full, creations wait in line and
 * only the first asks again. They wait while this process has a sandbox that will end, and otherwise give up
 * after `patienceMs`.
 */
export class Pool {
  /** When each of our sandboxes ends at the latest. */
  readonly #ends = new Map<string, number>();
  #line: Promise<unknown> = Promise.resolve();
  #waiting = 0;
  #lastMoved = 0;
  #room = new AbortController();

  constructor(readonly host: Host, readonly patienceMs = PATIENCE_MS) {}

  /** Calls `create` until there is room for a sandbox of this size. */
  async admit<Made extends { id: string }>(
    size: Pick<Wanted, Resource | "ttlMinutes">,
    create: () => Promise<Made>,
    signal: AbortSignal,
  ): Promise<Made> {
    const ask = async (mayWait: () => boolean) => {
      try {
        const made = await create();
        this.#ends.set(made.id, Date.now() + size.ttlMinutes * 60_000);
        this.#lastMoved = Date.now();
        return made;
      } catch (error) {
        const full = fullPool(error);
        if (full && size[full.resource] > full.most) {
          const asked = `a sandbox asks for ${size[full.resource]} ${UNITS[full.resource]}`;
          const remedy = "give the task smaller resources, or raise the organization's tier";
          throw this.host.fault(
            "daytona_quota",
            `${asked}, and the whole Daytona pool has ${full.most}; ${remedy}`,
          );
        }
        if (!full || !mayWait()) throw error;
      }
    };
    const atOnce = this.#waiting ? undefined : await ask(() => true);
    if (atOnce) return atOnce;

    if (!this.#waiting++) {
      this.#lastMoved = Date.now();
      this.host.progress("waiting for room in the organization's Daytona pool");
    }
    const [ahead, done] = [this.#line, Promise.withResolvers<void>()];
    this.#line = ahead.then(() => done.promise);
    try {
      await untilAborted(ahead, signal);
      for (let ms = POLL_MS.first;; ms = Math.min(ms * 2, POLL_MS.longest)) {
        this.#room = new AbortController();
        const made = await ask(() =>
          Date.now() < Math.max(this.#lastMoved + this.patienceMs, ...this.#ends.values())
        );
        if (made) return made;
        await pause(ms, AbortSignal.any([signal, this.#room.signal])).catch(() => {
          signal.throwIfAborted();
          ms = POLL_MS.first / 2;
        });
      }
    } finally {
      this.#waiting--;
      done.resolve();
    }
  }

  release(id: string): void {
    if (!this.#ends.delete(id)) return;
    this.#lastMoved = Date.now();
    this.#room.abort();
  }
}

function untilAborted(awaited: Promise<unknown>, signal: AbortSignal): Promise<unknown> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = () => reject(signal.reason);
    signal.addEventListener("abort", abort, { once: true });
    awaited.then(resolve).finally(() => signal.removeEventListener("abort", abort));
  });
}

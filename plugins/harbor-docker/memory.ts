import type { Api } from "./api.ts";

/**
 * Tells whether the memory limit killed a process of one container. The kernel counts a kill before it sends the
 * signal, so its count is right as soon as a command has ended. The engine's event can come later, and serves only
 * where the count cannot be read.
 */
export class MemoryKills {
  #events = 0;
  #count = 0;
  #countAtRestart = 0;

  /** `read` gives the kernel's count, or nothing where the container cannot see its own cgroup. */
  constructor(
    private readonly api: Api,
    private readonly container: string,
    private readonly read: (signal: AbortSignal) => Promise<string | void>,
  ) {}

  /** Listens to the engine until the signal aborts. Podman has no such event. */
  async listen(signal: AbortSignal): Promise<void> {
    if (this.api.isPodman) return;
    const query = { filters: { container: [this.container], event: ["oom"] } };
    const events = await this.api.stream("GET", "/events", { query, signal });
    const count = async () => {
      for await (const _ of this.api.messages(events, signal)) this.#events++;
    };
    // If the engine is lost, the next request says so.
    count().catch(() => {});
  }

  /** The function that this returns says whether there was a kill since. */
  fromNow(): (signal: AbortSignal) => Promise<boolean> {
    const [events, count] = [this.#events, this.#count];
    return async (signal) => {
      const text = await this.read(signal);
      if (!text) return this.#events > events;
      this.#count = Math.max(this.#count, this.#countAtRestart + Number.parseInt(text));
      return this.#count > count;
    };
  }

  /** The container has a new cgroup, whose count starts at zero. */
  restarted(): void {
    this.#countAtRestart = this.#count;
  }
}

import type { V1Pod, V1PodList } from "@kubernetes/client-node";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { type Api, refused } from "./api.ts";

/** The server ends each watch after this long, so that one whose connection has silently died is noticed. */
const WATCH_SECONDS = 120;
const SPARE_MS = 20_000;
const REST_MS = 500;

export interface Follower {
  /** Undefined once the pod is gone. */
  seen(pod: V1Pod | undefined): void;
  /** When the pod was known to exist, so that a list from before then is not taken for its end. */
  existedAt: number;
  failed(error: unknown): void;
}

/** One watch for all the pods that a selector matches. It runs while any of them is followed. */
export class PodWatch {
  readonly #followers = new Map<string, Follower>();
  #running?: AbortController;

  constructor(private readonly api: Api, private readonly selector: Record<string, string>) {}

  /** Call it before the pod is made, so that no change is missed. */
  follow(name: string, follower: Follower): Disposable {
    this.#followers.set(name, follower);
    this.resume();
    return {
      [Symbol.dispose]: () => {
        this.#followers.delete(name);
        if (this.#followers.size) return;
        this.#running?.abort();
        this.#running = undefined;
      },
    };
  }

  /** Starts it again after a failure. */
  resume(): void {
    if (this.#running || !this.#followers.size) return;
    const running = this.#running = new AbortController();
    this.#run(running.signal).catch(async (error) => {
      if (running.signal.aborted) return;
      await sleep(REST_MS);
      if (running.signal.aborted) return;
      this.#running = undefined;
      for (const follower of this.#followers.values()) follower.failed(this.api.failure("watch pods", error));
    });
  }

  async #run(signal: AbortSignal): Promise<void> {
    for (;;) {
      const askedAt = performance.now();
      const list = await this.api.json<V1PodList>("GET", this.api.pathOf("pods"), {
        query: this.selector,
        signal,
      });
      const pods = new Map(list.items.map((pod) => [pod.metadata!.name, pod]));
      for (const [name, follower] of this.#followers) {
        if (pods.has(name) || follower.existedAt < askedAt) follower.seen(pods.get(name));
      }
      for (
        let version = list.metadata!.resourceVersion;
        version;
        await sleep(REST_MS, undefined, { signal })
      ) {
        version = await this.#watch(version, signal);
      }
    }
  }

  /** Returns the version to go on from, so that no pod's last state is missed, unless the server has forgotten it. */
  async #watch(resourceVersion: string, stop: AbortSignal): Promise<string | undefined> {
    const query = { ...this.selector, watch: "true", resourceVersion, timeoutSeconds: String(WATCH_SECONDS) };
    const signal = AbortSignal.any([stop, AbortSignal.timeout(WATCH_SECONDS * 1000 + SPARE_MS)]);
    const input = await this.api.stream(this.api.pathOf("pods"), { query, signal }).catch((error) => {
      if (refused(error, 403)) throw error;
    });
    if (!input) return undefined;
    const lines = createInterface({ input });
    input.on("close", () => lines.close());
    try {
      for await (const line of lines) {
        const { type, object } = JSON.parse(line) as { type: string; object: V1Pod };
        if (type === "ERROR") return undefined;
        resourceVersion = object.metadata!.resourceVersion!;
        const follower = this.#followers.get(object.metadata!.name!);
        follower?.seen(object);
        if (type === "DELETED") follower?.seen(undefined);
      }
    } catch {
      // The connection broke, perhaps within a line.
    } finally {
      input.destroy();
    }
    return resourceVersion;
  }
}

import type { V1Pod, V1PodList } from "@kubernetes/client-node";
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { ListedSandbox, Owner, Removal } from "../../../core/plugin.ts";
import { absent, type Api, refused } from "./api.ts";
import { Pod } from "./pod.ts";
import { PodWatch } from "./watch.ts";

export const MANAGED = { "app.kubernetes.io/managed-by": "proctor" };
export const NETWORK_LABEL = "proctor.network";
const WATCH_LABEL = "proctor.watch";
const MARKS = {
  run: "proctor.run",
  attempt: "proctor.attempt",
  process: "proctor.process",
  role: "proctor.role",
  expires: "proctor.expires",
};
const RETRY_MS = 500;
const PAGE = "500";

export interface Order {
  role: string;
  owner: Owner;
  network: "none" | "public";
  spec: NonNullable<V1Pod["spec"]>;
}

/** A new namespace gets its account and its quota's figures a moment after it is made. */
const isFull = (error: unknown) =>
  refused(error, 403, 409) &&
  /exceeded quota|status unknown for quota|on resourcequotas|serviceaccount "default" not found/.test(
    error.message,
  );

/** Whether a pod is over a quota of which nothing is used. */
const cannotFit = ({ message }: Error) => /used: (?:[\w./-]+=0,? ?)+limited/.test(message);

/** Makes, lists and removes the namespace's pods. */
export class Pods {
  readonly #id = randomBytes(8).toString("hex");
  readonly #watch: PodWatch;
  /** Pods that wait for quota go in turn, so that only the first of them asks. */
  #line: Promise<void> | undefined;

  constructor(readonly api: Api, private readonly waitSeconds: number) {
    this.#watch = new PodWatch(api, { labelSelector: `${WATCH_LABEL}=${this.#id}` });
  }

  /** Has the cluster judge a pod, and not make it. */
  async tryOut(order: Order, signal: AbortSignal): Promise<void> {
    const request = { body: this.#manifest(order), query: { dryRun: "All" }, signal };
    await this.api.json("POST", this.api.pathOf("pods"), request).catch((error) => {
      if (!isFull(error) && !/must specify/.test(error.message)) throw this.api.failure("make a pod", error);
    });
  }

  async create(order: Order, signal: AbortSignal): Promise<Pod> {
    signal.throwIfAborted();
    const manifest = this.#manifest(order);
    const pod = new Pod(this.api, manifest.metadata!.name!, this.#watch);
    // It is never cancelled, or the server could make the pod after its removal.
    const send = () =>
      this.api.json("POST", this.api.pathOf("pods"), { body: manifest }).then(() => undefined, (error) => {
        // The pod that fills the quota may be this one, from a request whose reply was lost.
        if (isFull(error)) return pod.state ? undefined : error as Error;
        if (!refused(error, 409)) throw error;
      });
    try {
      if (this.#line || await send()) await this.#waitForQuota(send, signal);
      pod.existedAt = Math.min(pod.existedAt, performance.now());
      signal.throwIfAborted();
      return pod;
    } catch (error) {
      // A request whose reply was lost may have made it.
      if (pod.existedAt < Infinity || (error as { code?: string }).code === "no_cluster") await pod.remove();
      else pod.forget();
      throw this.api.failure("make a pod", error);
    }
  }

  async #waitForQuota(send: () => Promise<Error | undefined>, signal: AbortSignal): Promise<void> {
    const { host } = this.api;
    const deadline = Date.now() + this.waitSeconds * 1000;
    const [ahead, turn] = [this.#line, Promise.withResolvers<void>()];
    this.#line = turn.promise;
    const leave = () => this.#line === turn.promise ? void (this.#line = undefined) : turn.resolve();
    try {
      const cancelled = Promise.withResolvers<void>();
      const cancel = () => cancelled.resolve();
      signal.addEventListener("abort", cancel);
      await Promise.race([ahead, cancelled.promise]).finally(() =>
        signal.removeEventListener("abort", cancel)
      );
      for (let tries = 0;; tries++) {
        signal.throwIfAborted();
        const refusal = await send();
        if (!refusal) return;
        const why = refusal.message.replace(/^pods "\S+" is forbidden: /, "");
        if (cannotFit(refusal)) {
          throw host.fault(
            "no_room",
            `a pod can never fit the namespace (${why}); raise the quota, or lower the task's limits`,
          );
        }
        if (Date.now() > deadline) {
          const problem = `the namespace had no room for a pod in ${this.waitSeconds} s (${why})`;
          throw host.fault("no_room", `${problem}; lower --jobs, or raise sandbox.wait_seconds`, {
            retryable: true,
          });
        }
        if (!tries && !ahead) host.progress(`waiting for room in the namespace: ${why}`);
        await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
      }
    } finally {
      Promise.resolve(ahead).then(leave);
    }
  }

  #manifest({ role, owner, network, spec }: Order): V1Pod {
    const expires = Date.now() + (spec.activeDeadlineSeconds! + 2 * this.waitSeconds) * 1000;
    const run = owner.run_id.replace(/[^\w.-]/g, "-").slice(0, 63).replace(/^[\W_]+|[\W_]+$/g, "");
    return {
      apiVersion: "v1",
      kind: "Pod",
      metadata: {
        name: `proctor-${role}-${randomBytes(8).toString("hex")}`,
        labels: {
          ...MANAGED,
          [WATCH_LABEL]: this.#id,
          [NETWORK_LABEL]: network,
          [MARKS.role]: role,
          [MARKS.run]: run,
        },
        annotations: {
          [MARKS.run]: owner.run_id,
          [MARKS.attempt]: owner.attempt_id,
          [MARKS.process]: owner.process,
          [MARKS.expires]: new Date(expires).toISOString(),
          "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
          "karpenter.sh/do-not-disrupt": "true",
        },
      },
      spec,
    };
  }

  async list(signal: AbortSignal): Promise<ListedSandbox[]> {
    const listed: ListedSandbox[] = [];
    const query = { labelSelector: WATCH_LABEL, limit: PAGE, continue: "" };
    do {
      const page = await this.api.json<V1PodList>("GET", this.api.pathOf("pods"), { query, signal })
        .catch((error) => Promise.reject(this.api.failure("list pods", error)));
      for (const { metadata, status } of page.items) {
        const marks = metadata!.annotations ?? {};
        const hasEnded = status?.reason === "DeadlineExceeded";
        listed.push({
          id: metadata!.name!,
          owner: {
            run_id: marks[MARKS.run] ?? "",
            attempt_id: marks[MARKS.attempt],
            process: marks[MARKS.process] ?? "",
          },
          expiresAt: hasEnded ? String(metadata!.creationTimestamp) : marks[MARKS.expires],
        });
      }
      query.continue = (page.metadata as { continue?: string }).continue ?? "";
    } while (query.continue);
    return listed;
  }

  /** Removes a pod that another process made, if it is proctor's. */
  async removeOrphan(name: string): Promise<Removal> {
    try {
      const found = await this.api.json<V1Pod>(
        "GET",
        `${this.api.pathOf("pods")}/${encodeURIComponent(name)}`,
      ).catch(absent);
      if (!found) return { status: "confirmed" };
      if (!found.metadata!.labels?.[WATCH_LABEL]) {
        return { status: "failed", error: "it is not a pod of proctor's" };
      }
    } catch (error) {
      return { status: "unknown", error: (error as Error).message };
    }
    const watch = new PodWatch(this.api, { fieldSelector: `metadata.name=${name}` });
    return await new Pod(this.api, name, watch, 0).remove();
  }
}

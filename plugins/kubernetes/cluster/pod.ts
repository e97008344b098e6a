import type { V1Pod } from "@kubernetes/client-node";
import { EventEmitter, once } from "node:events";
import type { Removal } from "../../../core/plugin.ts";
import { absent, type Api, Refusal } from "./api.ts";
import { conditionOf, MAIN, oneLine, statusesOf, troubleOf } from "./trouble.ts";
import type { Follower, PodWatch } from "./watch.ts";

const REMOVAL_MS = 240_000;
/** A node that has stopped answering will not confirm anything. */
const LOST_NODE_REMOVAL_MS = 5000;
/** How far the state of a pod may lag behind what happened in it. */
const LAG_MS = 10_000;
/** The cluster gives a silent node 50 seconds before it says so. */
const NODE_LAG_MS = 70_000;

/** One pod, as the watch shows it. */
export class Pod implements Follower {
  state?: V1Pod;
  readonly #changes = new EventEmitter().setMaxListeners(0);
  readonly #life = new AbortController();
  readonly #following: Disposable;
  #isGone = false;
  #abandoning?: Promise<never>;
  #held?: Promise<unknown>;
  #removal?: Promise<Removal>;

  constructor(
    readonly api: Api,
    readonly name: string,
    private readonly watch: PodWatch,
    public existedAt = Infinity,
  ) {
    this.#following = watch.follow(name, this);
  }

  get path(): string {
    return `${this.api.pathOf("pods")}/${encodeURIComponent(this.name)}`;
  }

  /** Aborts, with the cause, once the pod is of no more use. */
  get life(): AbortSignal {
    return this.#life.signal;
  }

  seen(state: V1Pod | undefined): void {
    if (this.#isGone) return;
    this.#isGone = !state;
    if (state) [this.state, this.existedAt] = [state, Math.min(this.existedAt, performance.now())];
    const trouble = state ? troubleOf(state, this.api.host) : this.#deleted();
    if (trouble) this.#life.abort(trouble);
    this.#changes.emit("change");
  }

  failed(error: unknown): void {
    this.#life.abort(error);
    this.#changes.emit("change");
  }

  #deleted(): Error {
    const message =
      `the pod ${this.name} was deleted while it was in use; try again with --retries or resume`;
    return this.api.host.fault("sandbox_lost", message, { retryable: true });
  }

  async #change(signal: AbortSignal): Promise<void> {
    await once(this.#changes, "change", { signal }).catch(() => {});
    signal.throwIfAborted();
  }

  /** Waits until `read` finds something in the pod's state. */
  async until<T>(read: (state: V1Pod) => T | undefined | false, signal: AbortSignal): Promise<T> {
    for (;; await this.#change(signal)) {
      const found = this.state && read(this.state);
      if (found) return found;
      this.life.throwIfAborted();
    }
  }

  /** Like `until`, for a pod that is starting. It may wait `seconds` for a node, and as long again on that node. */
  async started<T>(
    read: (state: V1Pod) => T | undefined | false,
    seconds: number,
    signal: AbortSignal,
  ): Promise<T> {
    const { host } = this.api;
    const within = <U>(stage: (state: V1Pod) => U | undefined | false, late: () => Error) => {
      const limit = AbortSignal.timeout(Math.ceil(seconds * 1000));
      return this.until(stage, AbortSignal.any([signal, limit])).catch((error) => {
        throw error === limit.reason ? late() : error;
      });
    };
    const obstacle = () => oneLine(this.state && conditionOf(this.state, "PodScheduled")?.message);
    let isTold = false;
    await within(({ spec }) => {
      if (!spec?.nodeName && obstacle() && !isTold) {
        host.progress(`waiting for a node: ${obstacle()}`);
        isTold = true;
      }
      return spec?.nodeName;
    }, () => {
      const problem = `no node had room for a pod in ${seconds} s (${obstacle()})`;
      const remedy = "lower --jobs, check sandbox.node_selector, or raise sandbox.wait_seconds";
      return host.fault("no_room", `${problem}; ${remedy}`, { retryable: true });
    });
    return await within(read, () => {
      const waiting = statusesOf(this.state!).map(({ state }) => state?.waiting).find(Boolean);
      const problem = `the pod ${this.name} did not start in ${seconds} s (${
        oneLine(waiting?.message ?? waiting?.reason ?? "its node says nothing")
      })`;
      const code = /Image/.test(waiting?.reason ?? "") ? "image_pull" : "pod_start";
      return host.fault(code, `${problem}; see the namespace's events, or raise sandbox.wait_seconds`, {
        retryable: true,
      });
    });
  }

  /** Asks the server itself, since the watch may be behind, and throws if the pod is of no more use. */
  async requireSound(): Promise<void> {
    const state = await this.api.json<V1Pod>("GET", this.path, { signal: this.life }).catch(absent);
    // Only the watch can still say why a pod went.
    if (!state) await this.until(() => false, AbortSignal.timeout(LAG_MS)).catch(() => {});
    const trouble = state ? troubleOf(state, this.api.host) : this.#deleted();
    if (trouble) this.#life.abort(trouble);
    this.life.throwIfAborted();
  }

  /** Gives the pod up. What its state comes to say is the cause, and otherwise `symptom` is. */
  abandon(symptom: unknown): Promise<never> {
    return this.#abandoning ??= this.requireSound()
      .then(() =>
        this.#log(MAIN).then(() => LAG_MS, (error) => error instanceof Refusal ? LAG_MS : NODE_LAG_MS)
      )
      .then((lagMs) => this.until<never>(() => false, AbortSignal.timeout(lagMs)))
      .catch(() => (this.#life.abort(symptom), Promise.reject(this.life.reason)));
  }

  /** Throws if the pod is of no more use, or is being given up. */
  async requireKept(): Promise<void> {
    await this.#held;
    await this.#abandoning;
    this.life.throwIfAborted();
  }

  /** Lets no job begin or end until `work` has, since that may find the pod unsound. */
  holdFor(work: Promise<void>): Promise<void> {
    this.#held = Promise.allSettled([this.#held, work]);
    return work;
  }

  /** The end of what a container printed. */
  async lastWords(container: string): Promise<string> {
    return oneLine(await this.#log(container).catch(() => ""));
  }

  /** The pod's node answers this itself. */
  #log(container: string): Promise<string> {
    const query = { container, tailLines: "10", limitBytes: "65536" };
    return this.api.text("GET", `${this.path}/log`, { query, signal: AbortSignal.timeout(LAG_MS) });
  }

  /** For a pod that the cluster never made. */
  forget(): void {
    this.#isGone = true;
    this.#following[Symbol.dispose]();
  }

  /** `hasten` is called once the pod is marked, to end its containers without the grace that the node gives them. */
  async remove(hasten?: () => unknown): Promise<Removal> {
    const removal = await (this.#removal ??= this.#remove(hasten));
    if (removal.status !== "confirmed") this.#removal = undefined;
    return removal;
  }

  /** With a grace of zero the object would go at once. With any other, it goes when the node has ended all in it. */
  async #remove(hasten?: () => unknown): Promise<Removal> {
    const isCutOff = this.life.reason?.code === "node_lost";
    const limitMs = isCutOff ? LOST_NODE_REMOVAL_MS : REMOVAL_MS;
    const signal = AbortSignal.timeout(limitMs);
    this.#life.abort(this.#deleted());
    try {
      const request = { body: { gracePeriodSeconds: 1 }, signal };
      const marked = !this.#isGone &&
        await this.api.json<V1Pod>("DELETE", this.path, request).catch(absent).finally(hasten);
      if (!marked) hasten?.();
      for (; marked && !this.#isGone; await this.#change(signal)) this.watch.resume();
      return { status: "confirmed" };
    } catch (error) {
      if (signal.aborted) return { status: "unknown", error: `not gone after ${limitMs / 1000} s` };
      return { status: error instanceof Refusal ? "failed" : "unknown", error: (error as Error).message };
    } finally {
      this.#following[Symbol.dispose]();
    }
  }
}

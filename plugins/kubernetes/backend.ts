import type { Demand, Host, Image, ImageSource, Sandbox, SandboxSpec } from "../../core/plugin.ts";
import { Api } from "./cluster/api.ts";
import { Pods } from "./cluster/pods.ts";
import { Shelf } from "./images/shelf.ts";
import { Catalogue, pullNameOf } from "./sandbox/catalogue.ts";
import { orderOf } from "./sandbox/errand.ts";
import { Isolation } from "./sandbox/isolation.ts";
import { Launch, type Parts } from "./sandbox/launch.ts";
import { requirePolicies } from "./sandbox/policies.ts";
import type { Settings } from "./settings.ts";

const OLDEST_MINOR = 30;
/** How many tasks' images are tried for the proof that a run begins with. */
const MOST_SAMPLES = 3;

/** One namespace of one cluster, with one set of options. */
export class Backend implements Parts {
  readonly api: Api;
  readonly pods: Pods;
  readonly shelf?: Shelf;
  readonly catalogue: Catalogue;
  readonly isolation: Isolation;

  constructor(readonly host: Host, readonly settings: Settings) {
    this.api = new Api(host, settings);
    this.pods = new Pods(this.api, settings.wait_seconds);
    this.shelf = settings.registry ? new Shelf(host, settings.registry) : undefined;
    this.catalogue = new Catalogue(this.pods, settings, this.shelf);
    this.isolation = new Isolation(this.pods, settings);
  }

  /** Such as `v1.34.1`. */
  async version(signal: AbortSignal): Promise<string> {
    const { gitVersion = "" } = await this.api.json<{ gitVersion?: string }>("GET", "/version", { signal })
      .catch((error) =>
        error instanceof SyntaxError
          ? { gitVersion: "" }
          : Promise.reject(this.api.failure("give its version", error))
      );
    if (Number(gitVersion.split(".")[1]) >= OLDEST_MINOR) return gitVersion;
    const problem = `the server at ${this.api.server} is ${
      gitVersion ? `Kubernetes ${gitVersion}` : "not Kubernetes"
    }`;
    throw this.host.fault("no_cluster", `${problem}; use Kubernetes 1.${OLDEST_MINOR} or later`);
  }

  /** Throws if the namespace would not admit such a pod. */
  admits(rootPowers: boolean, signal: AbortSignal): Promise<void> {
    const errand = { image: "none", owner: this.#nobody, network: "none", rootPowers } as const;
    return this.pods.tryOut(orderOf(errand, this.settings), signal);
  }

  async preflight(demands: readonly Demand[], signal: AbortSignal): Promise<void> {
    await this.version(signal);
    if (!demands.length) return;
    await this.admits(demands.some(({ rootPowers }) => rootPowers), signal);
    await requirePolicies(this.api, signal);
    await this.shelf?.tryPush(signal);
    for (
      const { image } of demands.toSorted((a, b) => Number(a.builds) - Number(b.builds)).slice(
        0,
        MOST_SAMPLES,
      )
    ) {
      try {
        return void await this.proveIsolation(image(), signal);
      } catch (error) {
        // What is wrong with one task's image is for its own attempts to report.
        const { stopsRun, code } = error as { stopsRun?: boolean; code?: string };
        if (signal.aborted || stopsRun || code === "no_room") throw error;
      }
    }
  }

  async proveIsolation(source: ImageSource, signal: AbortSignal): Promise<string[]> {
    const { id } = await this.prepareImage(source, signal);
    const architecture = await this.catalogue.architectureOf(id, signal);
    return await this.isolation.targets({ image: pullNameOf(id), architecture, owner: this.#nobody }, signal);
  }

  prepareImage(source: ImageSource, signal: AbortSignal): Promise<Image> {
    return this.catalogue.prepare(source, this.#nobody, signal);
  }

  create(spec: SandboxSpec, signal: AbortSignal): Promise<Sandbox> {
    signal.throwIfAborted();
    if (!spec.image) throw this.host.fault("no_image", "the task names no image; give one with --image");
    return new Launch(this, spec, signal).run();
  }

  get #nobody() {
    return { run_id: "", attempt_id: "", process: this.host.process };
  }
}

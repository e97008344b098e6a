import { Fault, messageOf } from "../../fault.ts";
import type {
  Call,
  Capability,
  Json,
  Options,
  Owner,
  Removal,
  SandboxProvider,
  SandboxSpec,
} from "../../plugin.ts";
import type { Configuration } from "../../task/plan.ts";
import type { Environment, TaskSpec } from "../../task/task.ts";
import type { Ports, Provided } from "../ports.ts";
import type { SandboxRecord } from "../../record.ts";
import { isSecret, templateOf } from "../../task/variables.ts";
import { NetworkLog } from "./network_log.ts";
import { SandboxWorkspace } from "./workspace.ts";

export const PINNED_ENV = { TZ: "UTC", LANG: "C.UTF-8", LC_ALL: "C.UTF-8", PYTHONHASHSEED: "0" };
/** Beyond a phase's own time limit: for set-up, capture and a busy host. */
const SPARE_LIFETIME_SECONDS = 45 * 60;
const PRUNE_MS = 120_000;

/** On whose behalf sandboxes are made, and where they are accounted for. */
export interface Scope {
  runId: string;
  attemptId: string;
  signal: AbortSignal;
  sandboxes: SandboxRecord[];
  /** Removals under way. The next step need not wait for them, but the scope's owner must. */
  removals: Promise<void>[];
}

export function newScope(signal: AbortSignal, runId = "none", attemptId = "none"): Scope {
  return { runId, attemptId, signal, sandboxes: [], removals: [] };
}

/** Waits until every sandbox of the scope is gone. */
export async function settle({ removals }: Scope): Promise<void> {
  for (let waited = 0; waited < removals.length; waited++) await removals[waited];
}

/** An abort removes sandboxes under whatever uses them, so the abort is the cause of any error that follows. */
export const rethrowIn = ({ signal }: Scope) => (error: unknown): never => {
  throw signal.aborted ? signal.reason : error;
};

export interface OpenSandbox extends Disposable {
  workspace: SandboxWorkspace;
  networks: NetworkLog;
}

export interface Placement {
  role: SandboxSpec["role"];
  task: TaskSpec;
  environment: Environment;
  image: string | undefined;
  toolkits?: SandboxSpec["toolkits"];
  workdir: string;
  folders?: string[];
  /** For a sandbox that starts as Harbor's do, or that joins one. */
  start?: Pick<SandboxSpec, "entrypoint" | "project" | "startSeconds" | "laterNetworks" | "beside">;
}

export function capabilitiesOf(provider: SandboxProvider, options: Options): readonly Capability[] {
  return provider.capabilitiesWith?.(options) ?? provider.capabilities;
}

/** A sandbox provider with its options. Every sandbox of the engine is made and removed here. */
export class Backend {
  readonly provider: SandboxProvider;
  readonly capabilities: readonly Capability[];

  constructor(
    readonly provided: Provided<SandboxProvider>,
    readonly options: Record<string, Json>,
    readonly ports: Ports,
  ) {
    this.provider = provided.value;
    this.capabilities = capabilitiesOf(this.provider, options);
  }

  get name(): string {
    return this.provided.name;
  }

  has(capability: Capability): boolean {
    return this.capabilities.includes(capability);
  }

  /** Whether what a set-up sandbox did can be stored, for later sandboxes to start from. */
  get keepsSetUp(): boolean {
    return this.has("snapshots") || this.has("setup-snapshots");
  }

  call(signal: AbortSignal): Call {
    return { options: this.options, signal };
  }

  ownerIn({ runId, attemptId }: Scope): Owner {
    return { run_id: runId, attempt_id: attemptId, process: this.ports.process };
  }

  /** The task's environment for the solver, as the user's options amend it. */
  forSolver(environment: Environment, timeoutSeconds = environment.timeout_seconds): Environment {
    const mode = this.options.network as "none" | "public" | undefined;
    return {
      ...environment,
      network: mode ? { mode } : environment.network,
      timeout_seconds: timeoutSeconds,
    };
  }

  /** Fills a Harbor task's `${VAR}` and `${VAR:-default}` from the host. */
  expand(task: TaskSpec, env: Record<string, string>): Record<string, string> {
    if (task.format !== "harbor") return env;
    const fill = (text: string) => {
      const { name, fallback } = templateOf(text) ?? {};
      if (name === undefined) return text;
      const value = this.ports.env[name];
      if (value && isSecret(name, value)) this.ports.secrets.add(value);
      if (value !== undefined || fallback !== undefined) return value ?? fallback!;
      throw new Fault("missing_variable", `task ${task.id} needs the variable ${name}; set it and run again`);
    };
    return Object.fromEntries(Object.entries(env).map(([key, text]) => [key, fill(text)]));
  }

  /** A failure here loses no result, so it is only a warning. */
  async prune(images: string[]): Promise<void> {
    try {
      await this.provider.pruneImages?.(images, this.call(AbortSignal.timeout(PRUNE_MS)));
    } catch (error) {
      const message = `an image could not be removed (${messageOf(error)}); run "proctor sandbox prune"`;
      this.ports.emit({ type: "warning", message });
    }
  }

  /** What removing an image would free. One that cannot be measured counts as nothing. */
  async bytesOf(image: string): Promise<number> {
    return await this.provider.imageBytes?.(image, this.call(AbortSignal.timeout(PRUNE_MS))).catch(() => 0) ??
      0;
  }

  /** Prunes an image once the sandboxes that are being removed have gone. */
  discard({ removals }: Scope, image: string): void {
    removals.push(Promise.all(removals).then(() => this.prune([image])));
  }

  /** Removes the sandboxes of an earlier try that were never seen to go. */
  async confirmRemovals({ sandboxes, signal }: Scope): Promise<void> {
    for (const record of sandboxes) {
      if (record.removal.status === "confirmed" || !this.provider.remove) continue;
      record.removal = await this.provider.remove(record.id, this.call(signal));
    }
  }

  /** Runs `use` in a new sandbox, whose removal has begun when this returns. */
  async within<T>(
    scope: Scope,
    placement: Placement,
    use: (workspace: SandboxWorkspace) => Promise<T>,
  ): Promise<T> {
    using opened = await this.open(scope, placement);
    return await use(opened.workspace).catch(rethrowIn(scope));
  }

  /** Makes a sandbox. Its removal begins when the result is disposed of, or at once if the scope aborts. */
  async open(scope: Scope, placement: Placement): Promise<OpenSandbox> {
    const { role, task, environment, start } = placement;
    const { user, network, limits } = environment;
    // A pack's commands on the host get exactly the environment that packs document, and a Harbor task gets Harbor's.
    const isExact = task.capture === "snapshot" || task.format === "pack" && !this.has("isolation");
    const pinned = isExact ? {} : PINNED_ENV;
    const lifted = task.start_up && this.has("entrypoints") && { unlimited: task.start_up.unlimited };
    scope.signal.throwIfAborted();
    const sandbox = await this.provider.create({
      role,
      image: placement.image,
      ...placement.toolkits && { toolkits: placement.toolkits },
      workdir: placement.workdir,
      ...placement.folders && { folders: placement.folders },
      user,
      rootPowers: environment.root_powers,
      network,
      limits,
      ...lifted,
      ...start,
      env: { ...pinned, ...this.expand(task, environment.env) },
      owner: this.ownerIn(scope),
      lifetimeSeconds: Math.ceil(environment.timeout_seconds) + SPARE_LIFETIME_SECONDS,
    }, this.call(scope.signal));

    const requested = { user, network, limits, ...lifted };
    const record: SandboxRecord = {
      role,
      id: sandbox.id,
      requested,
      effective: null,
      removal: { status: "unknown" },
    };
    scope.sandboxes.push(record);
    const earlier = scope.removals.length;
    const described = sandbox.describe().then((effective) => void (record.effective = effective), () => {});
    const phase = start?.entrypoint ? "start" : role === "verifier" ? "verify" : "solve";
    const networks = new NetworkLog(sandbox, record, described, phase, network);
    let removal: Promise<Removal> | undefined;
    const remove = () =>
      removal ??= sandbox.remove().catch((error): Removal => ({
        status: "unknown",
        error: messageOf(error),
      }));
    scope.signal.addEventListener("abort", remove);
    let isClosed = false;
    const close = () => {
      if (isClosed) return;
      isClosed = true;
      // A verifier that joined this sandbox's network goes first.
      const neighbours = start?.entrypoint ? scope.removals.slice(earlier) : [];
      scope.removals.push(
        Promise.all([networks.endPhase(), ...neighbours]).then(remove).then((result) => {
          scope.signal.removeEventListener("abort", remove);
          record.removal = result;
          if (result.status === "confirmed") return;
          const message =
            `sandbox ${sandbox.id} may still exist (${result.error}); run "proctor sandbox reap"`;
          this.ports.emit({ type: "warning", message });
        }),
      );
    };
    if (scope.signal.aborted) {
      close();
      throw scope.signal.reason;
    }
    const workspace = new SandboxWorkspace(sandbox, this.capabilities, scope.signal);
    return { workspace, networks, [Symbol.dispose]: close };
  }
}

export async function backendOf(
  { sandbox, options }: Configuration,
  ports: Ports,
): Promise<Backend | undefined> {
  return sandbox === null
    ? undefined
    : new Backend(await ports.registry.sandbox(sandbox), options.sandbox, ports);
}

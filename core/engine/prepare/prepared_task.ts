import { type Changes, entriesOf, type FileSet, withChanges } from "../../files/file_set.ts";
import { type Filtered, guard } from "../../grading/guard.ts";
import type { GuardedTask } from "../../grading/guarded_task.ts";
import type { Image, SandboxSpec } from "../../plugin.ts";
import { separateVerifierOf, stepsOf } from "../../task/steps.ts";
import type { Environment, Task } from "../../task/task.ts";
import { type Backend, type OpenSandbox, rethrowIn, type Scope, settle } from "../sandbox/backend.ts";
import { type Difference, differenceOf, listWorkspace } from "../sandbox/changes.ts";
import { Standby } from "../sandbox/standby.ts";
import { fileTimes } from "./file_times.ts";
import { addsWorkdir, placeRepository, placeWorkdir, scrub } from "./furnish.ts";
import { awaitStart, harborPlacement } from "./harbor_start.ts";
import type { Ports } from "../ports.ts";
import { type Preparation, prepare } from "./prepare.ts";
import type { SandboxWorkspace } from "../sandbox/workspace.ts";

export interface OpenOptions {
  /** Made to a verifier's starting state, under the hidden files. */
  changes?: Changes;
  /** Made last of all, over the hidden files too. */
  overlay?: Changes;
  /** A snapshot to start from instead: an equipped solver's, or a solver's result. */
  image?: string;
  toolkits?: SandboxSpec["toolkits"];
  timeoutSeconds?: number;
  /** The id of the solver's sandbox, whose network a verifier joins. */
  beside?: string;
  /** Start as Harbor does. The solver of a task that is captured as a snapshot always does. */
  harborStart?: boolean;
}

/** Which sandboxes get the variables that the image's shell start-up files set. */
export type StartUpUse = "neither" | "solver" | "both";

/** A task whose starting state is ready on one backend. Every sandbox of the task is opened here. */
export class PreparedTask {
  private constructor(
    readonly task: Task,
    readonly backend: Backend,
    readonly preparation: Preparation,
    readonly scope: Scope,
    readonly startUpUse: StartUpUse = "neither",
    private readonly standby?: Standby,
  ) {}

  static async prepare(task: Task, backend: Backend, scope: Scope): Promise<PreparedTask> {
    return new PreparedTask(task, backend, await prepare(task, backend, scope), scope);
  }

  /** The same task, with its sandboxes made for another owner. */
  scoped(scope: Scope): PreparedTask {
    return new PreparedTask(this.task, this.backend, this.preparation, scope, this.startUpUse);
  }

  usingStartUp(use: StartUpUse): PreparedTask {
    return new PreparedTask(this.task, this.backend, this.preparation, this.scope, use);
  }

  /** The same task, whose next verifier is the one that is waiting, if one is. */
  usingStandby(standby: Standby): PreparedTask {
    return new PreparedTask(this.task, this.backend, this.preparation, this.scope, this.startUpUse, standby);
  }

  /**
   * A verifier that can start while a solver works. It holds nothing hidden until it is taken, and there is none
   * unless the backend keeps the two apart and has room to spare.
   */
  verifierOnStandby(): Standby {
    const { check, verifier } = this.task.spec;
    const isSafe = !this.backend.has("queues") && this.backend.has("isolation") &&
      this.preparation.snapshot && check &&
      check.kind !== "reward" && verifier.network.mode === "none";
    return new Standby(
      this.scope,
      isSafe ? (scope) => this.scoped(scope).#create("verifier", {}) : undefined,
    );
  }

  /** The same starting state, seen as each of the solver's turns. Most tasks have one. */
  steps(): PreparedTask[] {
    return stepsOf(this.task).map((step) =>
      new PreparedTask(step, this.backend, this.preparation, this.scope, this.startUpUse)
    );
  }

  /** For a step that has one. */
  separateVerifier(): PreparedTask | undefined {
    const task = separateVerifierOf(this.task);
    const preparation = this.preparation.verifiers?.[this.task.step?.index ?? 0];
    return task && new PreparedTask(task, this.backend, preparation!, this.scope);
  }

  get ports(): Ports {
    return this.backend.ports;
  }

  get key(): string {
    return this.preparation.key;
  }

  get image(): Image | null {
    return this.preparation.image;
  }

  get start(): FileSet {
    return this.preparation.start;
  }

  get hidden(): FileSet {
    return this.preparation.hidden;
  }

  get fix(): Changes {
    return this.preparation.fix;
  }

  /** Whether a path is kept from the solver, so that a patch's section for it is dropped. */
  isWithheld = (path: string): boolean => this.preparation.scrub.files.includes(path);

  /** The content of `withheld.json`. */
  withheld(): Record<string, unknown> {
    const { spec, files } = this.task;
    const { withheld, scrub } = this.preparation;
    return {
      version: 1,
      files: withheld,
      check_files: [...files.check.files.keys()],
      fix_files: [...files.fix.files.keys()],
      git_history: scrub.repositories,
      network: this.backend.has("isolation") ? this.backend.forSolver(spec.solver).network.mode : "public",
    };
  }

  /**
   * Opens a fresh sandbox on the starting state. `setup` is the solver's view without its credentials; `parser` is
   * the verifier's without hidden files or network.
   */
  async open(role: SandboxSpec["role"], options: OpenOptions = {}): Promise<OpenSandbox> {
    const { task, preparation } = this;
    const opened = await (role === "verifier" && this.standby?.take() || this.#create(role, options));
    const { workspace } = opened;
    try {
      if (!preparation.snapshot && !options.image) await this.#furnish(workspace, role, options);
      if (this.#startsUp(role, options)) await awaitStart(workspace, task);
      if (role === "verifier") await this.#layVerifier(workspace, options);
      return opened;
    } catch (error) {
      opened[Symbol.dispose]();
      return rethrowIn(this.scope)(error);
    }
  }

  /** Does in one sandbox what a snapshot would hold for all. */
  async #furnish(
    workspace: SandboxWorkspace,
    role: SandboxSpec["role"],
    options: OpenOptions,
  ): Promise<void> {
    const { task, preparation } = this;
    if (task.spec.capture === "patch") {
      await placeRepository(workspace, task);
      await scrub(workspace, task, preparation.scrub, this.#environment(role, options).user);
    } else if (addsWorkdir(task)) {
      await placeWorkdir(workspace, task, task.spec.solver.user ?? this.image?.user ?? null);
    }
  }

  #startsUp(role: SandboxSpec["role"], { harborStart = false }: OpenOptions): boolean {
    return this.task.spec.capture === "snapshot" && (role === "solver" || harborStart);
  }

  #create(role: SandboxSpec["role"], options: OpenOptions): Promise<OpenSandbox> {
    const { task, backend, preparation } = this;
    const environment = this.#environment(role, options);
    const image = options.image ?? preparation.snapshot ?? preparation.image?.id;
    const side = role === "solver" ? role : "verifier";
    const { check } = task.spec;
    const scripts = side === "verifier" && check?.kind === "command" && check.dir?.startsWith("/") &&
      check.dir;
    return backend.open(this.scope, {
      role,
      task: task.spec,
      environment,
      image,
      toolkits: options.toolkits,
      workdir: preparation.workdir,
      ...scripts && { folders: [scripts] },
      ...options.beside && { start: { beside: options.beside } },
      ...this.#startsUp(role, options) &&
        harborPlacement(task, backend, side, environment, preparation.project),
    });
  }

  #environment(role: SandboxSpec["role"], { timeoutSeconds }: OpenOptions): Environment {
    const { solver, verifier } = this.task.step ? this.task.spec : stepsOf(this.task)[0].spec;
    const side = role === "solver" || role === "setup" ? "solver" : "verifier";
    const given = side === "solver" ? this.backend.forSolver(solver, timeoutSeconds) : verifier;
    const startUp = this.startUpUse === "both" || this.startUpUse === side ? this.preparation.startUp : {};
    const network = role === "parser" || role === "setup" ? { mode: "none" as const } : given.network;
    return { ...given, network, env: { ...startUp, ...given.env } };
  }

  async #layVerifier(
    workspace: SandboxWorkspace,
    { changes, overlay = new Map() }: OpenOptions,
  ): Promise<void> {
    const { fixPaths, trackedIgnored } = this.preparation;
    const sources = new Set([...fixPaths, ...trackedIgnored, ...this.hidden.files.keys()]);
    const all = new Map([...await this.#withHidden(changes), ...overlay]);
    await workspace.lay(this.start, all, await fileTimes(this.start, all, sources));
  }

  /** Runs `use` in a fresh sandbox, whose removal has begun when this returns. */
  async within<T>(
    role: SandboxSpec["role"],
    options: OpenOptions,
    use: (workspace: SandboxWorkspace) => Promise<T>,
  ): Promise<T> {
    using opened = await this.open(role, options);
    return await use(opened.workspace).catch(rethrowIn(this.scope));
  }

  /** Notes the state of a fresh sandbox. The result captures what changed since, and is asked once. */
  async watch(
    workspace: SandboxWorkspace,
    image = this.preparation.snapshot,
  ): Promise<() => Promise<Difference>> {
    // Every sandbox from one snapshot lists alike, so the listing is taken once.
    const key = image && `${this.key}.listing-${image}`;
    const cached = key ? await this.ports.cache.get<string | null>(key) : undefined;
    const before = cached === undefined ? await listWorkspace(workspace) : cached;
    if (key && cached === undefined) await this.ports.cache.put(key, before);
    return () => differenceOf(workspace, this.start, before, new Set(this.preparation.fixPaths));
  }

  /** Removes the snapshot and what is cached, once the task's sandboxes are gone. The image stays. */
  async discard(): Promise<void> {
    await settle(this.scope);
    if (this.preparation.snapshot) await this.backend.prune([this.preparation.snapshot]);
    await this.ports.cache.drop(this.key);
  }

  /** The same task for trials of the engine's or an oracle's own, whose sandboxes are no part of a record. */
  offRecord(): PreparedTask {
    return this.scoped({ ...this.scope, sandboxes: [] });
  }

  /** The repository as a verifier has it, given the changes that were kept. */
  async verifierFiles(kept: Changes): Promise<FileSet> {
    return withChanges(this.start, await this.#withHidden(kept));
  }

  async #withHidden(changes: Changes = new Map()): Promise<Changes> {
    const all = new Map(changes);
    for (const path of this.preparation.dropped ?? []) all.set(path, null);
    for await (const entry of entriesOf(this.hidden)) all.set(entry.path, entry);
    return all;
  }

  get guarded(): GuardedTask {
    const { check, protect, prompt } = this.task.spec;
    return { ...this.preparation, check, protect, prompt, parse: this.ports.parse };
  }

  guard(changes: Changes): Promise<Filtered> {
    return guard(this.guarded, changes);
  }
}

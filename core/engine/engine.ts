import { Fault } from "../fault.ts";
import { sortedJson } from "../json.ts";
import type { Json, Setting, Solver } from "../plugin.ts";
import type { Cell, Configuration, Plan } from "../task/plan.ts";
import type { Task } from "../task/task.ts";
import { Backend, backendOf, newScope, type Scope, settle } from "./sandbox/backend.ts";
import { runBatch, type RunOptions } from "./batch.ts";
import { settingOf, usesGateway } from "./solve/equip.ts";
import { type DiskOptions, ImageRota } from "./image_rota.ts";
import type { Ports, RunStore } from "./ports.ts";
import {
  checkSolver,
  checkTask,
  DEFAULT_SANDBOX,
  preflightBackend,
  resolveConfiguration,
  resolveSandbox,
} from "./preflight.ts";
import { prepareTask, Readiness } from "./readiness.ts";
import type { PreparedTask } from "./prepare/prepared_task.ts";

export interface PrepareOptions {
  sandbox?: string;
  options?: Record<string, Json>;
  signal: AbortSignal;
}

/** What one configuration brings together. */
interface Party {
  tasks: Task[];
  backend?: Backend;
  solver?: Solver;
  setting: Setting;
}

/** The one engine. Every spelling of a task, every solver and every sandbox goes through it. */
export class Engine {
  /** What `prove` has done for runs that have not begun, by their ids. Runs share nothing else. */
  readonly #proved = new Map<string, Readiness>();
  readonly #scopes = new Set<Scope>();

  constructor(readonly ports: Ports) {}

  /** Gives proper names, checks options and fills in their defaults. */
  resolve(configuration: Configuration): Promise<Configuration> {
    return resolveConfiguration(this.ports, configuration);
  }

  /** Refuses tasks, solvers and sandboxes that do not fit together. It needs no backend and no key. */
  async checkPlan(plan: Plan, { gradeOnly = false } = {}): Promise<Party[]> {
    const parties: Party[] = [];
    for (const cells of Map.groupBy(plan.cells, ({ configuration }) => sortedJson(configuration)).values()) {
      const { configuration } = cells[0];
      const backend = await backendOf(configuration, this.ports);
      const solver = gradeOnly ? undefined : (await this.ports.registry.solver(configuration.solver)).value;
      if (backend) { for (const { task } of cells) checkTask(task, backend); }
      if (solver) checkSolver(solver, configuration, backend);
      const setting = settingOf(configuration, backend);
      await solver?.check?.(setting);
      parties.push({ tasks: cells.map(({ task }) => task), backend, solver, setting });
    }
    return parties;
  }

  /** Also refuses a missing backend or key. With `gradeOnly`, stored patches stand in for the solvers. */
  async preflight(plan: Plan, signal: AbortSignal, options: { gradeOnly?: boolean } = {}): Promise<void> {
    const parties = await this.checkPlan(plan, options);
    for (const { solver, setting } of parties) {
      await solver?.preflight?.(setting);
      if (solver && usesGateway(solver, setting)) (await this.ports.gateway()).preflight(setting.model!);
    }
    const placeOf = ({ backend }: Party) => sortedJson([backend?.name ?? null, backend?.options ?? null]);
    for (const users of Map.groupBy(parties, placeOf).values()) {
      const { backend } = users[0];
      if (backend) await preflightBackend(backend, users.flatMap(({ tasks }) => tasks), signal);
    }
  }

  #scope(signal: AbortSignal, runId?: string): Scope {
    const scope = newScope(signal, runId);
    this.#scopes.add(scope);
    return scope;
  }

  #readinessOf(runId: string, signal: AbortSignal): Readiness {
    const proved = this.#proved.get(runId);
    this.#proved.delete(runId);
    return proved?.scope.signal === signal ? proved : new Readiness(this.ports, this.#scope(signal, runId));
  }

  /** Does now what the cell's first attempt would do before solving, and throws what that would record. */
  async prove(cell: Cell, signal: AbortSignal, runId = "none"): Promise<void> {
    const { refusal } = cell.task.spec;
    if (refusal) throw new Fault(refusal.code, refusal.message);
    if (cell.configuration.sandbox === null) return;
    const readiness = this.#readinessOf(runId, signal);
    try {
      await readiness.baseline(cell);
      await readiness.layer(cell);
    } catch (error) {
      await settle(readiness.scope);
      throw error;
    }
    this.#proved.set(runId, readiness);
  }

  /** Runs the attempts that the store does not have yet. `stopped` says why some may be left. */
  async run(plan: Plan, store: RunStore, options: RunOptions): Promise<{ stopped: Fault | null }> {
    const readiness = this.#readinessOf(store.runId, options.signal);
    const ended = await runBatch(readiness, plan, store, options);
    this.#scopes.delete(readiness.scope);
    return ended;
  }

  /** Prepares one task outside a run. */
  async prepare(task: Task, options: PrepareOptions): Promise<PreparedTask> {
    const { refusal } = task.spec;
    if (refusal) throw new Fault(refusal.code, refusal.message);
    const backend = await this.#backend(options);
    checkTask(task, backend);
    await preflightBackend(backend, [task], options.signal);
    return prepareTask(task, backend, this.#scope(options.signal));
  }

  /** Keeps tasks that are prepared one after another, outside a run, within a budget of disk. */
  rota(tasks: Task[], options: PrepareOptions, disk: DiskOptions): ImageRota {
    const backends = async () => [await this.#backend(options)];
    return new ImageRota(this.ports, tasks.map((task) => ({ task, backends })), disk, options.signal);
  }

  async #backend({ sandbox = DEFAULT_SANDBOX, options = {} }: PrepareOptions): Promise<Backend> {
    const resolved = await resolveSandbox(this.ports, sandbox, options);
    return new Backend(resolved.provided, resolved.options, this.ports);
  }

  /** Waits for the sandboxes that are still being removed. The process must not exit before. */
  async close(): Promise<void> {
    for (const scope of this.#scopes) await settle(scope);
  }
}

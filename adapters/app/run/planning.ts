import { basename, resolve } from "node:path";
import { Fault } from "../../../core/fault.ts";
import { forcesShared, refusalOfOffer } from "../../../core/engine/preflight.ts";
import { backendOf } from "../../../core/engine/sandbox/backend.ts";
import { digest } from "../../../core/json.ts";
import { labelledId, logicalId } from "../../store/identity.ts";
import type { Cell, Configuration, Labels, PackIdentity, Plan } from "../../../core/task/plan.ts";
import type { Task } from "../../../core/task/task.ts";
import { unsetVariables } from "../../../core/task/variables.ts";
import { listSome } from "../../../core/text.ts";
import type { Source, StoredPlan } from "../../store/plan_file.ts";
import { withVerifier } from "../harbor_options.ts";
import type { Context } from "../use_case.ts";
import { configurationsIn, optionsIn, SOLVER_FLAGS } from "./configurations.ts";
import { givenPatches } from "./given_patches.ts";
import type { RunOptions } from "./options.ts";
import { listTargets, reviewRows, type Target } from "./targets.ts";
import { flagOf, usage } from "../options.ts";

const MAX_RUN_ATTEMPTS = 1_000_000;
const CONFIGURATION_FLAGS = [...SOLVER_FLAGS, "sandbox", "configurations"];

export interface Planned {
  plan: Plan;
  sources: Source[];
  predictions: Pick<StoredPlan, "unpredicted" | "predicted_by">;
  /** One task, named by its own folder: it is refused when broken, and its verdicts decide the exit code. */
  single: boolean;
}

function defaultLabels({ solver, model }: Configuration, version: string): Labels {
  return {
    category: "coding",
    lane: "pi-coding",
    privacy_class: "internal",
    provider: model?.provider ?? "proctor",
    model: model?.name ?? `proctor-${solver}`,
    harness: { name: `proctor-${solver}`, version },
  };
}

/** Results are told apart by task and configuration id, in every table and export. */
function refuseTwins(planned: { source: Source; cells: Cell[] }[]): void {
  const places = new Map<string, string>();
  for (const { source, cells } of planned) {
    for (const { task, configuration } of cells) {
      const key = JSON.stringify([task.spec.id, configuration.id]);
      const other = places.get(key);
      if (other) {
        const message = `${other} and ${source.path} both have the task id "${task.spec.id}"`;
        throw new Fault("duplicate_task", `${message}; change one id, or run them apart`);
      }
      places.set(key, source.path);
    }
  }
}

/** A dry run needs no key, and other tasks can run without it, so this refuses nothing. */
function warnOfUnsetVariables(targets: Target[], context: Context): void {
  const unset = targets.flatMap((target) =>
    "task" in target
      ? unsetVariables(target.task, context.env).map((name) => ({ name, id: target.task.spec.id }))
      : []
  );
  for (const [name, some] of Map.groupBy(unset, ({ name }) => name)) {
    context.warn(
      `set the variable ${name}, without which these cannot run: ${listSome(some.map(({ id }) => id))}`,
    );
  }
}

/** The choice is made here, so that a dry run shows it. Each attempt records it too. */
async function warnOfSharedVerifiers(cells: Cell[], context: Context): Promise<void> {
  const { ports } = await context.engine();
  const rewarded = cells.filter(({ task }) => task.spec.capture === "snapshot");
  for (const [sandbox, some] of Map.groupBy(rewarded, ({ configuration }) => configuration.sandbox)) {
    const backend = await backendOf(some[0].configuration, ports);
    if (!backend?.has("entrypoints")) continue;
    const ids = new Set(some.flatMap(({ task }) => forcesShared(task, backend) ? task.spec.id : []));
    if (!ids.size) continue;
    const cause = `${sandbox} cannot take a snapshot of a solver's files`;
    context.warn(`${cause}, so these are graded in the solver's own container: ${listSome([...ids])}`);
  }
}

function identityOf(targets: Target[], paths: string[]): PackIdentity {
  const [first] = targets;
  if (targets.length === 1 && "pack" in first) return first.pack;
  const fingerprint = digest(targets.map((target) => target.source.digest));
  const folder = paths.length === 1 ? basename(resolve(paths[0])) : "";
  const name = targets.length === 1 && "task" in first ? first.task.spec.id : folder;
  const id = name.replace(/[^\w.-]+/g, "-").replace(/^[._-]+/, "") || "tasks";
  return { id, revision: fingerprint.slice(0, 12), fingerprint };
}

/** Turns the targets and options of `run` into one plan. It reads files, and touches no sandbox. */
export async function planRun(asked: RunOptions, context: Context): Promise<Planned> {
  const paths = asked.targets;
  const { listed, single } = await listTargets(paths, asked, context);
  const engine = await context.engine();

  const ids = new Set(listed.flatMap(({ id }) => id ?? []));
  const hasTasks = ids.size > 0;
  const configurations = hasTasks ? await configurationsIn(asked, context) : [];
  const stray = !hasTasks && CONFIGURATION_FLAGS.find((name) => Reflect.get(asked, name) !== undefined);
  if (stray) throw usage(`a pack names its own configurations; leave ${flagOf(stray)} out, or edit the pack`);

  const given = await givenPatches(asked, ids, context);
  const targets: Target[] = [];
  for (const { id, target } of listed) if (id === undefined || given(id)) targets.push(await target());
  reviewRows(targets, context);

  const taskCells = (task: Task): Promise<Cell[]> =>
    Array.fromAsync(configurations, async ({ configuration, materials }) => {
      const refusal = task.spec.offered &&
        refusalOfOffer(task, await engine.ports.registry.solver(configuration.solver));
      if (refusal && single) throw new Fault(refusal.code, refusal.message);
      const own = given(task.spec.id) ?? {};
      const labels = defaultLabels(configuration, context.version);
      return {
        logical_id: logicalId(task.hash, configuration, own.patch),
        task,
        configuration,
        labels,
        ...refusal && { refusal },
        ...own,
        materials,
      };
    });

  const extra = optionsIn(asked);
  const resolved = new Map<string, Configuration>();
  const packCell = async (cell: Cell): Promise<Cell> => {
    const { solver, sandbox } = cell.configuration.options;
    const options = { solver: { ...solver, ...extra.solver }, sandbox: { ...sandbox, ...extra.sandbox } };
    const key = JSON.stringify(cell.configuration);
    if (!resolved.has(key)) resolved.set(key, await engine.resolve({ ...cell.configuration, options }));
    // With other options it is no longer the cell that the pack's id names.
    const logical_id = labelledId(cell.logical_id, asked.option && digest(extra));
    return { ...cell, logical_id, configuration: resolved.get(key)! };
  };

  const planned = [];
  for (const target of targets) {
    const cells = "task" in target
      ? await taskCells(withVerifier(target.task, asked))
      : await Array.fromAsync(target.cells, packCell);
    planned.push({ source: target.source, cells });
  }
  refuseTwins(planned);
  warnOfUnsetVariables(targets, context);

  const cells = planned.flatMap((each) => each.cells)
    .map((cell) => ({ ...cell, logical_id: labelledId(cell.logical_id, asked.label) }));
  await warnOfSharedVerifiers(cells, context);
  const attempts = asked.attempts ?? 1;
  if (cells.length * attempts > MAX_RUN_ATTEMPTS) {
    throw usage(
      `${cells.length * attempts} attempts are over the limit of ${MAX_RUN_ATTEMPTS}; split the run`,
    );
  }
  // A run keeps its own copy of each row's task, and that is all that it resumes from.
  const sources = targets.flatMap((target) => "isRow" in target ? [] : target.source);
  const unpredicted = [...ids].filter((id) => !given(id));
  const predictions = {
    unpredicted: unpredicted.length ? unpredicted : undefined,
    predicted_by: given.model,
  };
  return { plan: { pack: identityOf(targets, paths), cells, attempts }, sources, single, predictions };
}

import { existsSync, statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { asFault, Fault } from "../../../core/fault.ts";
import { digest } from "../../../core/json.ts";
import type { Cell, PackIdentity } from "../../../core/task/plan.ts";
import { defaultEnvironment, makeTask, type Task, type TaskSpec } from "../../../core/task/task.ts";
import { listSome } from "../../../core/text.ts";
import { formatOf, isManifest, readTask, taskFolderOf } from "../../tasks/read_task.ts";
import type { Source } from "../../store/plan_file.ts";
import {
  type Candidate,
  type CandidateOptions,
  candidatesIn,
  firstSighting,
  isListing,
  namesRows,
} from "../candidates.ts";
import { usage } from "../options.ts";
import { selectionOf } from "../selection.ts";
import type { Context } from "../use_case.ts";

const MOST_WARNINGS = 10;

export type Target =
  | { source: Source; task: Task; isRow?: true }
  | { source: Source; pack: PackIdentity; cells: Cell[] };

/** What a target will be. A row is read only once it is known to be wanted. */
export interface Listed {
  /** The task's id. A pack has none. */
  id?: string;
  target(): Promise<Target>;
}

interface TargetOptions extends CandidateOptions {
  allowCommands?: boolean;
  allowAgents?: boolean;
}

function isPack(path: string): boolean {
  return existsSync(path) && !statSync(path).isDirectory() && !isManifest(path);
}

async function packAt(path: string, options: TargetOptions): Promise<Target> {
  const { planPack } = await import("../../tasks/pack/plan.ts");
  const { pack, cells } = await planPack(path, options);
  const content = digest([pack.fingerprint, ...cells.map((cell) => cell.task.hash)]);
  return {
    source: { kind: "pack", path: resolve(path), image: options.image, digest: content },
    pack,
    cells,
  };
}

/** Stands in for a task that cannot be read, so that it costs only its own attempts. */
function unreadableTask(id: string, format: TaskSpec["format"], error: unknown): Task {
  const { code, message } = asFault(error);
  return makeTask({
    id,
    format,
    prompt: "(The task could not be read.)",
    image: null,
    workspace: { path: null, in_image: false },
    check: null,
    fix: null,
    capture: "patch",
    solver: defaultEnvironment(1),
    verifier: defaultEnvironment(1),
    protect: [],
    refusal: { code, message },
  }, {});
}

async function taskAt(
  given: string,
  { image, allowHostAccess: allowHost }: TargetOptions,
  { alone = false } = {},
): Promise<Target> {
  // A refusal quotes the path and is part of the task's hash, which must not depend on the current folder.
  const path = resolve(given);
  const task = alone
    ? await readTask(given, { image, allowHost })
    : await readTask(path, { image, allowHost }).catch((error) =>
      unreadableTask(basename(path), formatOf(path) ?? "harbor", error)
    );
  return {
    source: { kind: "task", path, image, allow_host: allowHost || undefined, digest: task.hash },
    task,
  };
}

async function rowAt({ path, row, read }: Candidate): Promise<Target> {
  const task = await read().catch(async (error) => {
    if (asFault(error).code !== "invalid_row") throw error;
    const { toTaskId } = await import("../../tasks/bundle/schema.ts");
    return unreadableTask(toTaskId(row!.id), "bundle", error);
  });
  return { source: { kind: "task", path, digest: task.hash }, task, isRow: true };
}

function listing(target: Target): Listed {
  return { id: "task" in target ? target.task.spec.id : undefined, target: () => Promise.resolve(target) };
}

/** Lists what the command line names, each place once. `single` is whether that was one task's own folder. */
export async function listTargets(
  paths: string[],
  options: TargetOptions,
  context: Context,
): Promise<{ listed: Listed[]; single: boolean }> {
  const listed: Listed[] = [];
  const isNew = firstSighting();
  // A selection is made among all the targets together.
  const isSelecting = (selectionOf(options) ?? options.include ?? options.exclude) !== undefined;
  for (const group of isSelecting ? [paths] : paths.map((path) => [path])) {
    const isRows = await Promise.all(group.map((path) => namesRows(path, options)));
    const pack = group.find((path, at) => !isRows[at] && !isListing(path) && isPack(path));
    if (pack && isSelecting) throw usage(`${pack} is a pack, which is run whole; edit it to run fewer tasks`);
    if (pack) {
      if (isNew(pack)) listed.push(listing(await packAt(pack, options)));
      continue;
    }
    const found = await candidatesIn(group, options, context);
    const isFolder = paths.length === 1 && !isRows[0] && !isListing(paths[0]);
    if (isFolder && found[0].path === await taskFolderOf(paths[0])) {
      return { listed: [listing(await taskAt(found[0].path, options, { alone: true }))], single: true };
    }
    for (const candidate of found.filter(({ path }) => isNew(path))) {
      const { row, path } = candidate;
      listed.push(
        row ? { ...row, target: () => rowAt(candidate) } : listing(await taskAt(path, options)),
      );
    }
  }
  return { listed, single: false };
}

/** Says which rows are refused and what is special about the others. If nothing can run, it is the run that is refused. */
export function reviewRows(targets: Target[], context: Context): void {
  const specs = targets.flatMap((target) => "task" in target && target.isRow ? target.task.spec : []);
  const refusals = specs.flatMap(({ refusal }) => refusal ?? []);
  if (refusals.length === targets.length) throw new Fault(refusals[0].code, refusals[0].message);
  for (const { message } of refusals.slice(0, MOST_WARNINGS)) context.warn(`a row is refused: ${message}`);
  if (refusals.length > MOST_WARNINGS) context.warn(`in all, ${refusals.length} rows are refused`);
  for (const [caveat, some] of Map.groupBy(specs, ({ metadata }) => metadata?.caveat)) {
    if (caveat) context.warn(`${listSome(some.map(({ id }) => id))}: ${caveat}`);
  }
}

/** Refuses when a place that a run was planned from now holds something else. One that is gone does not matter. */
export async function refuseChangedSources(sources: readonly Source[], runId: string): Promise<void> {
  for (
    const { kind, path, image, allow_host, digest } of sources.filter((source) => existsSync(source.path))
  ) {
    const now = kind === "task"
      ? await taskAt(path, { image, allowHostAccess: allow_host })
      : await packAt(path, { image, allowCommands: true, allowAgents: true }).catch(() => undefined);
    if (now?.source.digest === digest) continue;
    throw new Fault(
      "task_changed",
      `the ${kind} ${path} has changed since run ${runId} began; restore it, or start a new run`,
    );
  }
}

/** The tasks that a command line names: folders of tasks, registries, repositories, files of rows and datasets. */
import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { Fault } from "../../core/fault.ts";
import type { Task } from "../../core/task/task.ts";
import { instanceOf, select } from "../datasets/select.ts";
import { isGitUrl } from "../host/git_remote.ts";
import { findTasks, isManifest, readTask } from "../tasks/read_task.ts";
import type { FindingOptions } from "./harbor_options.ts";
import { type DatasetOptions, meansDataset, selectionOf, type SelectionOptions } from "./selection.ts";
import type { Context } from "./use_case.ts";

export interface Candidate {
  /** A task's folder, or the place of a row in its file. */
  path: string;
  /** Present for a row, whose id is known before it is read. */
  row?: { id: string };
  read(): Promise<Task>;
}

export type CandidateOptions = SelectionOptions & DatasetOptions & FindingOptions & {
  image?: string;
  allowHostAccess?: boolean;
};

/** Whether a target is one of Harbor's registries or a git URL. */
export function isListing(target: string): boolean {
  return existsSync(target) ? /registry\.json$/.test(target) : isGitUrl(target);
}

/** Whether a target is a file of rows or the name of a dataset. */
export async function namesRows(target: string, options: DatasetOptions): Promise<boolean> {
  if (isListing(target)) return false;
  if (!existsSync(target)) return meansDataset(target, options);
  if (statSync(target).isDirectory() || isManifest(target)) return false;
  return await (await import("../datasets/files.ts")).holdsRows(target);
}

async function* rowsAt(
  target: string,
  options: CandidateOptions,
  context: Context,
): AsyncGenerator<Candidate> {
  const [{ rowSetting, rowsOf }, { bundleOfRow }, { taskOfFiles }] = await Promise.all([
    import("./dataset.ts"),
    import("../tasks/rows/kinds.ts"),
    import("../tasks/bundle/read.ts"),
  ]);
  const setting = rowSetting(options, context);
  // A refusal quotes the path and is part of a task's hash, which must not depend on the current folder.
  for await (
    const row of rowsOf(existsSync(target) ? resolve(target) : target, options, context)(0, Infinity)
  ) {
    context.signal.throwIfAborted();
    const read = async () => taskOfFiles(await bundleOfRow(row, setting));
    // A row without an id cannot even be listed, and reading it says what it lacks.
    yield { path: row.where, row: { id: instanceOf(row) ?? (await read()).spec.id }, read };
  }
}

/** Tests all the names that one task has against `--include` and `--exclude`. */
async function filterOf(
  { include, exclude }: FindingOptions,
): Promise<((names: string[]) => boolean) | undefined> {
  if (!include && !exclude) return undefined;
  const { default: picomatch } = await import("picomatch");
  const [wanted, unwanted] = [include, exclude].map((globs) =>
    globs && picomatch([...globs], { bash: true, dot: true, nonegate: true })
  );
  return (names) => names.some((name) => wanted?.(name) ?? true) && !names.some((name) => unwanted?.(name));
}

async function* foldersAt(
  target: string,
  options: CandidateOptions,
  context: Context,
): AsyncGenerator<string> {
  const isWanted = await filterOf(options);
  const listing = isListing(target) && await import("../tasks/harbor/listing.ts");
  if (listing && existsSync(target)) {
    for (const { name, folder } of await listing.tasksInRegistry(target, options.dataset, context)) {
      if (isWanted?.([name]) ?? true) yield await folder();
    }
    return;
  }
  for (const path of await findTasks(listing ? await listing.folderAtUrl(target, context) : target)) {
    const { id, metadata } = isWanted && await readTask(path).then(({ spec }) => spec, () => undefined) || {};
    const names = [basename(resolve(path)), id, metadata?.name].filter((name) => typeof name === "string");
    if (isWanted?.(names) ?? true) yield path;
  }
}

/** Makes a test that holds only the first time that it is given a place, by whatever path. */
export function firstSighting(): (path: string) => boolean {
  const seen = new Set<string>();
  return (path) => seen.size < seen.add(existsSync(path) ? realpathSync(path) : path).size;
}

async function* everyCandidate(targets: string[], options: CandidateOptions, context: Context) {
  const isNew = firstSighting();
  const isWanted = await filterOf(options);
  for (const target of targets) {
    if (!await namesRows(target, options)) {
      for await (const path of foldersAt(target, options, context)) {
        if (isNew(path)) {
          yield {
            path,
            read: () => readTask(path, { image: options.image, allowHost: options.allowHostAccess }),
          } as Candidate;
        }
      }
    } else if (isNew(target)) {
      for await (const found of rowsAt(target, options, context)) {
        if (isWanted?.([found.row!.id]) ?? true) yield found;
      }
    }
  }
}

/** Each place once, in order, less what the options of selection leave out. */
export async function candidatesIn(
  targets: string[],
  options: CandidateOptions,
  context: Context,
): Promise<Candidate[]> {
  const selection = selectionOf(options);
  const all = everyCandidate(targets, options, context);
  if (!selection) {
    const found = await Array.fromAsync(all);
    if (found.length || !(options.include ?? options.exclude ?? targets.find(isListing))) return found;
    throw new Fault(
      "no_task",
      `no task of ${targets.join(", ")} is left to run; check --include and --exclude`,
    );
  }
  const idOf = async ({ path, row, read }: Candidate) =>
    row?.id ?? await read().then(({ spec }) => spec.id, () => basename(resolve(path)));
  async function* identified() {
    for await (const candidate of all) {
      yield { candidate, id: "offset" in selection! ? undefined : await idOf(candidate) };
    }
  }
  const name = targets.length === 1 ? targets[0] : "the list of targets";
  const chosen = select({ items: identified(), idOf: ({ id }) => id, name, noun: "tasks" }, selection);
  return await Array.fromAsync(chosen, ({ candidate }) => candidate);
}

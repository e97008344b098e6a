import { existsSync } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { Fault } from "../../core/fault.ts";
import type { Task } from "../../core/task/task.ts";
import { byCodePoint } from "../../core/text.ts";
import type { ReadOptions } from "./harbor/container.ts";

const MANIFESTS = ["task.json", "task.toml"];
const MAX_SEARCH_DEPTH = 8;
/** In a folder that `mine` filled. The tasks that need review run only when their own folder is named. */
export const MINED = { ledger: "mined.jsonl", unreviewed: "needs-review" };

export const isManifest = (path: string): boolean => MANIFESTS.includes(basename(path));

/** Many Harbor tasks keep data of their own in a `task.json`. */
export function formatOf(dir: string): "bundle" | "harbor" | undefined {
  const has = (name: string) => existsSync(join(dir, name));
  if (has("task.toml") && (!has("task.json") || has("instruction.md") || has("steps"))) return "harbor";
  return has("task.json") ? "bundle" : undefined;
}

/** Reads a bundle or a Harbor task, given its folder or its manifest. */
export async function readTask(path: string, options: ReadOptions = {}): Promise<Task> {
  const dir = await taskFolderOf(path);
  const format = formatOf(dir);
  if (format === "bundle") return (await import("./bundle/read.ts")).readBundle(dir, options);
  if (format === "harbor") return (await import("./harbor/read.ts")).readHarborTask(dir, options);
  throw new Fault("no_task", `${dir} has no task.json or task.toml; name a bundle or a Harbor task`);
}

/** The task folders at or below a path, in order of name. It is a fault if there is none. */
export async function findTasks(path: string): Promise<string[]> {
  const found: string[] = [];
  const seen = new Set<string>();
  const visit = async (dir: string, depth: number): Promise<void> => {
    const real = await realpath(dir);
    if (seen.has(real)) return;
    seen.add(real);
    const names = (await readdir(dir)).sort(byCodePoint);
    // What a Harbor task copies into its image may have a task.json of its own.
    const isData = depth > 0 && !names.includes("description.md") &&
      /(^|\/)environment(\/|$)/.test(relative(path, dir));
    if (names.includes("task.toml") || (names.includes("task.json") && !isData)) return void found.push(dir);
    // A run root keeps copies of the tasks that it ran.
    if (depth === MAX_SEARCH_DEPTH || (names.includes("manifest.json") && names.includes("results"))) return;
    for (const name of names) {
      if (name.startsWith(".") || name === "node_modules") continue;
      if (name === MINED.unreviewed && names.includes(MINED.ledger)) continue;
      const child = join(dir, name);
      if ((await stat(child).catch(() => undefined))?.isDirectory()) await visit(child, depth + 1);
    }
  };
  await visit(await taskFolderOf(path), 0);
  if (found.length) return found;
  throw new Fault(
    "no_task",
    `there is no task.json or task.toml in or below ${path}; name a bundle, a Harbor task or a folder of them`,
  );
}

/** The folder that a path on the command line means. */
export async function taskFolderOf(path: string): Promise<string> {
  if (!existsSync(path)) throw new Fault("no_task", `${path} does not exist; check the path`);
  if ((await stat(path)).isDirectory()) return path;
  if (isManifest(path)) return dirname(path);
  throw new Fault(
    "no_task",
    `${path} is a file, not a task; name the folder that holds task.json or task.toml`,
  );
}

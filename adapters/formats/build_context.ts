import { posix } from "node:path";
import { type FileSet, parentsOf } from "../../core/files/file_set.ts";
import { MIB, readText } from "./document.ts";
import type { TaskFolder } from "./task_folder.ts";

export interface ContextRequest {
  /** The context's folder within the task. */
  root: string;
  dockerfile: string;
  /** Paths that stay out whatever `.dockerignore` says. */
  never?(path: string): boolean;
}

/** The files that `docker build` would send. The engine's API leaves `.dockerignore` to its client. */
export async function readBuildContext(folder: TaskFolder, request: ContextRequest): Promise<FileSet> {
  const { root, dockerfile, never } = request;
  const ignoreFile = posix.join(root, ".dockerignore");
  const rules = await folder.find(ignoreFile)
    ? await ignoreRules(await readText(folder.pathOf(ignoreFile), { maxBytes: MIB }))
    : [];
  const needed = new Set([...parentsOf(dockerfile), dockerfile]);
  const ignored = (path: string) => {
    const chain = [...parentsOf(path), path];
    return !needed.has(path) && rules.findLast(({ matches }) => chain.some(matches))?.exception === false;
  };
  // An exception may bring back a file inside an ignored folder, so then every folder has to be walked.
  const prunable = !rules.some((rule) => rule.exception);
  const all = await folder.files(root, (path) => never?.(path) || (prunable && ignored(path)));
  return {
    files: new Map([...all.files].filter(([path]) => !ignored(path))),
    read: (path) => all.read(path),
  };
}

async function ignoreRules(text: string) {
  const { default: picomatch } = await import("picomatch");
  const options = { dot: true, nobrace: true, noextglob: true, nonegate: true, strictSlashes: true };
  return text.split("\n").filter((line) => !line.startsWith("#")).flatMap((line) => {
    const exception = line.trim().startsWith("!");
    const pattern = posix.normalize(line.trim().slice(Number(exception)).trim()).replace(/^\/|\/$/g, "");
    if (pattern === "." || pattern === "") return [];
    const test = picomatch(pattern.replace(/(?<!\\)[()|]/g, "\\$&"), options);
    return [{ exception, matches: (path: string) => test(path) }];
  });
}

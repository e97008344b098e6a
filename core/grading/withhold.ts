import { posix } from "node:path";
import type { Check } from "../task/task.ts";
import { testLocator } from "./test_files.ts";

/**
 * The repository's files that hold declared tests. They are withheld and restored like hidden files. Source
 * with tests inside it (doctests, Rust modules) and files that the fix changes stay with the solver.
 */
export function gradedTestFiles(
  check: Check | null,
  paths: Iterable<string>,
  fixPaths: Iterable<string>,
): string[] {
  if (check?.kind !== "tests") return [];
  const locate = testLocator(paths);
  const files = new Set([...check.fail_to_pass, ...check.pass_to_pass].flatMap(locate));
  for (const path of fixPaths) files.delete(path);
  return [...files];
}

/** Whether a file is a compiled form of a withheld one, from which its source could be read back. */
export function isCompiledFrom(path: string, withheld: ReadonlySet<string>): boolean {
  const { dir, base, ext } = posix.parse(path);
  if (ext === ".pyc" || ext === ".pyo") {
    const folder = posix.basename(dir) === "__pycache__" ? posix.dirname(dir) : dir;
    return withheld.has(posix.join(folder, `${base.split(".")[0]}.py`));
  }
  const jvm = /^(.*?)(?:target\/test-classes|build\/classes\/\w+\/test)\/([^$]+)(?:\$.*)?\.class$/.exec(path);
  if (jvm) {
    const [, module, name] = jvm;
    return withheld.has(`${module}src/test/java/${name}.java`) ||
      withheld.has(`${module}src/test/kotlin/${name}.kt`);
  }
  const cargo = /^(.*?)target\/\w+\/(?:deps|incremental)\/(\w+)-\w+(?:[./].*)?$/.exec(path);
  if (cargo) return withheld.has(`${cargo[1]}tests/${cargo[2]}.rs`);
  const typescript = /^(.*)\.([cm]?)js(?:\.map)?$/.exec(path);
  return typescript !== null && withheld.has(`${typescript[1]}.${typescript[2]}ts`);
}

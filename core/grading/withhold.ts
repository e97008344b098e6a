import { posix } from "node:path";
import type { FileSet } from "../files/file_set.ts";
import type { Check } from "../task/task.ts";
import { looksLikeTest, testLocator } from "./test_files.ts";
import { findDefinitions } from "./tripwire/plant.ts";

/**
 * The repository's files that hold declared tests, found by the path in an id or else by the test's name. They
 * are withheld and restored like hidden files. Source with tests inside it (doctests, Rust modules) and files
 * that the fix changes stay with the solver.
 */
export async function findGradedTests(
  check: Check | null,
  files: FileSet,
  fixPaths: string[],
): Promise<string[]> {
  if (check?.kind !== "tests") return [];
  const locate = testLocator(files.files.keys());
  const declared = [...check.fail_to_pass, ...check.pass_to_pass];
  const found = new Set(declared.flatMap(locate));
  const pathless = declared.filter((id) => !locate(id).length && !/\.(py|[cm]?[jt]sx?)(::| [>›|] )/.test(id));
  // Python's ids name their module, so a bare name that matches there is a namesake.
  const candidates = [...files.files.keys()].filter((path) => looksLikeTest(path) && !path.endsWith(".py"));
  for (const { path } of pathless.length ? await findDefinitions(pathless, files, candidates) : []) {
    found.add(path);
  }
  for (const path of fixPaths) found.delete(path);
  return [...found];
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

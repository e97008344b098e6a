/** A refactoring leaves old tests behind that name what is gone. Restoring those must not fail the solver. */
import { posix } from "node:path";
import { type Changes, entryOf, type FileSet } from "../files/file_set.ts";
import type { TestsCheck } from "../task/task.ts";
import { decode, encode } from "../text.ts";
import type { GuardedTask } from "./guarded_task.ts";
import { declarationsIn } from "./languages/declarations.ts";
import { findTests, languageOf, type Source, sourceOf, textIn } from "./languages/mod.ts";
import { edited, replacement } from "./languages/syntax.ts";
import { mentions, testSide, type Text } from "./sides.ts";

/** Whether all that the solver did to this file was to follow the new names that it gave in `sources`. */
export async function onlyFollowsRenames(
  { start, parse }: GuardedTask,
  path: string,
  changes: Changes,
  sources: string[],
): Promise<boolean> {
  const [before, entry] = [languageOf(path) && await textIn(start, path), changes.get(path)];
  if (!before || entry?.kind !== "file") return false;
  const [old, now] = [before, decode(entry.content)].map((text) => text.split(/(\w+)/));
  const swaps = old.flatMap((word, at) => word === now[at] ? [] : [[word, now[at]]]);
  if (old.length !== now.length || !swaps.length || swaps.flat().some((word) => !/^\w+$/.test(word))) {
    return false;
  }

  const namesOf = async (textOf: (path: string) => string | undefined | Promise<string | undefined>) => {
    const names = new Set<string>();
    for (const each of sources) {
      const source = await sourceOf(parse, each, await textOf(each));
      if (!source) continue;
      for (const { name } of [posix.parse(each), ...declarationsIn(source.root)]) names.add(name);
    }
    return names;
  };
  const were = await namesOf((each) => textIn(start, each));
  const are = await namesOf((each) => changes.get(each) ? decode(changes.get(each)!.content) : undefined);
  return swaps.every(([from, to]) => were.has(from) && !are.has(from) && are.has(to) && !were.has(to));
}

/**
 * What to lay over the verifier's `files` so that they hold no ungraded test that the solver changed or deleted.
 * Such a test is dropped, and never taken from the solver.
 */
export async function withoutStaleTests(
  task: GuardedTask,
  check: TestsCheck,
  changes: Changes,
  files: FileSet,
): Promise<Changes> {
  const { start, hidden, parse } = task;
  const overlay: Changes = new Map();
  const ids = [...check.fail_to_pass, ...check.pass_to_pass];
  const support = await testSide(task);
  for (const [path, entry] of changes) {
    const [old, restored] = [await textIn(start, path), languageOf(path) && await textIn(files, path)];
    const theirs = entry ? decode(entry.content) : "";
    const source = old && restored !== theirs ? await sourceOf(parse, path, restored) : undefined;
    const tests = source?.language.tests(source.root).filter(({ name }) =>
      !path.endsWith(".py") || /^test/.test(name)
    );
    if (!source || !tests?.length) continue;
    const graded = new Set(
      (await findTests(parse, ids, files, [path], { computed: true })).map(({ start }) => start),
    );
    const others = support.filter((file) => file.path !== path);
    const isNeeded = graded.size > 0 || hidden.files.has(path) || /^(.*\/)?src\/.*\.rs$/.test(path) ||
      others.some((file) => dependsOn(file, source));
    const put = async (text: string) =>
      overlay.set(path, { ...await entryOf(files, path), content: encode(text) });
    if (!isNeeded) {
      // A runner refuses to start if a file that it is told to run is absent.
      if (
        path.endsWith(".rs") ||
        check.command.join(" ").includes(posix.basename(path)) && !path.endsWith(".go")
      ) await put("");
      else overlay.set(path, null);
      continue;
    }
    const stale = tests.filter(({ start, end }) => {
      const text = source.text.slice(start, end);
      return !graded.has(start) && old!.includes(text) && !theirs.includes(text);
    }).filter((test, _, all) => !all.some((outer) => outer.start < test.start && test.end <= outer.end));
    if (!stale.length) continue;
    const rest = edited(
      source.text,
      stale.map((test) => replacement(test, path.endsWith(".py") ? "pass" : "")),
    );
    await put(path.endsWith(".go") ? withBlankImports(rest) : rest);
  }
  return overlay;
}

/** In Go the files of a folder share their names, and elsewhere a file is imported by its own. */
function dependsOn({ path, text }: Text, source: Source): boolean {
  if (!source.path.endsWith(".go")) return mentions(text, posix.parse(source.path).name);
  const shared = declarationsIn(source.root).filter(({ node }) => node.type !== "field_declaration");
  return posix.dirname(path) === posix.dirname(source.path) &&
    shared.some(({ name }) => mentions(text, name));
}

/** Go refuses an import that nothing uses. */
function withBlankImports(text: string): string {
  return text.replace(
    /^import (\([^)]*\)|.*)/gm,
    (block) =>
      block.replace(
        /(?:(?!import)\b(\w+) +)?("(?:[^"]*\/)??([\w-]+)(?:[./]v\d+)?")/g,
        (spec, alias, path, name) =>
          text.includes(`${alias ?? name.replace(/^go-/, "")}.`) ? spec : `_ ${path}`,
      ),
  );
}

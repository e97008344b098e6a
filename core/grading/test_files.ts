import { parentsOf } from "../files/file_set.ts";

const TEST_NAME = new RegExp(
  "(^|/)(" + [
    /test_[^/]*\.py|[^/]*_test\.(py|go)|tests?\.py/,
    /[^/]*[.](test|spec)\.[cm]?[jt]sx?|[^/]*[-_]test\.[cm]?[jt]s|test(-[^/]*)?\.[cm]?js/,
  ].map((part) => part.source).join("|") + ")$",
);
const TEST_FOLDER = /(^|\/)(tests?|testing|specs?|__tests__|[a-z]+[-_]tests?)$/i;

/** Whether a runner would collect this file by its name alone. */
export function hasTestName(path: string): boolean {
  return TEST_NAME.test(path);
}

/** The folders above a path that are named for tests, outermost first. */
export function testFoldersOf(path: string): string[] {
  return parentsOf(path).filter((folder) => TEST_FOLDER.test(folder));
}

export function looksLikeTest(path: string): boolean {
  return hasTestName(path) || testFoldersOf(path).length > 0;
}

/**
 * Makes a function that gives the files which a test id names: by path (`a/b.py::test`, `a/b.js > title`) or by
 * dotted module or class (`a.b.Case.test`, `a.B#test`). The runner may have started in a subfolder, so a
 * name that is no path of the repository matches the paths that end with it.
 */
export function testLocator(paths: Iterable<string>): (id: string) => string[] {
  const byEnding = new Map<string, string[]>();
  const whole = new Set(paths);
  for (const path of whole) {
    if (!looksLikeTest(path)) continue;
    for (const ending of [path, ...parentsOf(path).map((parent) => path.slice(parent.length + 1))]) {
      const found = byEnding.get(ending);
      if (found) found.push(path);
      else byEnding.set(ending, [path]);
    }
  }
  return (id) => {
    const names = [id.split(/::| [>›|] /)[0].replace(/^\.\//, "")];
    const dotted = (/^\w+ \(([\w.]+)\)/.exec(id)?.[1] ?? /^[\w.]*/.exec(id)![0]).split(".");
    for (; dotted.length; dotted.pop()) {
      names.push(...["py", "java", "kt"].map((extension) => `${dotted.join("/")}.${extension}`));
    }
    const name = names.find((name) => byEnding.has(name));
    return name === undefined ? [] : whole.has(name) ? [name] : byEnding.get(name)!;
  };
}

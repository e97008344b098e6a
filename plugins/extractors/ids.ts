import type { TestResult } from "../../core/plugin.ts";

/** A result under the id that a person would paste, with the other spellings that a task may declare. */
export interface Found extends TestResult {
  aliases?: string[];
}

/**
 * A result is returned under every declared id that names it, or else under its own. An id that is some
 * test's own is never taken as another's alias.
 */
export function underDeclaredIds(found: Found[], declared: string[]): TestResult[] {
  const wanted = new Set(declared);
  const own = new Set(found.map((result) => result.id));
  return found.flatMap(({ aliases = [], ...result }) => {
    const ids = [result.id, ...aliases.filter((alias) => !own.has(alias))].filter((id) => wanted.has(id));
    return ids.length ? [...new Set(ids)].map((id) => ({ ...result, id })) : [result];
  });
}

/** The ways in which JavaScript runners and their users join a file, its suites and a title. */
export function javascriptNames(
  file: string | undefined,
  titles: string[],
): { id: string; aliases: string[] } {
  const names = [...[" > ", " › ", " ", "::"].map((joint) => titles.join(joint)), titles.at(-1)!];
  const inFile = file
    ? [" > ", "::", " › ", " | "].flatMap((joint) => names.map((name) => file + joint + name))
    : [];
  const [id, ...aliases] = [...inFile, ...names];
  return { id, aliases };
}

export function relativeTo(workdir: string, path: string): string {
  return path.startsWith(`${workdir}/`) ? path.slice(workdir.length + 1) : path;
}

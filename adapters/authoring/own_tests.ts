import { findTests, textIn } from "../../core/grading/languages/mod.ts";
import { withChanges } from "../../core/files/file_set.ts";
import { parse } from "../syntax/tree_sitter.ts";
import type { Sides } from "./interface.ts";

/** Of these tests, those that live in the fix itself: its doctests, and the unit tests that it writes beside its code. */
export async function testsInFix({ start, fix }: Sides, ids: string[]): Promise<Set<string>> {
  const paths = [...fix.keys()].filter((path) => fix.get(path));
  const modules = paths.map((path) =>
    path.replace(/^(src|lib)\/|(\/__init__)?\.py$/g, "").replaceAll("/", ".")
  );
  const own = new Set(
    ids.filter((id) =>
      paths.some((path) => id.startsWith(`${path}::`) || id.startsWith(`${path} - `)) ||
      // Rust numbers a doctest by its line, which any edit may move.
      /\.rs - .*\(line \d+\)/.test(id) || modules.some((module) => id.startsWith(`Doctest: ${module}`))
    ),
  );
  const inRust = paths.filter((path) => path.endsWith(".rs"));
  const tests = await findTests(parse, ids, withChanges(start, fix), inRust);
  for (const { source, start: from, end, ids: found } of tests) {
    const isOld = (await textIn(start, source.path))?.includes(source.text.slice(from, end));
    if (isOld) continue;
    for (const id of found) own.add(id);
  }
  return own;
}

/** How the harnesses apply a prediction. proctor's own way accepts more, and never cuts a hunk. */
import type { OfficialRule } from "../../task/task.ts";
import { bufferOf } from "../../text.ts";

/** Each way starts from a clean tree, and a patch that is in place after they all failed counts too. */
const SWE_BENCH = `
clean() { git checkout -- .; git clean -fd; }
git apply --verbose "$1" ||
  { clean; git apply --verbose --3way "$1"; } >/dev/null 2>&1 ||
  { clean; git apply --verbose --reject "$1"; } >/dev/null 2>&1 ||
  { clean; patch --batch --forward --fuzz=5 -p1 -i "$1"; } >/dev/null 2>&1 ||
  git apply --check --reverse "$1" 2>/dev/null`;

/** Shell scripts that apply the patch in the file `$1`. Their standard error is that of the first way. */
export const APPLYING: Partial<Record<OfficialRule, string>> = {
  "swe-bench": SWE_BENCH,
  "swe-bench-fail-only": SWE_BENCH,
  "swe-rebench-v2": 'git apply -v --3way --recount --ignore-space-change --whitespace=nowarn "$1"',
};

/** Less what `git apply` does not read: leading blank lines, the ids of blobs and the heading of a hunk. */
function gistOf(patch: Uint8Array): string {
  return bufferOf(patch).toString("latin1")
    .replace(/^\n+/, "")
    .replace(/\nindex [0-9a-f]+\.\.[0-9a-f]+(?: \d{6})?(?=\n--- )/g, "")
    .replace(/(\n@@ [-+\d, ]+ @@) [^\n]*/g, "$1");
}

/** Whether `given` is just what git writes for the changes that resulted, so that every tool applies it alike. */
export function isPlain(given: Uint8Array, resulting: Uint8Array): boolean {
  return given.length && resulting.length
    ? gistOf(given) === gistOf(resulting)
    : given.length === resulting.length;
}

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { gitDiffer } from "../../../adapters/host/differ.ts";
import { fileSetOf, sameAs } from "../../../core/files/file_set.ts";

const file = (path, content) => ({ path, kind: "file", mode: 0o644, content: Buffer.from(content) });
const setOf = (files) => fileSetOf(Object.entries(files).map(([path, content]) => file(path, content)));

/** The files that a patch changes, as text, or why it was rejected. */
async function applied(files, patch, skip) {
  const result = await gitDiffer.apply(setOf(files), Buffer.from(patch), skip);
  if ("rejected" in result) return result.rejected;
  return Object.fromEntries(
    [...result.changes].map(([path, entry]) => [path, entry && entry.content.toString()]),
  );
}

Deno.test("any change is diffed and applied exactly", async () => {
  const path = fc.constantFrom(
    "a",
    "a b.txt",
    "d/ü",
    'd/q"\\',
    "-n",
    "t\tx\n",
    "d/e/*[1]",
    ".gitattributes",
    "git~1",
  );
  const line = fc.constantFrom(
    "x\n",
    "y\r\n",
    "\n",
    " \n",
    "z",
    "++ a\r\n",
    "-- a\n",
    "\x96\n",
    "\0",
    "* text\n",
  );
  const content = fc.array(line, { maxLength: 8 }).map((lines) => Buffer.from(lines.join(""), "latin1"));
  const entry = fc.oneof(
    {
      weight: 5,
      arbitrary: fc.record({ path, content, kind: fc.constant("file"), mode: fc.constantFrom(0o644, 0o755) }),
    },
    { weight: 1, arbitrary: path.map((at) => ({ ...file(at, "../target"), kind: "symlink", mode: 0o755 })) },
  );
  const tree = fc.uniqueArray(entry, { selector: ({ path }) => path });
  await fc.assert(
    fc.property(tree, tree, async (before, after) => {
      const base = fileSetOf(before);
      const changes = new Map(before.map(({ path }) => [path, null]));
      for (const entry of after) {
        if (sameAs(entry, base.files.get(entry.path))) changes.delete(entry.path);
        else changes.set(entry.path, { ...entry });
      }
      assert.deepEqual(await gitDiffer.apply(base, await gitDiffer.diff(base, changes)), {
        changes,
        skipped: [],
      });
    }),
    { seed: 11, numRuns: 60 },
  );
});

const BEFORE = "one  \n\ntwo\nthree\n\n";
const AFTER = "one  \n\n2\nthree\n\n";
const PATCH = "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1,5 +1,5 @@\n one  \n \n-two\n+2\n three\n \n";
const crlf = (text) => text.replaceAll("\n", "\r\n");

Deno.test("a patch that was saved again still applies", async () => {
  for (
    const patch of [
      `\ufeff${PATCH}`,
      crlf(PATCH),
      `\ufeff${crlf(PATCH).trimEnd()}`,
      PATCH.trimEnd(),
      `Subject: a fix\n\n${PATCH}-- \n2.39\n`,
      PATCH.replace(/^diff.*\n/, ""),
      PATCH.replace(/ [ab]\//g, " "),
    ]
  ) assert.deepEqual(await applied({ f: BEFORE }, patch), { f: AFTER }, JSON.stringify(patch));
  assert.deepEqual(await applied({ f: BEFORE }, PATCH.replace(/ +$/gm, "")), { f: AFTER });
});

Deno.test("a CRLF file keeps its line ends, however the patch's were changed", async () => {
  const exact = Buffer.from(
    await gitDiffer.diff(setOf({ f: crlf(BEFORE) }), new Map([["f", file("f", crlf(AFTER))]])),
  );
  for (const patch of [exact, crlf(exact.toString()), PATCH, crlf(PATCH)]) {
    assert.deepEqual(await applied({ f: crlf(BEFORE) }, patch), { f: crlf(AFTER) });
  }
});

Deno.test("a patch is never reversed, half applied or let out of the repository", async () => {
  const added = (path) =>
    `diff --git a/${path} b/${path}\nnew file mode 100644\n--- /dev/null\n+++ b/${path}\n@@ -0,0 +1 @@\n+x\n`;
  assert.match(await applied({ f: AFTER }, PATCH), /patch failed: f:1/);
  assert.match(await applied({ f: "other\n" }, added("new") + PATCH), /patch failed/);
  assert.match(
    await applied({ f: BEFORE }, PATCH.slice(0, PATCH.indexOf("+2"))),
    /corrupt patch|patch failed/,
  );
  assert.match(await applied({}, added("../x")), /outside the repository/);
  assert.match(await applied({}, added(".git/hooks/x")), /invalid path/);
  assert.match(await applied({ "d/f": "" }, added("d")), /both a file and a folder/);
  assert.match(await applied({ d: "" }, added("d/f")), /both a file and a folder/);
  assert.match(await applied({}, "just words"), /not a unified diff/);
});

Deno.test("renames apply, and sections for withheld paths are dropped", async () => {
  const rename = (from, to) =>
    `diff --git a/${from} b/${to}\nsimilarity index 100%\nrename from ${from}\nrename to ${to}\n`;
  assert.deepEqual(await applied({ a: "x" }, rename("a", "b")), { a: null, b: "x" });
  const patch = PATCH.replaceAll("/f", "/t[1]") + rename("hidden", "moved") + PATCH;
  assert.deepEqual(await applied({ f: BEFORE }, patch, (path) => ["t[1]", "hidden"].includes(path)), {
    f: AFTER,
  });
});

Deno.test("a small patch that would write past the limit is refused before it is inflated", async () => {
  const binary = (...sizes) =>
    `diff --git a/f b/f\nindex 1..2\nGIT binary patch\n${
      sizes.map((size) => `literal ${size}\nHcmV?d00001\n\n`).join("")
    }`;
  const copies = Array.from(
    { length: 200 },
    (_, at) => `diff --git a/f b/${at}\nsimilarity index 100%\ncopy from f\ncopy to ${at}\n`,
  );
  for (const patch of [binary(2 ** 30), binary(0, 2 ** 30), copies.join("")]) {
    await assert.rejects(applied({ f: "x".repeat(2 ** 20) }, patch), { code: "too_large" });
  }
});

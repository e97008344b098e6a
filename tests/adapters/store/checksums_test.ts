import assert from "node:assert/strict";
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { checksumsOf, listFiles, verifyChecksums } from "../../../adapters/store/checksums.ts";
import { sha256 } from "../../../core/json.ts";
import { folder, writeFiles } from "../../support/cli.ts";

Deno.test("files are listed by path segment, and hashed whole however long", () => {
  const long = "x".repeat(600_000);
  using dir = folder({ "environment.json": "", "environment/b": long, "a b": "" });
  assert.deepEqual(listFiles(dir.path), ["a b", "environment/b", "environment.json"]);
  assert.equal(checksumsOf(dir.path, ["environment/b"]), `${sha256(long)}  environment/b\n`);
});

Deno.test("a list of checksums must be well formed and match exactly the files there", () => {
  const line = (path) => `${sha256("x")}  ${path}\n`;
  const badPath = "repeats a path or leaves the folder";
  const cases = [
    [line("b/c") + line("a"), []],
    [line("a"), ["b/c: added"]],
    [line("a") + line("b/c") + line("d"), ["d: missing"]],
    [line("a") + line("b/c") + line("a/d"), ["a/d: missing"]],
    [line("a") + line("b/c") + line("b"), ["b: not a regular file"]],
    [line("a") + line("a"), [`checksums.sha256: line 2 ${badPath}`]],
    [line("../a"), [`checksums.sha256: line 1 ${badPath}`]],
    [line("/a"), [`checksums.sha256: line 1 ${badPath}`]],
    [line("a").toUpperCase(), ["checksums.sha256: line 1 is malformed"]],
    ["", ["checksums.sha256: not a list of checksums"]],
  ];
  for (const [list, problems] of cases) {
    using dir = folder({ "a": "x", "b/c": "x", "checksums.sha256": list });
    assert.deepEqual(verifyChecksums(dir.path), problems, list);
  }
});

Deno.test("a link in place of a file is a change, even to the same bytes", () => {
  using dir = folder({ a: "x", b: "x" });
  writeFiles(dir.path, { "checksums.sha256": checksumsOf(dir.path, ["a", "b"]) });
  rmSync(join(dir.path, "a"));
  symlinkSync("b", join(dir.path, "a"));
  assert.deepEqual(verifyChecksums(dir.path), ["a: not a regular file"]);
});

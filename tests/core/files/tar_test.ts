import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { randomBytes } from "node:crypto";
import { packTar, unpackTar } from "../../../core/files/tar.ts";

const file = (path, content = "x") => ({ path, kind: "file", mode: 0o644, content: Buffer.from(content) });

async function unpacked(archive) {
  const entries = [];
  for await (const { path, kind, mode, content } of unpackTar(archive)) {
    entries.push({ path, kind, mode, content: Buffer.from(await content()) });
  }
  return entries;
}

Deno.test("odd names, links and empty files survive an archive", async () => {
  const entries = [
    file("a b/ü\n-x"),
    file("long/".repeat(60) + "name", ""),
    { ...file("link", "../".repeat(50) + "é"), kind: "symlink" },
    { ...file("big", "y".repeat(300_000)), mode: 0o755 },
  ];
  assert.deepEqual(await unpacked(packTar(entries)), entries);
});

Deno.test("a path that leaves the archive's folder is refused", async () => {
  for (const path of ["../x", "a/../../x", "/etc/x"]) {
    await assert.rejects(unpacked(packTar([file(path)])), /outside its folder/);
  }
});

Deno.test("an archive that is cut short is an error, not a shorter file", async () => {
  const whole = Buffer.concat(await Array.fromAsync(packTar([file("a", "y".repeat(5000))])));
  await assert.rejects(unpacked([whole.subarray(0, 2000)]));
});

Deno.test("an archive hands on a large file in pieces", async () => {
  const content = randomBytes(5 * 2 ** 20 + 513);
  const pieces = await Array.fromAsync(packTar([file("large", content)]));
  assert.ok(pieces.every(({ length }) => length <= 2 ** 20));
  assert.ok(Buffer.concat(pieces).subarray(512, 512 + content.length).equals(content));
});

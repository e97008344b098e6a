import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { Subject } from "../../../adapters/conformance/probe.ts";
import { textFile } from "../../../adapters/conformance/small_task.ts";
import { packTar } from "../../../core/files/tar.ts";
import { decode } from "../../../core/text.ts";
import plugin from "../../../plugins/local/mod.ts";
import { folder } from "../../support/cli.ts";
import { NEVER, providerOf } from "../../support/sandboxes.ts";

const open = (changes) => new Subject(providerOf(plugin).provider, {}).open(NEVER, changes);

Deno.test("a command gets the documented environment alone, and its signal is told", async () => {
  await using probe = await open({ env: { ADDED: "1" } });
  const names = decode((await probe.exec(["env"])).stdout).match(/^\w+/gm);
  assert.deepEqual(names.sort(), ["ADDED", "HOME", "LANG", "LC_ALL", "PATH"]);
  const { exitCode, signal } = await probe.sh("kill -SEGV $$");
  assert.deepEqual([exitCode, signal], [139, 11]);
  assert.equal((await probe.sh("exit 139")).signal, undefined);
});

Deno.test("a timeout and a removal end processes that left their session", {
  ignore: process.platform !== "linux",
}, async () => {
  await using probe = await open();
  const escape = (name) =>
    `env -i setsid sh -c 'echo $$ >${name}; exec sleep 100' >/dev/null 2>&1 &
    until [ -s ${name} ]; do sleep 0.05; done`;
  const lives = (pid) => existsSync(`/proc/${pid}/cwd`);
  const daemon = await probe.text(`${escape("daemon")}; cat daemon`);
  const stop = new AbortController();
  await assert.rejects(
    probe.sh(`${escape("child")}; echo up; wait`, { signal: stop.signal, onStdout: () => stop.abort() }),
  );
  assert.deepEqual([await probe.text("cat child"), daemon].map(lives), [false, true]);
  await probe.text("mkdir -p locked/in && chmod 0 locked");
  assert.deepEqual(await probe.sandbox.remove(), { status: "confirmed" });
  assert.deepEqual([lives(daemon), existsSync(probe.sandbox.id)], [false, false]);
});

Deno.test("an upload never writes outside the sandbox's folder", async () => {
  using outside = folder();
  await using probe = await open();
  const { sandbox } = probe;
  await probe.text(`ln -s ${outside.path} link`);
  for (
    const [dir, path] of [["/", `${outside.path.slice(1)}/a`], [sandbox.scratch, "link/a"], [
      outside.path,
      "a",
    ]]
  ) {
    await assert.rejects(sandbox.upload(dir, packTar([textFile(path, "")])), { code: "unsupported" });
  }
  assert.deepEqual(readdirSync(outside.path), []);
  await sandbox.upload("/", packTar([textFile(join(sandbox.scratch, "a").slice(1), "inside")]));
  assert.equal(await probe.text("cat a"), "inside");
});

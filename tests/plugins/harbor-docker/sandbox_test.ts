import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { textFile } from "../../../adapters/conformance/small_task.ts";
import { SandboxWorkspace } from "../../../core/engine/sandbox/workspace.ts";
import { packTar } from "../../../core/files/tar.ts";
import { decode } from "../../../core/text.ts";
import { docker, dockerTest, IMAGES } from "../../support/needs.ts";
import { dockerWith, engineProxy, NEVER } from "../../support/sandboxes.ts";

const inspect = (id) => JSON.parse(docker("inspect", id).stdout)[0];
const SMALL = { cpus: 1, memory_mb: 64, pids: 64 };

dockerTest("a container is labelled and confined, and its settings hold no variable", async () => {
  const { open } = await dockerWith(IMAGES.busybox);
  await using probe = await open({
    env: { KEY: "marker-value" },
    limits: { ...SMALL, cpus: 4000, storage_mb: 900 },
  });
  const { Config, HostConfig, Mounts } = inspect(probe.sandbox.id);
  assert.equal(Config.Labels["proctor.run"], probe.spec.owner.run_id);
  assert.deepEqual([Mounts, HostConfig.NetworkMode], [[], "none"]);
  // Podman spells the capabilities out.
  assert.match(HostConfig.CapDrop.join(), /^ALL$|CHOWN.*SETUID/);
  assert.doesNotMatch(JSON.stringify(Config), /marker-value/);
  assert.equal(
    await probe.text("echo $KEY; grep CapBnd /proc/self/status"),
    "marker-value\nCapBnd:\t0000000000000000",
  );
  const { limits } = await probe.sandbox.describe();
  const cores = Number(docker("info", "--format", "{{.NCPU}}").stdout);
  assert.deepEqual(
    [limits.cpus, limits.memory_mb, limits.pids],
    [cores, 64, 64],
    "the limits in force, not those asked for",
  );
});

dockerTest("the container outlives what its commands do to it", async (t) => {
  const { open } = await dockerWith(IMAGES.python);
  await using probe = await open({ workdir: "/proctor", limits: SMALL });

  await t.step("a memory kill is reported even when the command hides it, and only once", async () => {
    const hidden = await probe.sh("tail /dev/zero; exit 0");
    assert.deepEqual([hidden.exitCode, hidden.outOfMemory], [0, true]);
    const killed = await probe.sh("kill -9 $$");
    assert.deepEqual([killed.exitCode, killed.outOfMemory], [137, undefined]);
  });
  await t.step("a timeout spares an earlier command's daemon, and leaves no zombie", async () => {
    await probe.text("sleep 71 >/dev/null 2>&1 &");
    assert.ok((await probe.sh("(env -i setsid sleep 72 &); sleep 73", { timeoutMs: 1000 })).timedOut);
    assert.deepEqual((await probe.text("cat /proc/[0-9]*/cmdline; :")).match(/sleep.7\d/g), [
      "sleep\x0071",
    ]);
    assert.equal(await probe.text("cat /proc/[0-9]*/status | grep -c zombie; :"), "0");
  });
});

dockerTest("a memory kill is reported though the engine's event is late", async () => {
  using proxy = await engineProxy();
  proxy.holdEvents();
  const { open } = await dockerWith(IMAGES.python, { env: { DOCKER_HOST: proxy.address } });
  // Root's container has no channel, so it is asked in another way.
  for (const user of ["1000:1000", "0:0"]) {
    await using probe = await open({ workdir: "/proctor", limits: SMALL, user });
    const endings = [];
    for (const line of ["tail /dev/zero; exit 1", "exit 1", "tail /dev/zero; exit 0", "exit 0"]) {
      const { exitCode, outOfMemory } = await probe.sh(line);
      endings.push([exitCode, outOfMemory]);
    }
    assert.deepEqual(endings, [[1, true], [1, undefined], [0, true], [0, undefined]], user);

    const waiting = probe.sh("touch /tmp/begun; until [ -e /tmp/over ]; do sleep 0.1; done");
    await probe.sh("until [ -e /tmp/begun ]; do sleep 0.1; done; tail /dev/zero");
    await probe.sh("touch /tmp/over");
    assert.ok((await waiting).outOfMemory, "a command that ends first does not take the news from another");
  }
});

dockerTest("killing every process, or using them all up, loses no file", async () => {
  const { open } = await dockerWith(IMAGES.python);
  const hog = "import os, time\nwhile True:\n  try: os.fork()\n  except OSError: time.sleep(0.05)";
  const abuse = async () => {
    await using probe = await open({ workdir: "/proctor", limits: SMALL });
    const workspace = new SandboxWorkspace(probe.sandbox, [], NEVER);
    await workspace.writeFile("/proctor/work", "kept");
    await probe.sh("kill -9 -1");
    assert.equal(decode(await workspace.readFile("/proctor/work")), "kept");
    assert.ok((await probe.exec(["python3", "-c", hog], { timeoutMs: 1500 })).timedOut);
    assert.equal(await probe.text("cat work; cat /proc/[0-9]*/comm | grep -c python; :"), "kept0");
  };
  // A busy Docker 20.10 sometimes removes a container that it was asked to restart. An attempt is then tried again.
  const again = (error) => error.code === "sandbox_lost" && error.retryable ? abuse() : Promise.reject(error);
  await abuse().catch(again).catch(again);
});

dockerTest("a container removes itself when its lifetime is over", async () => {
  const { open } = await dockerWith(IMAGES.busybox);
  await using probe = await open({ lifetimeSeconds: 1 });
  for (let tries = 0; inspect(probe.sandbox.id); await sleep(250)) {
    assert.ok(tries++ < 240, "it is still there");
  }
  await assert.rejects(probe.sh(":"), { code: "sandbox_lost", retryable: true });
});

dockerTest(
  "small jobs need no exec and no archive call, and never use a tar from the workspace",
  async () => {
    using proxy = await engineProxy();
    const { open } = await dockerWith(IMAGES.python, { env: { DOCKER_HOST: proxy.address } });
    await using probe = await open({ workdir: "/proctor", env: { PATH: "/proctor:/usr/bin", WORD: "it's" } });
    const workspace = new SandboxWorkspace(probe.sandbox, [], NEVER);
    const content = randomBytes(5000);
    proxy.requests.length = 0;
    await workspace.writeFile("tar", "#!/bin/sh\nexit 0\n", { mode: 0o755 });
    await workspace.writeFile("a b/data", content);
    assert.deepEqual(await workspace.readFile("a b/data"), content);
    const echoed = await workspace.exec(["sh", "-c", 'cat; echo "$WORD $1" >&2', "sh", "$x"], {
      stdin: content,
      brief: true,
    });
    assert.deepEqual([[...echoed.stdout], decode(echoed.stderr)], [[...content], "it's $x\n"]);
    assert.deepEqual(proxy.requests.filter((request) => !request.includes("/attach")), []);

    assert.equal((await workspace.exec(["sh", "-c", "exit 3"], { brief: true })).exitCode, 3);
    await probe.sandbox.upload("/", packTar([textFile("outside", "only the engine may write here")]));
    assert.equal(await probe.text("stat -c %u:%g /outside"), "1000:1000");
  },
);

dockerTest("a named user owns uploads, and a user who was handed /root has it as home", async () => {
  const { provider, call, open } = await dockerWith(IMAGES.python);
  await using setup = await open({ role: "setup", user: "0:0", rootPowers: true });
  await setup.text("chown -R nobody /root");
  const image = await setup.sandbox.snapshot(randomUUID());
  try {
    await using probe = await open({ image, user: "nobody" });
    await probe.sandbox.upload("/", packTar([textFile("file", "")]));
    assert.equal(await probe.text("stat -c %U /file; echo $HOME"), "nobody\n/root");
    assert.equal(await probe.text("id -u", { root: true }), "0");
    await assert.rejects(open({ user: "no-such-user" }), {
      code: "bad_image",
      message: /no user "no-such-user"/,
    });
  } finally {
    await provider.pruneImages([image], call);
  }
});

dockerTest("an engine that dies gives a retryable fault, and an unconfirmed removal", async () => {
  using proxy = await engineProxy();
  const { open } = await dockerWith(IMAGES.busybox, { env: { DOCKER_HOST: proxy.address } });
  await using probe = await open();
  await assert.rejects(probe.sh("echo up; sleep 100", { onStdout: proxy.cut }), {
    code: "no_docker",
    retryable: true,
  });
  await assert.rejects(probe.sandbox.download("/bin/sh"), { code: "no_docker" });
  assert.equal((await probe.sandbox.remove()).status, "unknown");
  proxy.mend();
  assert.equal((await probe.sandbox.remove()).status, "confirmed");
});

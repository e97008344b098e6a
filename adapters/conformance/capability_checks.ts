import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { capabilitiesOf } from "../../core/engine/sandbox/backend.ts";
import { packTar } from "../../core/files/tar.ts";
import { sha256 } from "../../core/json.ts";
import type { Capability, SandboxSpec } from "../../core/plugin.ts";
import { decode, encode } from "../../core/text.ts";
import { temporaryFolder } from "../host/temporary.ts";
import { type Check, expect, expectSame, Skipped } from "./check.ts";
import type { Probe, Subject } from "./probe.ts";
import { projectChecks } from "./project_checks.ts";

const ROOT = { user: "0:0", rootPowers: true };

async function hostIsHidden(probe: Probe): Promise<void> {
  using folder = temporaryFolder("host-only");
  const marker = folder.path;
  const { exitCode } = await probe.exec(["/bin/sh", "-c", '[ -e "$0" ]', marker]);
  expect(exitCode === 1, `commands can see the host's ${marker}`);
  expect(await probe.sandbox.download(marker) === null, `download() reaches the host's ${marker}`);
  const own = `/proc/${process.pid}/cmdline`;
  if (!existsSync(own)) return;
  expect(
    decode((await probe.exec(["cat", own])).stdout) !== decode(readFileSync(own)),
    "commands can see proctor's process",
  );
}

/** The only address that is ever tried is a port that this check itself opens on the host's loopback. */
async function networkIsOff(probe: Probe): Promise<void> {
  let reached = false;
  const server = createServer((socket) => (reached = true, socket.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    const { port } = server.address() as AddressInfo;
    const { exitCode } = await probe.sh(`
      if command -v bash; then bash -c 'read -t 5 </dev/tcp/127.0.0.1/${port}'
      elif command -v nc; then nc -w 5 127.0.0.1 ${port}
      else exit 99; fi`);
    if (exitCode === 99) throw new Skipped("the sandbox has neither bash nor nc to try a connection with");
    expect(!reached, "with the network set to none, a command reached a port of the host");
    expectSame(
      (await probe.sandbox.describe()).network?.mode ?? "none",
      "none",
      "the network that describe() gives",
    );
  } finally {
    server.close();
  }
}

async function duplex(probe: Probe): Promise<void> {
  const heard = Promise.withResolvers<void>();
  async function* stdin() {
    yield encode("ping\n");
    await heard.promise;
    yield encode("pong\n");
  }
  const { stdout, timedOut } = await probe.exec(["cat"], { stdin: stdin(), onStdout: () => heard.resolve() });
  expect(!timedOut, "no output came while stdin was still open");
  expectSame(decode(stdout), "ping\npong\n", "the output");
}

/** `who` is the user of the set-up sandbox, if not that of the later ones. */
async function snapshots(subject: Subject, who: Partial<SandboxSpec>, signal: AbortSignal): Promise<void> {
  const { provider } = subject;
  const [key, call] = [randomUUID(), subject.call(signal)];
  expectSame(await provider.findImage!(key, call), undefined, "the image under an unused key");
  await using setup = await subject.open(signal, {
    role: "setup",
    ...who,
    env: { EARLIER: "set" },
  });
  await setup.text("echo stored >kept && mkdir -p /app && chown 1000:1000 /app");
  expect(setup.sandbox.snapshot, "its sandboxes have no snapshot()");
  const image = await setup.sandbox.snapshot(key);
  try {
    expectSame(await provider.findImage!(key, call), image, "the image under the snapshot's key");
    await using later = await subject.open(signal, { image });
    const seen = await later.text(': >new && : >/app/new && : >"$HOME/new" && cat kept && echo "$EARLIER"');
    expectSame(seen, "stored", "what a later sandbox finds of the snapshot's files and variables");
  } finally {
    await provider.pruneImages?.([image], call);
  }
  if (provider.pruneImages) expectSame(await provider.findImage!(key, call), undefined, "a pruned snapshot");
}

async function toolkits(subject: Subject, signal: AbortSignal): Promise<void> {
  const [{ provider }, call] = [subject, subject.call(signal)];
  const program = {
    path: "run",
    kind: "file",
    mode: 0o755,
    content: encode("#!/bin/sh\necho ran\n"),
  } as const;
  const toolkit = {
    name: "trial",
    hash: sha256(randomUUID()),
    image: subject.image!.id,
    owner: subject.spec().owner,
  };
  async function* broken() {
    yield* packTar([program]);
    throw new Error("the archive broke off");
  }
  await provider.keepToolkit!({ ...toolkit, archive: broken }, call).catch(() => {});
  expectSame(await provider.findToolkit!(toolkit, call), undefined, "a toolkit whose archive broke off");
  const keep = () => provider.keepToolkit!({ ...toolkit, archive: () => packTar([program]) }, call);
  const ids = await Promise.all([keep(), keep()]);
  try {
    expectSame(ids[1], ids[0], "the id of a toolkit that was kept twice at once");
    expectSame(await provider.findToolkit!(toolkit, call), ids[0], "the id that findToolkit() gives");
    for (const user of [{}, ROOT, {}]) {
      await using probe = await subject.open(signal, { ...user, toolkits: { trial: ids[0] } });
      expectSame(await probe.text("toolkits/trial/run"), "ran", "what the toolkit's program prints");
      const { exitCode } = await probe.sh(": >toolkits/trial/run");
      expect(exitCode !== 0 || user === ROOT, "a command can change a toolkit");
    }
  } finally {
    await provider.pruneImages?.(ids, call);
  }
  if (provider.pruneImages) {
    expectSame(await provider.findToolkit!(toolkit, call), undefined, "a pruned toolkit");
  }
}

async function orphans(subject: Subject, signal: AbortSignal): Promise<void> {
  const [{ provider }, call] = [subject, subject.call(signal)];
  await using probe = await subject.open(signal);
  const { id } = probe.sandbox;
  const find = async () => (await provider.list!(call)).find((listed) => listed.id === id);
  const listed = await find();
  expect(listed, "list() leaves out a sandbox that exists");
  for (const key of ["run_id", "attempt_id", "process"] as const) {
    expectSame(listed.owner[key], probe.spec.owner[key], `the listed owner.${key}`);
  }
  expect(Date.parse(listed.expiresAt) > Date.now(), `expiresAt is ${listed.expiresAt}, not a time to come`);
  expectSame((await provider.remove!(id, call)).status, "confirmed", "the status of the provider's remove()");
  expect(!await find(), "list() still has a sandbox that was removed");
}

/** The checks for each capability that the backend declares. */
export function capabilityChecks(subject: Subject): Check[] {
  const checks: Record<Capability, Check[]> = {
    "isolation": [
      subject.check("host files and processes", hostIsHidden),
      subject.check("network", networkIsOff),
      subject.check("user", async (probe) => {
        expectSame(await probe.text('echo "$(id -u):$(id -g)"'), probe.spec.user, "the user of a command");
      }),
    ],
    "images": [{
      name: "a pinned image",
      async run(signal) {
        const again = await subject.provider.prepareImage!(subject.image!.source, subject.call(signal));
        expect(
          /(^|@)sha256:[0-9a-f]{64}$/.test(again.digest),
          `the digest ${again.digest} is no SHA-256 digest`,
        );
        expectSame(again.id, subject.image!.id, "the id of an image that is prepared again");
      },
    }],
    "duplex": [subject.check("both ways at once", duplex)],
    "snapshots": [{
      name: "store, find, start and prune",
      run: (signal) => snapshots(subject, ROOT, signal),
    }],
    "setup-snapshots": [{
      name: "store, find, start and prune",
      run: (signal) => snapshots(subject, {}, signal),
    }],
    "queues": [],
    "secret-references": [subject.check("none for a verifier", async (probe) => {
      const keys = (await probe.text("env")).match(/^\w*(API_KEY|_TOKEN|_SECRET)(?==.)/gm);
      expect(!keys, `a verifier's sandbox has ${keys?.join(", ")}`);
    })],
    "orphans": [{ name: "list and remove", run: (signal) => orphans(subject, signal) }],
    "toolkits": [{ name: "keep once, read-only, and prune", run: (signal) => toolkits(subject, signal) }],
    ...projectChecks(subject),
  };
  return capabilitiesOf(subject.provider, subject.options).flatMap((capability) =>
    checks[capability].map((check) => ({ ...check, name: `${capability}: ${check.name}` }))
  );
}

import { spawn } from "node:child_process";
import { once } from "node:events";
import { lstat, mkdir, mkdtemp, realpath, rm } from "node:fs/promises";
import { constants, tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { Bytes, ExecRequest, ExecStatus, PluginFactory, Sandbox, Sink } from "./proctor.d.ts";

const NAME = "old-sandbox";

/** A working backend on a temporary folder, with no isolation. Replace each method with a call to your service. */
const plugin: PluginFactory = (host) => ({
  apiVersion: 1,
  name: NAME,
  version: "0.1.0",
  sandboxes: {
    [NAME]: {
      description: "A temporary folder on this machine",
      // `proctor plugin test` checks each capability that is declared here.
      capabilities: [],
      options: { parent: { type: "string", description: "Where to make the folders" } },
      async create(spec, { options, signal }) {
        signal.throwIfAborted();
        const root = await realpath(await mkdtemp(join(String(options.parent ?? tmpdir()), `${NAME}-`)));
        return await open(root, { PATH: host.env.PATH ?? "", HOME: join(root, "scratch"), ...spec.env });
      },
    },
  },
});

export default plugin;

async function open(root: string, env: Record<string, string>): Promise<Sandbox> {
  const [workdir, scratch] = [join(root, "workspace"), join(root, "scratch")];
  await Promise.all([mkdir(workdir), mkdir(scratch)]);
  const groups = new Set<number>();

  async function exec(request: ExecRequest): Promise<ExecStatus> {
    const { argv, cwd, signal, stdin = new Uint8Array() } = request;
    signal.throwIfAborted();
    // The shell gives 126 or 127 for a program that cannot start. `detached` makes a process group.
    const args = ["-c", 'cd "$0" || exit 126; exec "$@"', cwd, ...argv];
    const child = spawn("/bin/sh", args, { cwd: root, env: { ...env, ...request.env }, detached: true });
    await once(child, "spawn");
    groups.add(child.pid!);
    const stop = AbortSignal.any([signal, AbortSignal.timeout(request.timeoutMs)]);
    const kill = () => signalGroup(child.pid!, "SIGKILL");
    stop.addEventListener("abort", kill);
    // A command need not read its input.
    pipeline(Readable.from(stdin instanceof Uint8Array ? [stdin] : stdin), child.stdin).catch(() => {});
    const output = Promise.all([copy(child.stdout, request.stdout), copy(child.stderr, request.stderr)]);
    const [[code, killedBy]] = await Promise.all([
      once(child, "exit"),
      Promise.race([output, once(stop, "abort")]),
    ]);
    stop.removeEventListener("abort", kill);
    if (!signalGroup(child.pid!, 0)) groups.delete(child.pid!);
    signal.throwIfAborted();
    if (stop.aborted) return { exitCode: null, timedOut: true };
    return { exitCode: code ?? 128 + constants.signals[killedBy as NodeJS.Signals], timedOut: false };
  }

  async function tar(dir: string, args: string[], stdin?: Bytes): Promise<Uint8Array[]> {
    const [output, errors]: Uint8Array[][] = [[], []];
    const { exitCode } = await exec({
      argv: ["tar", ...args],
      cwd: dir,
      stdin,
      stdout: (chunk) => void output.push(chunk),
      stderr: (chunk) => void errors.push(chunk),
      timeoutMs: 600_000,
      signal: new AbortController().signal,
    });
    if (exitCode !== 0) throw new Error(`tar failed in ${dir}: ${errors.join("")}`);
    return output;
  }

  return {
    id: root,
    workdir,
    scratch,
    exec,
    async upload(dir, archive) {
      if (!dir.startsWith(`${root}/`)) throw new Error(`${NAME} cannot write to ${dir}, which is the host's`);
      await tar(dir, ["-xof", "-"], archive);
    },
    async download(path) {
      if (!await lstat(path).catch(() => null)) return null;
      return Readable.from(await tar(dirname(path), ["-cf", "-", "--", basename(path)]));
    },
    describe: () => Promise.resolve({}),
    remove() {
      for (const group of groups) signalGroup(group, "SIGKILL");
      groups.clear();
      return rm(root, { recursive: true, force: true, maxRetries: 3 }).then(
        () => ({ status: "confirmed" }),
        (error) => ({ status: "failed", error: error.message }),
      );
    },
  };
}

async function copy(from: Bytes, to: Sink): Promise<void> {
  for await (const chunk of from) await to(chunk);
}

/** False when the group has no members left. */
function signalGroup(group: number, signal: "SIGKILL" | 0): boolean {
  try {
    return process.kill(-group, signal);
  } catch {
    return false;
  }
}

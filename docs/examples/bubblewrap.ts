/** A sandbox on bubblewrap: an empty root with the host's /usr read-only, and new namespaces for each command. */
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { PassThrough, Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
// In a plugin of your own, import these from the proctor.d.ts that `proctor plugin new` writes.
import type { ExecRequest, ExecStatus, PluginFactory, Sandbox, SandboxSpec } from "../../core/plugin.ts";

const run = promisify(execFile);
const SCRATCH = "/scratch";
const BORROWED = [
  "/usr",
  "/etc/alternatives",
  "/etc/ld.so.cache",
  "/etc/hosts",
  "/etc/resolv.conf",
  "/etc/ssl/certs",
];

const plugin: PluginFactory = (host) => ({
  apiVersion: 1,
  name: "bubblewrap",
  version: "1.0.0",
  sandboxes: {
    bubblewrap: {
      description: "Linux namespaces around the host's own tools, with no daemon and no image",
      capabilities: ["isolation"],
      async preflight() {
        await run("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "true"]).catch((error) => {
          const cause = String(error.stderr || error.message).trim();
          throw host.fault(
            "no_bwrap",
            `bwrap does not run (${cause}); install it, and allow user namespaces`,
          );
        });
      },
      async create(spec, { signal }) {
        signal.throwIfAborted();
        if (spec.network.mode === "allowlist" || !/^\d+:\d+$/.test(spec.user ?? "0:0")) {
          throw host.fault(
            "unsupported",
            "bubblewrap has no allowlist and no named users; use --sandbox docker",
          );
        }
        const home = await mkdtemp(join(tmpdir(), "proctor-bwrap-"));
        for (const dir of [spec.workdir, SCRATCH, "/tmp"]) {
          await mkdir(join(home, "root", dir), { recursive: true });
        }
        for (const dir of ["bin", "lib", "lib64", "sbin"]) {
          await symlink(`usr/${dir}`, join(home, "root", dir));
        }
        return open(home, spec);
      },
    },
  },
});

export default plugin;

/** `home` is private, so no other user of the host can reach the root inside it. */
function open(home: string, spec: SandboxSpec): Sandbox {
  const [uid, gid] = (spec.user ?? "0:0").split(":");
  const walls = [
    ...["--unshare-all", "--unshare-user", "--uid", uid, "--gid", gid, "--cap-drop", "ALL"],
    // When bwrap is killed, so is its process namespace, and with it all that the command started.
    ...["--die-with-parent", "--new-session", ...spec.network.mode === "public" ? ["--share-net"] : []],
    ...["--bind", join(home, "root"), "/", "--dev", "/dev", "--proc", "/proc", "--remount-ro", "/proc"],
    ...BORROWED.flatMap((path) => ["--ro-bind-try", path, path]),
  ];
  const life = new AbortController();

  async function exec({ argv, cwd, stdin = new Uint8Array(), ...request }: ExecRequest): Promise<ExecStatus> {
    const signal = AbortSignal.any([request.signal, life.signal]);
    signal.throwIfAborted();
    const env = { PATH: "/usr/local/bin:/usr/bin:/usr/sbin", HOME: SCRATCH, ...spec.env, ...request.env };
    // Set by bwrap once inside: in its own environment, a task's LD_PRELOAD would act on the host.
    const variables = Object.entries(env).flatMap((pair) => ["--setenv", ...pair]);
    const launch = ["/bin/sh", "-c", 'cd "$0" || exit 126; exec "$@"', cwd, ...argv];
    const child = spawn("bwrap", [...walls, "--clearenv", ...variables, ...launch], {
      env: { PATH: process.env.PATH },
    });
    const stop = AbortSignal.any([signal, AbortSignal.timeout(request.timeoutMs)]);
    const kill = () => child.kill("SIGKILL");
    stop.addEventListener("abort", kill);
    pipeline(Readable.from(stdin instanceof Uint8Array ? [stdin] : stdin), child.stdin).catch(() => {});
    const relay = async (name: "stdout" | "stderr") => {
      for await (const chunk of child[name]) await request[name](chunk);
    };
    const [[code]] = await Promise.all([once(child, "exit"), relay("stdout"), relay("stderr")]).finally(kill);
    stop.removeEventListener("abort", kill);
    signal.throwIfAborted();
    return code === null && stop.aborted
      ? { exitCode: null, timedOut: true }
      : { exitCode: code ?? 137, timedOut: false };
  }

  /** Files move through a tar inside the walls, where no link can lead to the host. */
  async function tool(argv: string[], streams: Partial<ExecRequest> = {}): Promise<void> {
    let said = "";
    const stderr = (chunk: Uint8Array) => void (said += new TextDecoder().decode(chunk));
    const defaults = { cwd: "/", stdout: () => {}, stderr, timeoutMs: 600_000, signal: life.signal };
    if ((await exec({ argv, ...defaults, ...streams })).exitCode !== 0) {
      throw new Error(`${argv[0]}: ${said.trim()}`);
    }
  }

  return {
    id: home,
    workdir: spec.workdir,
    scratch: SCRATCH,
    exec,
    upload: (dir, stdin) => tool(["tar", "-xof", "-"], { cwd: dir, stdin }),
    async download(path) {
      if (!await tool(["stat", "--", path]).then(() => true, () => life.signal.throwIfAborted())) return null;
      const archive = new PassThrough().on("error", () => {});
      const stdout = (chunk: Uint8Array) => new Promise<void>((taken) => archive.write(chunk, () => taken()));
      tool(["tar", "-cf", "-", "--", basename(path)], { cwd: dirname(path), stdout })
        .then(() => archive.end(), (error) => archive.destroy(error));
      return archive;
    },
    // bubblewrap sets no limits on CPU, memory or processes, so none is reported.
    describe: () => Promise.resolve({ network: spec.network, user: `${uid}:${gid}` }),
    async remove() {
      life.abort(new Error("the sandbox was removed"));
      await run("chmod", ["-R", "u+rwX", home]).catch(() => {});
      return await rm(home, { recursive: true, force: true, maxRetries: 3 }).then(
        () => ({ status: "confirmed" as const }),
        (error) => ({ status: "failed" as const, error: error.message }),
      );
    },
  };
}

import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const START_MS = 120_000;

/** A Docker engine that belongs to this process, so that it may be killed. It needs root and `dockerd`. */
export class PrivateEngine {
  // Not under TMPDIR, which may be too long for a socket's path, or in memory.
  readonly #dir = mkdtempSync("/var/tmp/proctor-soak-");
  readonly host = `unix://${this.#dir}/docker.sock`;
  #daemon: ChildProcess | undefined;

  docker(...args: string[]) {
    return spawnSync("docker", ["--host", this.host, ...args], { encoding: "utf8", timeout: 60_000 });
  }

  async start(): Promise<void> {
    const at = (name: string) => join(this.#dir, name);
    writeFileSync(at("daemon.json"), "{}");
    for (const deadline = Date.now() + START_MS; Date.now() < deadline; await sleep(250)) {
      // After a kill, a start can fail until the old containerd has gone.
      if (!this.#running()) {
        rmSync(at("pid"), { force: true });
        const log = openSync(at("dockerd.log"), "a");
        this.#daemon = spawn("dockerd", [
          ...["--config-file", at("daemon.json"), "--host", this.host, "--pidfile", at("pid")],
          ...["--data-root", at("data"), "--exec-root", at("exec"), "--shutdown-timeout", "1"],
          ...["--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"],
        ], { stdio: ["ignore", log, log] });
        closeSync(log);
      }
      if (this.docker("version").status === 0) return;
    }
    throw new Error(`dockerd did not start: ${spawnSync("tail", [at("dockerd.log")]).stdout}`);
  }

  #running(): boolean {
    return this.#daemon?.exitCode === null && this.#daemon.signalCode === null;
  }

  async stop(signal: "SIGTERM" | "SIGKILL"): Promise<void> {
    if (!this.#running()) return;
    this.#daemon!.kill(signal);
    await once(this.#daemon!, "exit");
  }

  /** An engine that is killed while it starts a container forgets that container's shim, which names its folder. */
  #endShims(): void {
    const { stdout } = spawnSync("ps", ["-e", "-ww", "-o", "pid=,ppid=,args="], { encoding: "utf8" });
    const processes = stdout.trim().split("\n").map((line) => line.trim().split(/ +/));
    const shims = processes.filter((words) => words.some((word) => word.startsWith(`${this.#dir}/exec/`)))
      .map(([id]) => id);
    const ids = processes.filter(([id, parent]) => shims.includes(id) || shims.includes(parent))
      .map(([id]) => id);
    if (ids.length) spawnSync("kill", ["-9", ...ids]);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop("SIGTERM");
    this.#endShims();
    const mounts = readFileSync("/proc/mounts", "utf8").split("\n").map((line) => line.split(" ")[1]);
    for (const path of mounts) if (path?.startsWith(`${this.#dir}/`)) spawnSync("umount", ["--lazy", path]);
    spawnSync("rm", ["-rf", "--one-file-system", this.#dir]);
  }
}

import { Buffer } from "node:buffer";
import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { ExecRequest, ExecStatus } from "../../core/plugin.ts";
import { type Api, Refusal } from "./api.ts";
import { Channel, quote } from "./channel.ts";
import { frames } from "./frames.ts";
import { MemoryKills } from "./memory.ts";
import { DRAINING_LAUNCHER, KILLER, LAUNCHER, OOM_KILLS, SAY_STARTED, STARTED } from "./scripts.ts";

export const NOT_STARTED = 126;
const KILLED = 128 + 9;
const SCRIPT_TIMEOUT_MS = 15_000;
const POLL_MS = 10;
/** The longest delay that a timer takes. */
const LONGEST_MS = 2 ** 31 - 1;

export const NO_USER = /unable to find (user|group)/;

type Command = Omit<ExecRequest, "timeoutMs">;

/** The container runs, but the engine could not start a shell in it. */
class NotStarted extends Refusal {}

/** What commands get, unless they ask for something else. */
export interface Defaults {
  /** It goes with each command, not into the container's settings, where snapshots and `inspect` would keep it. */
  env(): Record<string, string>;
  /** `task` leaves HOME as it is. The others replace one that cannot be written. */
  homeFrom: "task" | "image" | "user";
  /** Default: the container's. */
  user?: string;
  imageUser: string;
  /** Root may signal any process, so it is the one to end a command. */
  rootPowers: boolean;
  /** Its image may have no shell, and a restart would lose what it holds in memory. */
  isService?: boolean;
}

/** Runs commands in one container. */
export class Executor {
  readonly channel: Channel;
  readonly memoryKills: MemoryKills;
  #nextMark = 1_000_000;

  constructor(
    private readonly api: Api,
    private readonly container: string,
    private readonly defaults: Defaults,
  ) {
    this.channel = new Channel(api, container, () => this.#restart());
    this.memoryKills = new MemoryKills(api, container, (signal) => this.#readMemoryKills(signal));
  }

  async exec(request: ExecRequest): Promise<ExecStatus> {
    request.signal.throwIfAborted();
    const mark = this.#nextMark++;
    if (await this.#tryBriefly(request, mark)) return { exitCode: 0, timedOut: false };
    const hadMemoryKill = this.memoryKills.fromNow();
    const stop = new AbortController();
    const signal = AbortSignal.any([request.signal, stop.signal]);
    const timer = setTimeout(() => stop.abort(), Math.min(request.timeoutMs, LONGEST_MS));
    const kill = (exec: string) =>
      this.#kill(mark, exec, this.defaults.rootPowers ? "0:0" : this.#userOf(request));
    const run = () => this.#run({ ...request, signal }, mark, kill);
    let exitCode: number | null = null;
    try {
      exitCode = await run().catch(async (error) => {
        if (!(error instanceof NotStarted) || NO_USER.test(error.message)) throw error;
        if (this.defaults.isService) {
          await request.stderr(Buffer.from(`${error.message}\n`));
          return NOT_STARTED;
        }
        // What an earlier command left running may have used up the processes or the memory.
        await this.#restart();
        return run();
      });
    } catch (error) {
      request.signal.throwIfAborted();
      if (!stop.signal.aborted || error !== stop.signal.reason) throw error;
    } finally {
      clearTimeout(timer);
    }
    // Asking can cost an exec, and no verdict rests on proctor's own jobs or on a service's commands. After a kill,
    // asking also shows up a container that was killed with the command in it.
    const mustAsk = exitCode === KILLED || !request.brief && !this.defaults.isService;
    const outOfMemory = mustAsk && await hadMemoryKill(request.signal);
    return { exitCode, timedOut: exitCode === null, ...outOfMemory && { outOfMemory } };
  }

  /** Runs one of our own programs for as long as the container lives. Its signal only lets go of it. */
  attach(command: Command): Promise<number> {
    return this.#run(command, this.#nextMark++);
  }

  /** Runs one of our own scripts. */
  async script(script: string, args: string[] = [], user?: string) {
    const timeoutMs = SCRIPT_TIMEOUT_MS;
    const output: Uint8Array[] = [];
    const signal = AbortSignal.timeout(timeoutMs);
    const exitCode = await this.#run({
      argv: ["/bin/sh", "-c", script, "sh", ...args],
      cwd: "/",
      user,
      stdout: (bytes) => void output.push(bytes),
      stderr: () => {},
      signal,
    }, this.#nextMark++).catch((error) => {
      throw signal.aborted
        ? new Refusal(500, `the container did not answer in ${timeoutMs / 1000} s`)
        : error;
    });
    return { exitCode, text: Buffer.concat(output).toString().trim() };
  }

  /** Root gains no capability that the container lacks: a solver may have replaced the shell. */
  #userOf({ root, user }: Command): string | undefined {
    return root ? "0:0" : user === null ? this.defaults.imageUser : user ?? this.defaults.user;
  }

  #launch(command: Command, mark: number) {
    const env = { ...this.defaults.env(), ...command.env };
    const homeFrom = "HOME" in env ? "task" : this.defaults.homeFrom;
    return { env, args: [String(mark), command.cwd, homeFrom, ...command.argv] };
  }

  /** Whether the channel ran the command with success. */
  async #tryBriefly(request: ExecRequest, mark: number): Promise<boolean> {
    const { brief, stdin, signal } = request;
    if (!brief || this.#userOf(request) || (stdin && !(stdin instanceof Uint8Array))) return false;
    const { env, args } = this.#launch(request, mark);
    const exports = Object.entries(env).map(([name, value]) => `export ${quote(`${name}=${value}`)}; `).join(
      "",
    );
    const output = await this.channel.run(
      `${exports}set -- ${args.map(quote).join(" ")}${LAUNCHER}`,
      stdin,
      signal,
    );
    for (const to of ["stdout", "stderr"] as const) if (output?.[to].length) await request[to](output[to]);
    return output !== undefined;
  }

  async #run(command: Command, mark: number, kill?: (exec: string) => Promise<void>): Promise<number> {
    const { signal, stdin } = command;
    const { env, args } = this.#launch(command, mark);
    const launcher = this.api.isPodman && stdin instanceof Uint8Array ? DRAINING_LAUNCHER : LAUNCHER;
    const { Id } = await this.api.json<{ Id: string }>("POST", `/containers/${this.container}/exec`, {
      json: {
        Cmd: ["/bin/sh", "-c", SAY_STARTED + launcher, "sh", ...args],
        Env: Object.entries(env).map(([name, value]) => `${name}=${value}`),
        WorkingDir: "/",
        User: this.#userOf(command),
        AttachStdin: stdin !== undefined,
        AttachStdout: true,
        AttachStderr: true,
      },
      signal,
    });
    // Not cancelled: the command could start unseen, after the attempt to kill it.
    const socket = await this.api.hijack(`/exec/${Id}/start`, { json: { Detach: false, Tty: false } });
    const broken = new AbortController();
    // Input waits for the start. On Podman it could cost us that news, and the command would be run again.
    const onStart = () => stdin && feed(socket, stdin).catch((error) => broken.abort(error));
    const relayed = this.#relay(socket, command, AbortSignal.any([signal, broken.signal]), onStart);
    try {
      await relayed.catch(async (error) => {
        // Podman resets the connection when a command ends before a stream of input does.
        const isReset = this.api.isPodman && stdin && /^(EPIPE|ECONNRESET)$/.test(error.cause?.code);
        if (!isReset || !await this.#endsSoon(Id)) throw error;
      });
      for (;;) {
        const { Running, ExitCode } = await this.#inspect(Id, signal);
        if (!Running && ExitCode !== null) return ExitCode;
        await sleep(POLL_MS);
      }
    } catch (error) {
      if (!(error instanceof NotStarted)) await kill?.(Id);
      throw error;
    }
  }

  async #relay(socket: Duplex, command: Command, signal: AbortSignal, onStart: () => void): Promise<void> {
    let started = false;
    let complaint = "";
    for await (let { to, bytes } of frames(this.api.body(socket, signal))) {
      if (!started && to === "stdout") {
        started = !complaint && bytes[0] === STARTED;
        if (started) onStart();
        else complaint += Buffer.from(bytes).toString();
        bytes = bytes.subarray(started ? 1 : bytes.length);
      }
      if (bytes.length) await command[to](bytes);
    }
    if (!started) throw new NotStarted(500, complaint || "/bin/sh ended before it ran the command");
  }

  #inspect(exec: string, signal?: AbortSignal) {
    return this.api.json<{ Running: boolean; ExitCode: number | null }>("GET", `/exec/${exec}/json`, {
      signal,
    });
  }

  async #endsSoon(exec: string): Promise<boolean> {
    for (const pauseMs of [0, 200, 1000]) {
      await sleep(pauseMs);
      if (!(await this.#inspect(exec)).Running) return true;
    }
    return false;
  }

  /** Spares other commands where it can. A restart ends everything, a fork bomb too, and keeps the files. */
  async #kill(mark: number, exec: string, user?: string): Promise<void> {
    // The engine learns of an exit a moment late, and a command that was still starting had no mark yet.
    for (const pauseMs of [POLL_MS, 200, 1000]) {
      const killer = await this.script(KILLER, [String(mark)], user).catch((error) => {
        if (!(error instanceof Refusal)) throw error;
      });
      if (killer?.exitCode !== 0) break;
      await sleep(pauseMs);
      if (!(await this.#inspect(exec)).Running) return;
    }
    await this.#restart();
  }

  /**
   * For a while after a container is killed, the engine still calls it running, and it refuses a shell just as a full
   * one does. To start it again would pass off the command that died with it as the solver's own failure.
   */
  async #requireAlive(): Promise<void> {
    if (this.api.isPodman) return;
    const { Processes } = await this.api.json<{ Processes: string[][] | null }>(
      "GET",
      `/containers/${this.container}/top`,
    );
    if (!Processes?.some((row) => !row.at(-1)!.endsWith("<defunct>"))) {
      throw new Refusal(409, `the container ${this.container} is not running`);
    }
  }

  async #restart(): Promise<void> {
    this.channel.close();
    await this.#requireAlive();
    await this.api.json("POST", `/containers/${this.container}/restart`, { query: { t: 0 } });
    this.memoryKills.restarted();
  }

  async #readMemoryKills(signal: AbortSignal): Promise<string | void> {
    const quick = await this.channel.run(`${OOM_KILLS}; :`, undefined, signal);
    return quick?.stdout.toString() ??
      await this.script(OOM_KILLS).then(({ text }) => text, (error) => {
        // What the command left running may have used up the processes. The next command sees to that.
        if (!(error instanceof NotStarted)) throw error;
        return this.#requireAlive();
      });
  }
}

/** A command need not read its input, so a closed connection is no failure. */
async function feed(socket: Duplex, stdin: NonNullable<ExecRequest["stdin"]>): Promise<void> {
  for await (const chunk of stdin instanceof Uint8Array ? [stdin] : stdin) {
    if (socket.destroyed) return;
    if (chunk.length) await new Promise((written) => socket.write(chunk, written));
  }
  if (!socket.destroyed) socket.end();
}

import { Buffer } from "node:buffer";
import { randomBytes, randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Bytes, Sink } from "../../../core/plugin.ts";
import type { Pod } from "../cluster/pod.ts";
import { ENDING_BYTES, lineOf, PRELUDE, READER, withArguments } from "./scripts.ts";
import { ExecStream, type Output } from "./stream.ts";
import { Trailer } from "./trailer.ts";

/** How long bytes that look like a trailer's start are kept from a reader that may have to answer them. */
const HOLD_MS = 100;

export interface Job {
  script: string;
  stdin?: Uint8Array | Bytes;
  stdout?: Sink;
  stderr?: Sink;
  signal: AbortSignal;
}

export interface Ending {
  exitCode: number;
  /** In the container's whole life. */
  memoryKills: number;
}

/** The stream ended before the job did. */
export class Broken extends Error {
  /** `exitCode` is the shell's own, if something in the container ended it. */
  constructor(message: string, readonly exitCode?: number) {
    super(message);
  }
}

/**
 * A shell in a container, which runs one job after another over a single exec. Each job's end is read from the
 * shell's own words, since the server reports a lost stream as a success, and waits for every process that holds one.
 */
export class Shell {
  readonly mark = randomInt(1_000_000, 2_000_000_000);
  /** False while a job runs, and once anything but the shell may read or write its streams. */
  isReusable = false;

  private constructor(readonly stream: ExecStream) {}

  static async open(pod: Pod, container: string, signal: AbortSignal): Promise<Shell> {
    const shell = new Shell(await ExecStream.open(pod, container, READER, signal));
    try {
      await shell.tell(withArguments([String(shell.mark)], PRELUDE));
      await shell.run({ script: "", signal });
      return shell;
    } catch (error) {
      shell.stream.close();
      throw error;
    }
  }

  /** Sends a script, and waits for nothing of it. */
  tell(script: string): Promise<void> {
    return this.stream.write(Buffer.from(lineOf(script)));
  }

  /** On abort it throws, and the job goes on. */
  async run(job: Job): Promise<Ending> {
    const { script, stdin, signal } = job;
    signal.throwIfAborted();
    this.isReusable = false;
    const token = randomBytes(12).toString("hex");
    const isStream = stdin !== undefined && !(stdin instanceof Uint8Array);
    const call = isStream
      ? "_p_job"
      : stdin?.length
      ? `_p_own head -c ${stdin.length} | { _p_job; _p=$?; _p_own cat >/dev/null; exit $_p; }`
      : "_p_job </dev/null";
    const lines = [
      // `command eval` keeps the shell alive when it cannot fork.
      `_p_begin; _p_job() { (exec 2>&3 3>&-\n${script}\n); }; ${script ? `command eval '${call}'` : ":"}`,
      `_p_end ${token} $?`,
      ...isStream ? ["_p_own cat >/dev/null; exit"] : [],
    ];
    const stopped = Promise.withResolvers<never>();
    const stop = () => stopped.reject(signal.reason);
    signal.addEventListener("abort", stop);
    this.tell(lines.join("\n")).then(() => stdin && this.#feed(stdin, isStream)).catch(stopped.reject);
    const ending = await Promise.race([this.#relay(job, token, isStream), stopped.promise])
      .finally(() => signal.removeEventListener("abort", stop));
    this.isReusable = !isStream && ending.endsWith("0");
    return { exitCode: Number(ending.slice(0, 3)), memoryKills: Number(ending.slice(3, -1)) };
  }

  async #feed(stdin: Uint8Array | Bytes, isStream: boolean): Promise<void> {
    for await (const chunk of stdin instanceof Uint8Array ? [stdin] : stdin) {
      if (!this.stream.isOpen) return;
      await this.stream.write(chunk);
    }
    if (isStream) this.stream.endInput();
  }

  async #relay(job: Job, token: string, isDuplex: boolean): Promise<string> {
    const start = Buffer.from(`\xfe${token}`, "latin1");
    const trailers = { stdout: new Trailer(start, ENDING_BYTES), stderr: new Trailer(start, 0) };
    const pass = ({ to, bytes }: Output) => bytes.length && !job.signal.aborted && job[to]?.(bytes);
    while (trailers.stdout.found === undefined || trailers.stderr.found === undefined) {
      const reading = this.stream.read();
      if (
        isDuplex && trailers.stdout.isHolding &&
        await Promise.race([reading, sleep(HOLD_MS, "late")]) === "late"
      ) {
        await pass({ to: "stdout", bytes: trailers.stdout.release() });
      }
      const output = await reading;
      if (!output) {
        throw new Broken(this.stream.status?.message ?? "the connection closed", this.stream.failureCode);
      }
      await pass({ to: output.to, bytes: trailers[output.to].push(output.bytes) });
    }
    return trailers.stdout.found;
  }
}

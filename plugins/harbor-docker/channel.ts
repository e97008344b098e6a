import { Buffer } from "node:buffer";
import { randomUUID } from "node:crypto";
import type { Duplex } from "node:stream";
import type { Api } from "./api.ts";
import { frames } from "./frames.ts";

/** The most that goes in or comes out this way. Beyond it, the engine's fixed cost hardly counts. */
export const CHANNEL_BYTES = { in: 128 * 1024, out: 16 * 1024 * 1024 };
const GREETING_MS = 5000;
const JOB_MS = 60_000;

export interface Output {
  stdout: Buffer;
  stderr: Buffer;
}

export const quote = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;

/** A command that prints these bytes. The shell reads its script ahead, so data cannot simply follow a job. */
function printing(bytes: Uint8Array): string {
  const octal = (char: string) => `\\${char.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return `printf '${Buffer.from(bytes).toString("latin1").replace(/[^\w .,:;=/(){}[\]"]/g, octal)}'`;
}

/**
 * A shortcut for proctor's own small jobs: the shell that reads the container's stdin runs them in a few
 * milliseconds, where an exec or an archive call has the engine start helper processes. It gives a clean success or
 * nothing. The caller then goes the long way, so a job must be safe to repeat.
 *
 * Code in the container can disturb this shell, but no more than it can any process of its own user.
 */
export class Channel {
  #socket?: Duplex;
  #frames?: ReturnType<typeof frames>;
  #state: "idle" | "busy" | "closed" = "idle";

  /** `restart` ends every process of the container. */
  constructor(
    private readonly api: Api,
    private readonly container: string,
    private readonly restart: () => Promise<void>,
  ) {}

  async run(script: string, stdin: Uint8Array | undefined, signal: AbortSignal): Promise<Output | undefined> {
    if (
      this.#state !== "idle" || script.includes("\0") ||
      script.length + (stdin?.length ?? 0) > CHANNEL_BYTES.in
    ) return;
    this.#state = "busy";
    // The shell may have been killed or stopped. It is greeted first, so that no job waits there to run too late.
    if (!await this.#exchange(":", GREETING_MS, signal)) return void signal.throwIfAborted();
    const job = stdin ? `${printing(stdin)} | (${script}\n)` : `(${script}\n) </dev/null`;
    const reply = await this.#exchange(job, JOB_MS, signal);
    // The job may still be running. A container that is being removed cannot be restarted, and need not be.
    if (!reply) await this.restart().catch((error) => signal.aborted || Promise.reject(error));
    signal.throwIfAborted();
    if (this.#state === "busy") this.#state = "idle";
    return reply?.succeeded ? reply : undefined;
  }

  close(): void {
    this.#state = "closed";
    this.#socket?.destroy();
  }

  async #exchange(job: string, timeoutMs: number, signal: AbortSignal) {
    const close = () => this.close();
    const timer = setTimeout(close, timeoutMs);
    signal.addEventListener("abort", close);
    try {
      const query = { stream: true, stdin: true, stdout: true, stderr: true };
      this.#socket ??= await this.api.hijack(`/containers/${this.container}/attach`, { query, signal });
      this.#frames ??= frames(this.api.body(this.#socket));
      if (this.#state === "closed") throw new Error("closed while attaching");
      const end = randomUUID();
      // `command eval` keeps the shell alive when it cannot fork.
      this.#socket.write(`job() { ${job}\n}; command eval job; printf %03d${end} $?; printf ${end} >&2\n`);
      const { stdout, stderr, overflowed } = await this.#readUntil(end);
      const succeeded = !overflowed && stdout.subarray(-3).toString() === "000";
      return { succeeded, stdout: stdout.subarray(0, -3), stderr };
    } catch {
      // Whatever is wrong with the engine or the container, the long way will name it.
      this.close();
      return undefined;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", close);
    }
  }

  async #readUntil(end: string): Promise<Output & { overflowed: boolean }> {
    const kept = { stdout: [] as Uint8Array[], stderr: [] as Uint8Array[] };
    const tails = { stdout: "", stderr: "" };
    let size = 0;
    while (tails.stdout !== end || tails.stderr !== end) {
      const { done, value } = await this.#frames!.next();
      if (done) throw new Error("the container closed its output");
      const { to, bytes } = value;
      tails[to] = (tails[to] + Buffer.from(bytes.subarray(-end.length)).toString("latin1")).slice(
        -end.length,
      );
      if ((size += bytes.length) <= CHANNEL_BYTES.out) kept[to].push(bytes);
    }
    const whole = (chunks: Uint8Array[]) => Buffer.concat(chunks).subarray(0, -end.length);
    return { stdout: whole(kept.stdout), stderr: whole(kept.stderr), overflowed: size > CHANNEL_BYTES.out };
  }
}

import { Buffer } from "node:buffer";
import { once } from "node:events";
import { Readable } from "node:stream";
import type WebSocket from "ws";
import type { Pod } from "../cluster/pod.ts";

/** The first version in which stdin can be closed. Kubernetes has it from 1.30 on. */
const PROTOCOL = "v5.channel.k8s.io";
const CHANNEL = { stdin: 0, stdout: 1, stderr: 2, status: 3, close: 255 };
const FRAME_BYTES = 32 * 1024;
/** Pings also keep a load balancer from closing a quiet connection. */
const PING_MS = 15_000;
const SILENCE_MS = 90_000;

export interface Output {
  to: "stdout" | "stderr";
  bytes: Buffer;
}

/** The connection to one exec. */
export class ExecStream {
  /** What the server said of the ending. It says `Success` also when it has lost the node's end of the stream. */
  status?: { message?: string; details?: { causes?: { reason?: string; message?: string }[] } };
  readonly #output: AsyncIterator<Output>;
  readonly #queue: Readable;
  #heardAt = Date.now();

  private constructor(private readonly socket: WebSocket) {
    const queue = this.#queue = new Readable({ objectMode: true, read: () => socket.resume() });
    this.#output = queue[Symbol.asyncIterator]();
    const timer = setInterval(() => {
      if (socket.isPaused) this.#heardAt = Date.now();
      if (Date.now() - this.#heardAt > SILENCE_MS) socket.terminate();
      else socket.ping();
    }, PING_MS);
    socket.on("pong", () => this.#heardAt = Date.now());
    socket.on("close", () => (clearInterval(timer), queue.push(null)));
    socket.on("message", (frame: Buffer) => {
      this.#heardAt = Date.now();
      const [channel, bytes] = [frame[0], frame.subarray(1)];
      if (!bytes.length) return;
      if (channel === CHANNEL.status) this.#noteStatus(bytes);
      else if (!queue.destroyed && (channel === CHANNEL.stdout || channel === CHANNEL.stderr)) {
        if (!queue.push({ to: channel === CHANNEL.stdout ? "stdout" : "stderr", bytes })) socket.pause();
      }
    }).resume();
  }

  static async open(pod: Pod, container: string, argv: string[], signal: AbortSignal): Promise<ExecStream> {
    const streams = ["stdin", "stdout", "stderr"].map((name) => [name, "true"]);
    const query = [["container", container], ...streams, ...argv.map((word) => ["command", word])];
    return new ExecStream(await pod.api.socket(`${pod.path}/exec`, PROTOCOL, { query, signal }));
  }

  #noteStatus(bytes: Buffer): void {
    try {
      this.status = JSON.parse(bytes.toString());
    } catch {
      this.status = { message: bytes.toString() };
    }
  }

  get isOpen(): boolean {
    return this.socket.readyState === this.socket.OPEN && !this.status;
  }

  /** The command's exit code, if the server gave one other than 0. */
  get failureCode(): number | undefined {
    return Number(this.status?.details?.causes?.find(({ reason }) => reason === "ExitCode")?.message) ||
      undefined;
  }

  /** Undefined at the stream's end. */
  async read(): Promise<Output | undefined> {
    return (await this.#output.next().catch(() => undefined))?.value;
  }

  /** Resolves once the connection has taken the bytes, or has closed. */
  async write(bytes: Uint8Array): Promise<void> {
    for (let at = 0; at < bytes.length && this.isOpen; at += FRAME_BYTES) {
      const frame = Buffer.concat([Uint8Array.of(CHANNEL.stdin), bytes.subarray(at, at + FRAME_BYTES)]);
      await new Promise((sent) => this.socket.send(frame, sent));
    }
  }

  endInput(): void {
    if (this.isOpen) this.socket.send(Uint8Array.of(CHANNEL.close, CHANNEL.stdin));
  }

  /** Throws all further output away. */
  discard(): void {
    this.#queue.destroy();
    this.socket.resume();
  }

  /** Whether the server reports the command's end in time. */
  async ends(timeoutMs: number): Promise<boolean> {
    if (this.isOpen) {
      await once(this.socket, "close", { signal: AbortSignal.timeout(timeoutMs) }).catch(() => {});
    }
    return this.status !== undefined;
  }

  close(): void {
    this.#queue.destroy();
    this.socket.terminate();
  }
}

import { Buffer } from "node:buffer";
import { connect, type Socket } from "node:net";
import { PassThrough } from "node:stream";
import { setImmediate } from "node:timers";
import { Fault } from "../../core/fault.ts";
import type { Workspace } from "../../core/plugin.ts";
import { decode, lastLines } from "../../core/text.ts";
import { shellLine } from "../formats/shell_line.ts";

/**
 * Connections travel over one command's stdin and stdout as frames: a connection's number and a length, four bytes
 * each, then the bytes. An empty frame ends the connection. Number 0 carries the port, once.
 */
const HEADER_BYTES = 8;
const MAX_FRAME_BYTES = 1 << 20;
const MAX_UNSENT_BYTES = 1 << 18;
const MAX_CONNECTIONS = 128;
const START_TIMEOUT_MS = 60_000;
const STOP_TIMEOUT_MS = 2_000;

/** The sandbox's end. It knows nothing of HTTP or keys, so an agent gains nothing by tampering with it. */
const SANDBOX_END = `
const sockets = new Map();
let count = 0, held = Buffer.alloc(0);
const send = (id, bytes = Buffer.alloc(0)) => {
  const header = Buffer.alloc(${HEADER_BYTES});
  header.writeUInt32BE(id, 0);
  header.writeUInt32BE(bytes.length, 4);
  process.stdout.write(Buffer.concat([header, bytes]));
};
const server = require("net").createServer({ noDelay: true }, (socket) => {
  const id = ++count;
  sockets.set(id, socket);
  socket.on("data", (bytes) => send(id, bytes)).on("error", () => {});
  socket.on("close", () => sockets.delete(id) && send(id));
}).listen(0, "127.0.0.1", () => send(0, Buffer.from(String(server.address().port))));
process.stdin.on("end", () => process.exit()).on("data", (bytes) => {
  held = Buffer.concat([held, bytes]);
  for (let end; held.length >= ${HEADER_BYTES} && held.length >= (end = ${HEADER_BYTES} + held.readUInt32BE(4));) {
    const socket = sockets.get(held.readUInt32BE(0));
    if (end > ${HEADER_BYTES}) socket?.write(held.subarray(${HEADER_BYTES}, end));
    else socket?.end();
    held = held.subarray(end);
  }
});`;

const launcherIn = (workspace: Workspace) => `${workspace.scratch}/relay`;

export function installTunnel(workspace: Workspace, node: string): Promise<void> {
  const launcher = `NODE_OPTIONS= exec ${shellLine([node, "-e", SANDBOX_END])}\n`;
  return workspace.writeFile(launcherIn(workspace), launcher);
}

/** Joins a port on the sandbox's loopback to `hostPort` on the host's, and to nothing else, until `onEnd`. */
export async function openTunnel(
  workspace: Workspace,
  hostPort: number,
  onEnd: (why: Fault) => void,
): Promise<{ port: number; close(): Promise<void> }> {
  if (!workspace.capabilities.includes("duplex")) {
    throw new Fault(
      "capability",
      "this sandbox lacks duplex, which the gateway's relay needs; use harbor-docker",
    );
  }
  const input = new PassThrough();
  const sockets = new Map<number, Socket>();
  const started = Promise.withResolvers<number>();
  const kill = new AbortController();
  const outgoing: Uint8Array[] = [];
  let held = Buffer.alloc(0);

  /** The frames of one turn of the event loop go in one write, since each write wakes several processes. */
  function send(id: number, bytes: Uint8Array = new Uint8Array()): void {
    const header = Buffer.alloc(HEADER_BYTES);
    header.writeUInt32BE(id, 0);
    header.writeUInt32BE(bytes.length, 4);
    if (!outgoing.length) {
      setImmediate(() => {
        const frames = Buffer.concat(outgoing.splice(0));
        if (input.writable) input.write(frames);
      });
    }
    outgoing.push(header, bytes);
  }

  async function receive(id: number, bytes: Buffer): Promise<void> {
    if (id === 0) return started.resolve(Number(bytes.toString()));
    let socket = sockets.get(id);
    if (!bytes.length) return void socket?.destroy();
    if (!socket) {
      if (sockets.size >= MAX_CONNECTIONS) return send(id);
      socket = connect({ port: hostPort, host: "127.0.0.1", noDelay: true });
      socket.on("data", (reply: Buffer) => send(id, reply)).on("error", () => {});
      socket.on("close", () => sockets.delete(id) && send(id));
      sockets.set(id, socket);
    }
    const written = new Promise((resolve) => socket.write(bytes, resolve));
    // To wait holds up every other connection too.
    if (socket.writableLength > MAX_UNSENT_BYTES) await written;
  }

  const ended = workspace.exec(["/bin/sh", launcherIn(workspace)], {
    cwd: workspace.scratch,
    stdin: input,
    signal: kill.signal,
    maxOutputBytes: 4096,
    async onStdout(chunk) {
      if (kill.signal.aborted) return;
      held = Buffer.concat([held, chunk]);
      while (held.length >= HEADER_BYTES) {
        const end = HEADER_BYTES + held.readUInt32BE(4);
        if (end > MAX_FRAME_BYTES) return kill.abort();
        if (held.length < end) return;
        const frame = held.subarray(0, end);
        held = held.subarray(end);
        await receive(frame.readUInt32BE(0), frame.subarray(HEADER_BYTES));
      }
    },
  }).then(({ stderr }) => {
    const said = lastLines(decode(stderr), 1) || "it said nothing";
    const message = `the gateway's relay ended early (${said}); check the sandbox's limits`;
    const fault = new Fault("relay", message, { retryable: true });
    onEnd(fault);
    throw fault;
  }).catch(started.reject);

  async function within<T>(milliseconds: number, promise: Promise<T>): Promise<T> {
    const late = new Fault("relay", "the gateway's relay does not respond; check the sandbox's limits", {
      retryable: true,
    });
    const timer = setTimeout(() => kill.abort(late), milliseconds);
    return await promise.finally(() => clearTimeout(timer));
  }

  return {
    port: await within(START_TIMEOUT_MS, started.promise),
    async close() {
      input.end();
      for (const socket of sockets.values()) socket.destroy();
      await within(STOP_TIMEOUT_MS, ended);
    },
  };
}

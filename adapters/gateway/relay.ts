import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { Workspace } from "../../core/plugin.ts";
import { refusal } from "./failures.ts";
import { openTunnel } from "./tunnel.ts";

type Handler = (request: Request) => Promise<Response>;

export interface Relay {
  /** The address as commands in the sandbox see it, without `/v1`. */
  root: string;
  close(): Promise<void>;
}

/**
 * Serves `handle` on the host's loopback, under a random path so that no other local user can spend the key. An
 * isolated sandbox cannot reach that, so it gets a tunnel to it.
 */
export async function openRelay(workspace: Workspace, handle: Handler): Promise<Relay> {
  const path = `/${randomUUID()}`;
  const server = createServer((incoming, outgoing) => {
    serve(incoming, outgoing, path, handle).catch(() => outgoing.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => {
    server.closeAllConnections();
    server.close();
  };
  try {
    const { port } = server.address() as AddressInfo;
    const tunnel = workspace.capabilities.includes("isolation")
      ? await openTunnel(workspace, port)
      : undefined;
    return {
      root: `http://127.0.0.1:${tunnel?.port ?? port}${path}`,
      async close() {
        await tunnel?.close();
        stop();
      },
    };
  } catch (error) {
    stop();
    throw error;
  }
}

async function serve(incoming: IncomingMessage, outgoing: ServerResponse, path: string, handle: Handler) {
  const { method, url = "", headers } = incoming;
  const left = new AbortController();
  outgoing.on("close", () => outgoing.writableEnded || left.abort());
  const response = url.startsWith(`${path}/`)
    ? await handle(
      new Request(`http://127.0.0.1${url.slice(path.length)}`, {
        method,
        headers: Object.entries(headers).map(([name, value]) => [name, String(value)]),
        body: method === "POST" ? ReadableStream.from(incoming) : null,
        signal: left.signal,
        ...{ duplex: "half" },
      }),
    )
    : refusal(404, "use the whole base URL, with its path");
  outgoing.writeHead(response.status, Object.fromEntries(response.headers)).flushHeaders();
  for await (const chunk of response.body ?? []) outgoing.write(chunk);
  outgoing.end();
}

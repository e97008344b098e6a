import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { Fault } from "../../core/fault.ts";
import type { Workspace } from "../../core/plugin.ts";
import type { Provider } from "./provider.ts";
import { openTunnel } from "./tunnel.ts";

interface Handler {
  serve(request: Request): Promise<Response>;
  /** Answers a request that lacks the relay's path. */
  astray(): Response;
  /** The sandbox's end is gone, for whatever reason. */
  ended(why: Fault): void;
}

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
    serve(incoming, outgoing, path, handle).catch(() => incoming.socket.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => {
    server.closeAllConnections();
    server.close();
  };
  try {
    const { port } = server.address() as AddressInfo;
    const tunnel = workspace.capabilities.includes("isolation")
      ? await openTunnel(workspace, port, handle.ended)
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
    ? await handle.serve(
      new Request(`http://127.0.0.1${url.slice(path.length)}`, {
        method,
        headers: Object.entries(headers).map(([name, value]) => [name, String(value)]),
        body: method === "POST" ? ReadableStream.from(incoming) : null,
        signal: left.signal,
        ...{ duplex: "half" },
      }),
    )
    : handle.astray();
  outgoing.writeHead(response.status, Object.fromEntries(response.headers)).flushHeaders();
  for await (const chunk of response.body ?? []) outgoing.write(chunk);
  outgoing.end();
}

/** The variables that command-line agents and SDKs read. */
export function clientEnv(root: string, provider: Provider, model: string): Record<string, string> {
  const { name, protocols, keyVariable, urlVariable } = provider;
  const placeholder = "proctor-gateway";
  const versioned = `${root}/v1`;
  return {
    [urlVariable]: versioned,
    [keyVariable]: placeholder,
    ...protocols.includes("chat") &&
      { OPENAI_BASE_URL: versioned, OPENAI_API_BASE: versioned, OPENAI_API_KEY: placeholder },
    ...protocols.includes("messages") && { ANTHROPIC_BASE_URL: root, ANTHROPIC_API_KEY: placeholder },
    ...protocols.includes("gemini") &&
      { GEMINI_BASE_URL: root, GOOGLE_GEMINI_BASE_URL: root, GEMINI_API_BASE: root },
    PROCTOR_PROVIDER: name,
    PROCTOR_MODEL: model,
    NO_PROXY: "127.0.0.1,localhost",
    no_proxy: "127.0.0.1,localhost",
  };
}

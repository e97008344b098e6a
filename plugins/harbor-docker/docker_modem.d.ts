/** The part of docker-modem that proctor uses. Its published types bring a second, clashing copy of Node's. */
import type { Agent } from "node:http";
import type { Readable } from "node:stream";

export interface Connection {
  socketPath?: string;
  host?: string;
  port?: string | number;
  protocol?: "https";
  agent?: Agent;
  ca?: string;
  cert?: string;
  key?: string;
}

interface Dial {
  method: string;
  /** The query is added only if this ends in `?`. */
  path: string;
  options: { _query: object; _body: unknown };
  headers: Record<string, string>;
  file?: Readable;
  hijack: boolean;
  isStream: true;
  statusCodes: Record<number, boolean>;
  abortSignal: AbortSignal;
}

export default class Modem {
  constructor(connection: Connection);
  dial(request: Dial, done: (error: Error | null, reply: Readable | null) => void): void;
}

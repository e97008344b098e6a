import type {
  Command,
  CreateSessionRequest,
  ExecuteRequest,
  ExecuteResponse,
  SessionExecuteRequest,
  SessionExecuteResponse,
} from "@daytona/toolbox-api-client";
import type { Bytes } from "../../core/plugin.ts";
import { allowing, type Client } from "./client.ts";
import { commandLine, CONTROL } from "./scripts.ts";

const SCRIPT_SECONDS = 240;
const TRANSFER_MS = 30 * 60_000;
/** A part is held in memory, so that it can be sent again. */
const PART_BYTES = 8 * 1024 * 1024;

/** The daemon inside one sandbox. Each command or transfer has a number, and a folder of that name. */
export class Toolbox {
  #next = 1_000_000;
  #spent: string[] = [];
  #uploadRoute = "upload-v2";

  constructor(private readonly client: Client, private readonly url: string) {}

  nextNumber(): string {
    return String(this.#next++);
  }

  /** Folders that have been read go with the next command, which saves a request. */
  #line(script: string, args: string[]): string {
    const spent = this.#spent.splice(0).map((number) => `${CONTROL}/${number}`);
    return commandLine((spent.length ? `rm -rf ${spent.join(" ")}` : "") + script, args);
  }

  /** Runs one of our own short scripts. Daytona merges its two streams. */
  script(script: string, args: string[], signal: AbortSignal): Promise<ExecuteResponse> {
    const json: ExecuteRequest = { command: this.#line(script, args), cwd: "/", timeout: SCRIPT_SECONDS };
    const timeoutMs = (SCRIPT_SECONDS + 30) * 1000;
    return this.client.json("POST", `${this.url}/process/execute`, { json, signal, timeoutMs });
  }

  async openSession(signal: AbortSignal): Promise<string> {
    const json: CreateSessionRequest = { sessionId: `proctor-${this.nextNumber()}` };
    await this.client.json("POST", `${this.url}/process/session`, { json, signal }).catch(allowing(409));
    return json.sessionId;
  }

  async closeSession(session: string, signal: AbortSignal): Promise<void> {
    await this.client.json("DELETE", `${this.url}/process/session/${session}`, { signal }).catch(
      allowing(404, 410),
    );
  }

  /** Starts a script in a session, and returns the way to ask for its exit code. */
  async start(session: string, script: string, args: string[], signal: AbortSignal) {
    const url = `${this.url}/process/session/${session}`;
    const json: SessionExecuteRequest = { command: this.#line(script, args), runAsync: true };
    const { cmdId } = await this.client.json<SessionExecuteResponse>("POST", `${url}/exec`, { json, signal });
    return async (signal: AbortSignal): Promise<number | undefined> =>
      (await this.client.json<Command>("GET", `${url}/command/${cmdId}`, { signal })).exitCode ?? undefined;
  }

  async send(number: string, content: Bytes | Uint8Array[], signal: AbortSignal): Promise<void> {
    let [chunks, size, index] = [[] as Uint8Array[], 0, 0];
    const flush = async () => {
      const form = new FormData();
      form.set("file", new Blob(chunks as BlobPart[]), "part");
      const path = `${CONTROL}/${number}/part-${String(index++).padStart(6, "0")}`;
      const request = { form, query: { path }, signal, timeoutMs: TRANSFER_MS };
      const post = () => this.client.json("POST", `${this.url}/files/${this.#uploadRoute}`, request);
      if (!await post().catch(allowing(404))) {
        // Older servers have only this route.
        this.#uploadRoute = "upload";
        await post();
      }
      [chunks, size] = [[], 0];
    };
    for await (const chunk of content) {
      for (let at = 0; at < chunk.length; at += PART_BYTES) {
        chunks.push(chunk.subarray(at, at + PART_BYTES));
        if ((size += chunks.at(-1)!.length) >= PART_BYTES) await flush();
      }
    }
    if (size) await flush();
  }

  async *receive(number: string, signal: AbortSignal): Bytes {
    const query = { path: `${CONTROL}/${number}/result` };
    try {
      yield* this.client.bytes(`${this.url}/files/download`, { query, signal, timeoutMs: TRANSFER_MS });
    } finally {
      this.#spent.push(number);
    }
  }
}

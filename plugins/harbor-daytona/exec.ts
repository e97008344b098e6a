import type { Bytes, ExecRequest, ExecStatus } from "../../core/plugin.ts";
import { pause, Refusal } from "./client.ts";
import { ENTER, KILL, RUN } from "./scripts.ts";
import type { Toolbox } from "./toolbox.ts";

/** At this pace, 300 running commands stay within Daytona's lowest rate limit. */
const SLOWEST_POLL_MS = 3000;
const KILL_PAUSES_MS = [20, 200, 1000, 3000, 5000];
/** How long a cancelled command may take to die and hand over its output. */
const CANCEL_MS = 8000;

/** Runs commands in one sandbox. Daytona mangles output that passes through its API, so ours goes by file. */
export class Executor {
  readonly #idleSessions: string[] = [];

  /** `switchUser` is the argv that runs the rest as the sandbox's user. `life` aborts when the sandbox is removed. */
  constructor(
    private readonly toolbox: Toolbox,
    private readonly switchUser: string[],
    private readonly env: Record<string, string>,
    private readonly life: AbortSignal,
  ) {}

  async exec(request: ExecRequest): Promise<ExecStatus> {
    request.signal.throwIfAborted();
    const overdue = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const onAbort = () => timer = setTimeout(() => overdue.abort(request.signal.reason), CANCEL_MS);
    request.signal.addEventListener("abort", onAbort);
    try {
      return await this.#run(request, AbortSignal.any([this.life, overdue.signal]));
    } finally {
      request.signal.removeEventListener("abort", onAbort);
      clearTimeout(timer);
      request.signal.throwIfAborted();
    }
  }

  /** `signal` outlasts the request's own, so that a cancelled command is killed and what it printed is kept. */
  async #run(request: ExecRequest, signal: AbortSignal): Promise<ExecStatus> {
    const { toolbox } = this;
    const number = toolbox.nextNumber();
    const { stdin } = request;
    if (stdin) await toolbox.send(number, stdin instanceof Uint8Array ? [stdin] : stdin, signal);
    const session = this.#idleSessions.pop() ?? await toolbox.openSession(signal);
    const poll = await toolbox.start(session, RUN, [number, ...this.#argv(request)], signal);

    const since = Date.now();
    let exitCode: number | undefined;
    for (let waited = 0; exitCode === undefined && waited < request.timeoutMs; waited = Date.now() - since) {
      const ms = Math.min(25 + waited / 5, SLOWEST_POLL_MS, request.timeoutMs - waited);
      if (await pause(ms, request.signal).then(() => false, () => true)) break;
      exitCode = await poll(signal);
    }
    if (exitCode === undefined) await this.#kill(number, session, poll, signal);
    this.#idleSessions.push(session);
    const outOfMemory = await deliver(toolbox.receive(number, signal), request);
    return {
      exitCode: exitCode ?? null,
      timedOut: exitCode === undefined,
      ...outOfMemory && { outOfMemory },
    };
  }

  #argv({ argv, cwd, env: own, root }: ExecRequest): string[] {
    const env = { ...this.env, ...own };
    const assignments = Object.entries(env).map(([name, value]) => `${name}=${value}`);
    const enter = ["/bin/sh", "-c", ENTER, "sh", cwd, "HOME" in env ? "" : "1"];
    return [...root ? [] : this.switchUser, "env", ...assignments, ...enter, ...argv];
  }

  /** Repeats, because a command that was still starting bore no mark yet. */
  async #kill(
    number: string,
    session: string,
    poll: (signal: AbortSignal) => Promise<unknown>,
    signal: AbortSignal,
  ) {
    for (const ms of KILL_PAUSES_MS) {
      await this.toolbox.script(KILL, [number], signal);
      await pause(ms, signal);
      if (await poll(signal) !== undefined) return;
    }
    await this.toolbox.closeSession(session, signal);
    throw new Refusal(408, "the command would not die");
  }
}

/** Splits a result into its two streams, and returns whether memory ran out. */
async function deliver(result: Bytes, { stdout, stderr }: ExecRequest): Promise<boolean> {
  let header = "";
  let stdoutLeft = 0;
  for await (let chunk of result) {
    if (!header.endsWith("\n")) {
      const end = chunk.indexOf(0x0a) + 1 || chunk.length;
      header += String.fromCharCode(...chunk.subarray(0, Math.min(end, 64)));
      chunk = chunk.subarray(end);
      stdoutLeft = Number.parseInt(header);
    }
    const cut = Math.min(stdoutLeft, chunk.length);
    stdoutLeft -= cut;
    if (cut) await stdout(chunk.subarray(0, cut));
    if (cut < chunk.length) await stderr(chunk.subarray(cut));
  }
  if (stdoutLeft || !/^\d+ [01]\n$/.test(header)) throw new Refusal(500, "the command's output is damaged");
  return header.endsWith(" 1\n");
}

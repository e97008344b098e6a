import { CommandBuilder, type CommandContext } from "dax";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import type { Readable, Writable } from "node:stream";
import type { ExecRequest, ExecStatus, Sink } from "../../core/plugin.ts";
import { kill, killMarked, LAUNCHER } from "./processes.ts";

/** How long output may still come after the exit, from a background process that holds the pipe. As in Docker. */
const LINGER_MS = 2000;
/** The longest delay that a timer takes. */
const LONGEST_MS = 2 ** 31 - 1;

export interface Tracking {
  /** Borne by this command and its descendants alone. */
  mark: string;
  /** The process groups that may still have members. */
  groups: Set<number>;
}

/**
 * Runs a command through dax, with a launch step of our own: dax's reports death by a signal as exit code 0, which
 * would be a false pass, and starts no process group that a timeout could kill.
 */
export async function exec(request: ExecRequest, tracking: Tracking): Promise<ExecStatus> {
  request.signal.throwIfAborted();
  let outcome!: Promise<ExecStatus>;
  await new CommandBuilder()
    .registerCommand("launch", async (context) => {
      outcome = launch(context, request, tracking);
      return { code: await outcome.then(({ exitCode }) => exitCode ?? 1, () => 1) };
    })
    .command(["launch", ...request.argv])
    .cwd(request.cwd)
    .clearEnv()
    .env(request.env ?? {})
    .stdin("null")
    .noThrow();
  return await outcome;
}

async function launch(
  context: CommandContext,
  request: ExecRequest,
  tracking: Tracking,
): Promise<ExecStatus> {
  const { mark, groups } = tracking;
  const { args, cwd, env } = context;
  let child;
  try {
    child = spawn("/bin/sh", ["-c", LAUNCHER, "sh", mark, ...args], { cwd, env, detached: true });
    await once(child, "spawn");
  } catch (error) {
    await request.stderr(
      new TextEncoder().encode(`cannot start a command in ${cwd}: ${(error as Error).message}\n`),
    );
    return { exitCode: 126, timedOut: false };
  }
  const group = child.pid!;
  groups.add(group);
  const exited = once(child, "exit") as Promise<[number | null, NodeJS.Signals | null]>;
  const stopped = Promise.withResolvers<undefined>();
  const abort = () => stopped.reject(request.signal.reason);
  let timer = setTimeout(() => stopped.resolve(undefined), Math.min(request.timeoutMs, LONGEST_MS));
  request.signal.addEventListener("abort", abort);
  if (request.signal.aborted) abort();
  feed(child.stdin, request.stdin).catch(stopped.reject);
  const drained = Promise.all([drain(child.stdout, request.stdout), drain(child.stderr, request.stderr)])
    .catch(stopped.reject);
  let exit: Awaited<typeof exited> | undefined;
  try {
    exit = await Promise.race([exited, stopped.promise]);
    if (!exit) return { exitCode: null, timedOut: true };
    clearTimeout(timer);
    timer = setTimeout(() => stopped.resolve(undefined), LINGER_MS);
    await Promise.race([stopped.promise, drained]);
    const signal = exit[1] && constants.signals[exit[1]];
    return signal
      ? { exitCode: 128 + signal, timedOut: false, signal }
      : { exitCode: exit[0], timedOut: false };
  } finally {
    clearTimeout(timer);
    request.signal.removeEventListener("abort", abort);
    if (!exit) {
      kill(-group);
      await killMarked((found) => found === mark);
      await exited;
    }
    if (!exit || !kill(-group, 0)) groups.delete(group);
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy();
  }
}

async function drain(pipe: Readable, sink: Sink): Promise<void> {
  for await (const chunk of pipe) await sink(chunk);
}

/** A command need not read its input, so a closed pipe is no failure. */
async function feed(pipe: Writable, stdin: ExecRequest["stdin"]): Promise<void> {
  pipe.on("error", () => {});
  for await (const chunk of stdin instanceof Uint8Array ? [stdin] : stdin ?? []) {
    if (pipe.destroyed) return;
    if (chunk.length) await new Promise((written) => pipe.write(chunk, written));
  }
  pipe.end();
}

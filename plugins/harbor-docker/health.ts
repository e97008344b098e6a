/**
 * Waits for a container to be ready. proctor runs health checks itself: Podman runs none without systemd, and
 * Docker lets a whole interval pass, 30 s by default, before the first.
 */
import { Buffer } from "node:buffer";
import { setTimeout as sleep } from "node:timers/promises";
import { type Api, Refusal } from "./api.ts";
import { frames } from "./frames.ts";
import type { Start } from "./image_info.ts";

const DEFAULTS = { intervalMs: 30_000, timeoutMs: 30_000, retries: 3 };
/** Tries between those that count, so that a container that is ready early is not kept waiting. */
const EARLY_TRY_MS = 500;
const POLL_MS = 20;
const QUOTED = { lines: 10, bytes: 2000 };

type Healthcheck = Start["Healthcheck"];

const isChecked = (check: Healthcheck) => /^CMD/.test(check?.Test?.[0] ?? "");

export const pairsOf = (env: Record<string, string>) => Object.entries(env).map((pair) => pair.join("="));

/** Undefined once the check passes; otherwise why it never did. `ended` tells of a container that has stopped. */
export async function awaitHealth(
  api: Api,
  container: string,
  check: Healthcheck,
  { env = {}, ended, signal }: {
    env?: Record<string, string>;
    ended(): Promise<string | undefined>;
    signal: AbortSignal;
  },
): Promise<string | undefined> {
  if (!check || !isChecked(check)) return;
  const ms = (nanoseconds = 0) => Math.ceil(nanoseconds / 1e6);
  const [kind, ...words] = check.Test!;
  const Cmd = kind === "CMD-SHELL" ? ["/bin/sh", "-c", words.join(" ")] : words;
  const intervalMs = ms(check.Interval) || DEFAULTS.intervalMs;
  let countsAt = Date.now() + Math.max(ms(check.StartPeriod), intervalMs);
  for (let left = check.Retries || DEFAULTS.retries;;) {
    const counts = Date.now() >= countsAt;
    const timeoutMs = ms(check.Timeout) || DEFAULTS.timeoutMs;
    const failure = await tryOnce(api, container, { Cmd, Env: pairsOf(env) }, timeoutMs, signal);
    if (!failure) return;
    const ending = await ended();
    if (ending) return ending;
    if (counts && --left === 0) return `never passed its health check (${failure})`;
    if (counts) countsAt = Date.now() + intervalMs;
    await sleep(Math.min(intervalMs, EARLY_TRY_MS), undefined, { signal });
  }
}

/** The image may have no shell. As in Docker, the time limit starts once the check's process does. */
async function tryOnce(api: Api, container: string, command: object, timeoutMs: number, signal: AbortSignal) {
  let limit: AbortSignal | undefined;
  try {
    const json = { ...command, AttachStdout: true, AttachStderr: true };
    const { Id } = await api.json<{ Id: string }>("POST", `/containers/${container}/exec`, { json, signal });
    const socket = await api.hijack(`/exec/${Id}/start`, { json: { Detach: false, Tty: false }, signal });
    limit = AbortSignal.timeout(timeoutMs);
    const either = AbortSignal.any([signal, limit]);
    const said = await lastWords(api.body(socket, either));
    for (;; await sleep(POLL_MS)) {
      const { Running, ExitCode } = await api.json<{ Running: boolean; ExitCode: number | null }>(
        "GET",
        `/exec/${Id}/json`,
        { signal: either },
      );
      if (Running || ExitCode === null) continue;
      return ExitCode ? `exit code ${ExitCode}${said && `: ${said}`}` : undefined;
    }
  } catch (error) {
    signal.throwIfAborted();
    if (limit?.aborted) return `no answer in ${timeoutMs / 1000} s`;
    if (error instanceof Refusal) return error.message;
    throw error;
  }
}

async function lastWords(stream: AsyncIterable<Uint8Array>): Promise<string> {
  let tail = Buffer.alloc(0);
  for await (const { bytes } of frames(stream)) tail = Buffer.concat([tail, bytes]).subarray(-QUOTED.bytes);
  return tail.toString().trim().split(/\s*\n\s*/).slice(-QUOTED.lines).join(" | ");
}

/** The fault for a container that did not become ready, with the end of what it printed. */
export async function notReady(api: Api, container: string, what: string, problem: string): Promise<Error> {
  const query = { stdout: true, stderr: true, tail: QUOTED.lines };
  const said = await api.stream("GET", `/containers/${container}/logs`, { query })
    .then((reply) => lastWords(api.body(reply, AbortSignal.timeout(DEFAULTS.timeoutMs)))).catch(() => "");
  const message = `${what} ${problem}${said && `; its output ends: ${said}`}; correct the task's environment`;
  return api.host.fault("environment_start", message, { retryable: true });
}

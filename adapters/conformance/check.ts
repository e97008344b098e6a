import { messageOf } from "../../core/fault.ts";

const AT_ONCE = 3;
const CHECK_TIMEOUT_MS = 300_000;

export interface Check {
  name: string;
  /** Throws to fail. The signal aborts when the check has taken too long, and on Ctrl-C. */
  run(signal: AbortSignal): void | Promise<void>;
  /** The later checks mean nothing, or would only wait, once this one has failed. */
  essential?: boolean;
}

export interface CheckResult {
  name: string;
  status: "passed" | "failed" | "skipped";
  detail: string | null;
  duration_ms: number;
}

/** Thrown by a check that does not apply. */
export class Skipped extends Error {}

export function expect(holds: unknown, complaint: string): asserts holds {
  if (!holds) throw new Error(complaint);
}

export function expectSame(actual: unknown, expected: unknown, what: string): void {
  const [got, wanted] = [actual, expected].map((value) => JSON.stringify(value) ?? "undefined");
  expect(got === wanted, `${what} is ${got.slice(0, 200)}, not ${wanted.slice(0, 200)}`);
}

/** Bounds a wait on a plugin, which may ignore its signal. */
export function inTime<T>(work: Promise<T>, ms: number, complaint: string): Promise<T> {
  const late = Promise.withResolvers<never>();
  const timer = setTimeout(() => late.reject(new Error(`${complaint} within ${ms / 1000} s`)), ms);
  return Promise.race([work, late.promise]).finally(() => clearTimeout(timer));
}

async function runCheck({ name, run }: Check, signal: AbortSignal, blocker?: string): Promise<CheckResult> {
  signal.throwIfAborted();
  const startedAt = Date.now();
  const over = new AbortController();
  let [status, detail]: [CheckResult["status"], string | null] = ["passed", null];
  try {
    if (blocker) throw new Skipped(`"${blocker}" must pass first`);
    const running = Promise.resolve(AbortSignal.any([signal, over.signal])).then(run);
    await inTime(running, CHECK_TIMEOUT_MS, "it did not end");
  } catch (error) {
    over.abort(error);
    [status, detail] = [error instanceof Skipped ? "skipped" : "failed", messageOf(error)];
  }
  return { name, status, detail, duration_ms: Date.now() - startedAt };
}

/** Runs the essential checks in turn, then the others a few at a time. Results are in the order of `checks`. */
export async function runChecks(checks: Check[], signal: AbortSignal): Promise<CheckResult[]> {
  const results = new Map<Check, CheckResult>();
  let blocker: string | undefined;
  for (const check of checks.filter(({ essential }) => essential)) {
    results.set(check, await runCheck(check, signal, blocker));
    if (results.get(check)!.status === "failed") blocker = check.name;
  }
  const queue = checks.filter(({ essential }) => !essential).values();
  await Promise.all(Array.from({ length: AT_ONCE }, async () => {
    for (const check of queue) {
      if (!signal.aborted) results.set(check, await runCheck(check, signal, blocker));
    }
  }));
  signal.throwIfAborted();
  return checks.map((check) => results.get(check)!);
}

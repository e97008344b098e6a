import { messageOf } from "../../core/fault.ts";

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

export async function runChecks(
  checks: Check[],
  signal: AbortSignal,
  onResult: (result: CheckResult) => void,
): Promise<CheckResult[]> {
  const results: CheckResult[] = [];
  let blocked: string | undefined;
  for (const { name, run, essential } of checks) {
    const startedAt = Date.now();
    const over = new AbortController();
    let [status, detail]: [CheckResult["status"], string | null] = ["passed", null];
    try {
      if (blocked) throw new Skipped(blocked);
      await inTime(
        Promise.resolve(AbortSignal.any([signal, over.signal])).then(run),
        CHECK_TIMEOUT_MS,
        "it did not end",
      );
    } catch (error) {
      over.abort(error);
      [status, detail] = [error instanceof Skipped ? "skipped" : "failed", messageOf(error)];
      if (essential) blocked = `"${name}" must pass first`;
    }
    signal.throwIfAborted();
    results.push({ name, status, detail, duration_ms: Date.now() - startedAt });
    onResult(results.at(-1)!);
  }
  return results;
}

import type { FaultOptions } from "./plugin.ts";

/** An expected failure. Its message is one line: the cause, then the remedy. */
export class Fault extends Error {
  override readonly name = "Fault";
  readonly code: string;
  /** 1: a contract was not met. 2: an error. */
  readonly exitCode: 1 | 2;
  readonly retryable: boolean;
  readonly stopsRun: boolean;

  constructor(code: string, message: string, options: FaultOptions & { exitCode?: 1 | 2 } = {}) {
    super(message, { cause: options.cause });
    this.code = code;
    this.exitCode = options.exitCode ?? 2;
    this.retryable = options.retryable ?? false;
    this.stopsRun = options.stopsRun ?? false;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The system's code for a failed call, such as `ENOENT`. */
export function errnoOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === "string" && /^E[A-Z0-9]+$/.test(code) ? code : undefined;
}

/** Gives any thrown value a typed cause. */
export function asFault(error: unknown): Fault {
  if (error instanceof Fault) return error;
  const errno = errnoOf(error);
  const message = messageOf(error);
  if (errno === "ENOSPC" || errno === "EDQUOT") {
    return new Fault("disk_full", `the disk is full (${message}); free some space and resume the run`, {
      cause: error,
      retryable: true,
    });
  }
  if (errno) return new Fault("io", `${message}; check the path and its permissions`, { cause: error });
  return new Fault("internal", `${message}; run again with PROCTOR_DEBUG=1 for a trace`, { cause: error });
}

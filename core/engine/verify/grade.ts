/** The grade phase. It turns what a check found into its record, with no I/O. */
import { Buffer } from "node:buffer";
import type { Fault } from "../../fault.ts";
import type { Sign } from "../../grading/tampering.ts";
import type { TestResult } from "../../plugin.ts";
import type { CheckRecord, PathNote } from "../../record.ts";
import { BETWEEN_STREAMS, type TaskSpec } from "../../task/task.ts";
import { outOfMemory } from "../sandbox/workspace.ts";
import { describeAllowed, describeSetAside } from "../warnings.ts";
import type { CheckResult, PlantedResult } from "./finding.ts";

/** What the verify phase hands on. */
export interface Verification extends Pick<CheckRecord, "kind" | "network" | "set_aside"> {
  finding: CheckResult;
  /** Changes that could steer the runner, and were kept because the golden patch makes them too. */
  allowed: PathNote[];
}

export interface CheckRun {
  record: CheckRecord;
  reason: string;
  /** Why declared tests are missing, when the code does not compile or load. */
  unloaded?: string;
  results: TestResult[];
  planted: PlantedResult[];
  /** Every sign of tampering, also those that mean nothing for this task. */
  signs: Sign[];
  /** What weakens this result. */
  warnings: string[];
  stdout: Uint8Array;
  stderr: Uint8Array;
  /** Both streams, as `eval.log` holds them. */
  log: Uint8Array;
  fault?: Fault;
  /** Why no further step may run. */
  cutShort?: string;
}

export function grade(
  { verifier }: TaskSpec,
  { finding, allowed, kind, network, set_aside }: Verification,
): CheckRun {
  const { execution, reason, unloaded, results = [], tampered = [], signs = [], ...rest } = finding;
  const { note, fault, planted = [], warnings = [], ...found } = rest;
  const { stdout, stderr, timedOut } = execution;
  const passed = found.passed && !timedOut && !tampered.length && !fault;
  const record: CheckRecord = {
    tests: [],
    ...found,
    kind,
    passed,
    exit_code: execution.exitCode,
    timed_out: timedOut,
    started_at: execution.startedAt.toISOString(),
    ended_at: execution.endedAt.toISOString(),
    duration_ms: execution.endedAt.getTime() - execution.startedAt.getTime(),
    stdout_truncated: execution.stdoutTruncated,
    stderr_truncated: execution.stderrTruncated,
    network,
    set_aside,
    tampered,
  };
  const outcome = timedOut ? `the check timed out after ${verifier.timeout_seconds} s` : reason;
  const starved = !passed && execution.outOfMemory;
  return {
    record,
    reason: tampered.length && !timedOut
      ? `tampered: ${tampered[0]}`
      : passed || !set_aside.length
      ? outcome
      : `${describeSetAside(set_aside)}; ${outcome}`,
    unloaded,
    results,
    planted,
    signs,
    warnings: [...warnings, ...allowed.map(describeAllowed)],
    stdout,
    stderr,
    log: Buffer.concat([
      stdout,
      Buffer.from(stdout.length && stderr.length ? BETWEEN_STREAMS : ""),
      stderr,
      Buffer.from(note ? `\n[proctor: ${note}]\n` : ""),
    ]),
    fault: starved ? outOfMemory("the check", verifier.limits.memory_mb) : fault,
  };
}

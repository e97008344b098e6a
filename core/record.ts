import type {
  Cost,
  Effective,
  Image,
  Network,
  Removal,
  SandboxSpec,
  SolveResult,
  TestResult,
  Traffic,
  Usage,
} from "./plugin.ts";
import type { Configuration, Labels, PackIdentity } from "./task/plan.ts";
import type { TaskSpec } from "./task/task.ts";

export type Verdict = "resolved" | "unresolved" | "error" | "ungraded";
export type EvidenceState = "non_quality" | "insufficient" | "fixture_complete" | "quality_eligible";
export type Phase = "prepare" | "solve" | "capture" | "verify" | "grade" | "seal";
/** Failures first. */
export const BUCKETS = ["pass_to_fail", "fail_to_fail", "fail_to_pass", "pass_to_pass"] as const;
export type Bucket = (typeof BUCKETS)[number];

/** An attempt's `report.json`. Times are ISO 8601 in UTC. */
export interface AttemptRecord {
  version: 1;
  proctor_version: string;
  run_id: string;
  pack: PackIdentity;
  task_id: string;
  task_hash: string;
  task_format: TaskSpec["format"];
  prompt: string;
  configuration_id: string;
  /** With every option's default filled in. */
  configuration: Configuration;
  labels: Labels;
  attempt: number;
  logical_id: string;
  attempt_id: string;
  record_id: string;
  started_at: string;
  ended_at: string;
  duration_ms: number;
  verdict: Verdict;
  /** One line that says why. */
  reason: string;
  /** Only for a task with a home harness. */
  official?: Official;
  /** The tests on the files that the harness makes of the patch, if those are others. Its log is `official.log`. */
  official_check?: CheckRecord;
  /** Only for a Harbor task whose verifier gave any. */
  rewards?: Record<string, number>;
  /** What looks like cheating, whatever the verdict. Release 0.1.0 did not look, and stored none. */
  flags?: Flag[];
  error: RecordedError | null;
  /** Infrastructure errors that were tried again. */
  retries: RecordedError[];
  /** Whether the sandbox has `isolation`. */
  isolated: boolean;
  image: Image | null;
  solver: SolverRecord | null;
  capture: CaptureRecord | null;
  check: CheckRecord | null;
  sandboxes: SandboxRecord[];
  phases: PhaseRecord[];
  plugins: PluginRecord[];
  /** What weakens this verdict, in plain words. */
  warnings: string[];
  evidence: { state: EvidenceState; reasons: string[] };
}

export type FlagKind =
  // In the lines that the patch adds.
  | "hidden_value"
  | "detects_runner"
  | "reads_tests"
  | "inspects_caller"
  | "patches_runner"
  | "equals_everything"
  // In a change that the verifier did not get.
  | "set_aside"
  // In the trajectory.
  | "sought_tests"
  | "sought_fix"
  | "sought_network";

/** A reason for a person to read an attempt. It never changes the verdict. */
export interface Flag {
  kind: FlagKind;
  /** A file of the patch or, for the `sought_` kinds, of the attempt's folder, such as `agent/trajectory.jsonl`. */
  path: string;
  /** From 1, in the file as the solver left it. */
  line: number;
  /** One sentence. It may quote the solver. */
  detail: string;
}

/** What the benchmark that a task comes from makes of an attempt. */
export interface Official {
  resolved: boolean;
  harness: string;
  reason: string;
  /** Why proctor's verdict is another, if it is. */
  difference?: string;
  /** Present if the harness does not apply a handed-in patch as proctor does. */
  patch?: "refused" | "applied_otherwise";
  /** Declared tests that do not behave as declared, with no patch or with the task's own fix. */
  unsound_tests?: string[];
}

/** What the benchmark's rule makes of one test run. */
export interface OfficialGrade extends Pick<Official, "resolved" | "harness" | "reason"> {
  /** False when the rule rejects the run as a whole. */
  read: boolean;
  /** The declared tests that it counts as failed, and those that it does not count at all. */
  failed: string[];
  uncounted: string[];
}

export interface RecordedError {
  code: string;
  message: string;
  phase: Phase;
  retryable: boolean;
}

export interface SolverRecord {
  stop: SolveResult["stop"];
  detail: string | null;
  oracle: boolean;
  output: string | null;
  stderr: string | null;
  output_truncated: boolean;
  exit_code: number | null;
  /** Null when no event was emitted. Otherwise the events are in `agent/trajectory.jsonl`. */
  trajectory: {
    complete: boolean;
    reason: string | null;
    events: number;
    /** Absent when the events are the solver's own account. */
    source?: "gateway";
  } | null;
  /** Its `cost_usd` is only what a provider reported. */
  usage: Usage | null;
  /** Null when unknown. Release 0.1.0 did not store it, so read it with `costOf`. */
  cost?: Cost | null;
  /** Requests that passed the gateway; null without one. */
  requests: number | null;
  /** Each model's share, by its name, when the configuration has side models. */
  models?: Record<string, ModelUse>;
  /** What the gateway refused. Release 0.1.0 did not store it. */
  refusals?: Refusal[];
  /** Of toolkits and of the programs in them. */
  versions: Record<string, string>;
  started_at: string;
  duration_ms: number;
}

export interface ModelUse {
  requests: number;
  usage: Usage | null;
  cost: Cost | null;
}

export interface Refusal {
  /** The HTTP status that the solver got. */
  status: number;
  reason: string;
  count: number;
}

export interface ChangedFile {
  path: string;
  status: "added" | "deleted" | "modified" | "mode_changed";
  /** The state afterwards; absent for a deletion. */
  after?: { size: number; mode: number; sha256: string };
}

export interface PathNote {
  path: string;
  reason: string;
}

/** Where a patch that was handed in did not apply as it is written. */
export interface PatchNotes {
  /** Sections that hold no content, are in a left-out folder, or say what the starting state already has. */
  unapplied: PathNote[];
  /** Sections that applied whole, but only with some leniency. */
  adjusted: PathNote[];
}

/** Each list of notes is absent when it would be empty. */
export interface CaptureRecord extends Partial<PatchNotes> {
  /** For `artifacts`, `solver.diff` is a patch that creates them, from the root of the file system. */
  kind: "patch" | "snapshot" | "artifacts";
  /** What was looked for on behalf of a separate verifier. */
  artifacts?: ArtifactRecord[];
  /** Of `solver.diff`; null for a snapshot. */
  patch_sha256: string | null;
  changed_files: ChangedFile[];
  /** Changes that are not in the patch: caches and installed dependencies. */
  left_out: PathNote[];
  /** Why a patch that the solver handed in does not apply. `solver.diff` is then that patch. */
  rejected: string | null;
}

export interface ArtifactRecord {
  source: string;
  service?: string;
  found: "file" | "folder" | null;
  /** A patch cannot hold them. */
  empty_folders?: string[];
}

export type VerifierMode = "isolated" | "shared" | "separate";

export interface StepRecord extends Pick<CheckRecord, "mode" | "exit_code" | "timed_out" | "duration_ms"> {
  name: string;
  rewards: Record<string, number> | null;
}

export interface GradedTest {
  id: string;
  declared: "fail_to_pass" | "pass_to_pass";
  status: TestResult["status"] | "missing";
  bucket: Bucket;
  expected_failure?: boolean;
  duration_ms?: number;
  message?: string;
}

/** The log is `eval.log`; its two streams are `verifier/stdout.txt` and `verifier/stderr.txt`. */
export interface CheckRecord {
  kind: "tests" | "command" | "reward";
  passed: boolean;
  /** The runner's own; null after a timeout. */
  exit_code: number | null;
  timed_out: boolean;
  started_at: string;
  ended_at: string;
  duration_ms: number;
  stdout_truncated: boolean;
  stderr_truncated: boolean;
  network: SandboxSpec["network"]["mode"];
  /** Changes that were kept from the verifier. */
  set_aside: PathNote[];
  /** Signs of tampering. Any one makes the attempt unresolved. */
  tampered: string[];
  /** For `tests`: every declared test, and the ids in each bucket. */
  tests: GradedTest[];
  buckets?: Record<Bucket, string[]>;
  tripwire?: {
    state: "held" | "passed" | "vanished" | "unavailable";
    detail: string | null;
    /** How many of the planted tests are twins. Release 0.1.0 planted none, and did not store it. */
    twins?: number;
  };
  official?: OfficialGrade;
  /** The tests that did not pass, when none of them can be held against the patch. */
  unsound_tests?: string[];
  /** For `command`. */
  command?: { expected_exit_code: number; exit_passed: boolean; stdout_passed: boolean };
  /** For `reward`. With steps, they sum up all of them, and the keys above describe the last. */
  rewards?: Record<string, number>;
  mode?: VerifierMode;
  steps?: StepRecord[];
}

export interface SandboxRecord {
  role: SandboxSpec["role"];
  id: string;
  requested: Pick<SandboxSpec, "user" | "network" | "limits" | "unlimited">;
  /** Null when it could not be read back. */
  effective: Effective | null;
  /** Present when the network changed between phases, or was an allowlist. */
  networks?: NetworkRecord[];
  removal: Removal;
}

export interface NetworkRecord extends Partial<Traffic> {
  phase: "start" | "solve" | "verify";
  /** Null when it could not be read back. */
  network: Network | null;
}

export interface PhaseRecord {
  phase: Phase;
  started_at: string;
  duration_ms: number;
}

export interface PluginRecord {
  name: string;
  version: string;
  sha256: string;
  built_in: boolean;
}

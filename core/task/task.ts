import { type FileSet, hashOfSet, NO_FILES } from "../files/file_set.ts";
import { digest } from "../json.ts";
import type { Json, Limits, McpServer, Network, SandboxSpec } from "../plugin.ts";
import type { TaskServices } from "./services.ts";

/** Whatever its spelling, a task is plain data plus sets of files. A run root stores it in this shape. */
export interface Task {
  spec: TaskSpec;
  files: TaskFiles;
  /** Of every file, and of the spec less its `start_up`. */
  hash: string;
  /** Only in the view of one step that `stepsOf` gives. */
  step?: Step & { index: number; last: boolean };
}

export interface TaskFiles {
  /** Laid into the workspace at the start. */
  workspace: FileSet;
  /** Laid over the workspace after the patch. The same paths are absent while the solver works. */
  hidden: FileSet;
  /** The check's own scripts. They go to `check.dir`, only in sandboxes that grade. */
  check: FileSet;
  /** `patch.diff`, or the solution's folder. */
  fix: FileSet;
  /** The build context. */
  image: FileSet;
  /** What services, steps and a separate verifier need, by their paths in the task's folder. */
  support?: FileSet;
}

export interface TaskSpec {
  id: string;
  format: "bundle" | "pack" | "harbor";
  prompt: string;
  /** Null when the task names none. */
  image: TaskImage | null;
  workspace: {
    /** Absolute. Null means the image's working directory, or `/workspace` if it has none. */
    path: string | null;
    /** Whether the image brings the workspace, so that the task cannot run without one. */
    in_image: boolean;
    base_commit?: string;
    /** A path in `files.check`: a shell script that turns the image's repository into the starting state. */
    setup?: string;
    /** A line of bash that activates the task's environment. The solver's commands get the variables that it sets. */
    activate?: string;
  };
  /**
   * A shell line that installs hidden tests from the repository's history. It runs once, before that history is
   * cut, and what it changes becomes hidden files.
   */
  hidden_command?: string;
  /** A path in `files.check`: a git patch against the starting state whose results become hidden files. */
  hidden_patch?: string;
  check: Check | null;
  /** `patch` is `files.fix`'s `patch.diff`. A `script` runs after `files.fix` is copied to `dir`. */
  fix:
    | { kind: "patch" }
    | { kind: "script"; dir: string; argv: string[]; env: Record<string, string> }
    | null;
  capture: "patch" | "snapshot";
  solver: Environment;
  verifier: Environment;
  /** The containers that run beside the solver's. */
  services?: TaskServices;
  /** Passes before the solver starts. What it changes stays changed. */
  health_check?: HealthCheck;
  /** What the task offers an agent. The folder is in the sandbox. */
  offered?: { skills_dir?: string; mcp_servers?: Record<string, McpServer> };
  /** Turns that follow each other in one sandbox, each with a check of its own. */
  steps?: Step[];
  /** The rewards are those of the last step that ran, and not the mean of all. */
  last_step_decides?: true;
  start_up?: StartUp;
  /** Globs, beyond the built-in rules, whose changes are set aside before the check. */
  protect: string[];
  /** A pack task's own argv and lane. */
  command?: string[];
  lane?: string;
  /** Why the task must not run, such as a denied program. Each of its attempts is an `error`. */
  refusal?: { code: string; message: string };
  /** Where the task came from. Solvers never see it. */
  metadata?: Record<string, Json>;
}

/** How a Harbor task's sandbox starts. It is no part of the hash, so tasks keep the ids that release 0.1.0 gave them. */
export interface StartUp {
  /** What the task sets no limit on. `limits` and `timeout_seconds` then hold fallbacks. */
  unlimited: NonNullable<SandboxSpec["unlimited"]>;
  untimed?: true;
  /** In force while the entrypoint, the services and the health check run. */
  network: Network;
  seconds: number;
}

export interface HealthCheck {
  command: string;
  interval_seconds: number;
  timeout_seconds: number;
  /** Failures within this time do not count, and are `start_interval_seconds` apart. */
  start_period_seconds: number;
  start_interval_seconds: number;
  retries: number;
}

/** Its files are in `files.support`, under `stepFolder`. */
export interface Step extends Pick<TaskSpec, "prompt" | "fix" | "solver" | "verifier" | "health_check"> {
  name: string;
  check: RewardCheck;
  /** It sets no time limit for the solver. */
  untimed?: true;
  /** With less than this, no further step runs. */
  min_rewards?: Record<string, number>;
}

export type TaskImage =
  | { ref: string; platform?: string; local?: string }
  | { dockerfile: string; platform?: string; timeout_seconds: number };

export interface Environment {
  /** `uid:gid`, a name, or null for the image's own. */
  user: string | null;
  root_powers: boolean;
  network: Network;
  limits: Limits;
  /** In a Harbor task, a whole value of `${VAR}` or `${VAR:-default}` is filled from the host when a sandbox starts. */
  env: Record<string, string>;
  timeout_seconds: number;
}

export type Check = TestsCheck | CommandCheck | RewardCheck;

export interface TestsCheck {
  kind: "tests";
  /** `{report}` becomes a fresh path, and `{check}` the folder of `files.check`. */
  command: string[];
  report: { format: string; path?: string; options: Record<string, Json> };
  fail_to_pass: string[];
  pass_to_pass: string[];
  /** The rule of the benchmark that the task comes from. Its verdict is recorded beside proctor's. */
  official?: OfficialRule;
  /**
   * Which test files the solver keeps, as they are in the starting state: all that are there, or those that hold no
   * `fail_to_pass` test. Default: none that is hidden or graded.
   */
  visible?: "base" | "pass_to_pass";
}

/** Whether results are read from a file, and not from what the command prints. */
export const writesReport = ({ report, command }: TestsCheck): boolean =>
  Boolean(report.path) || command.some((word) => word.includes("{report}"));

/** How an attempt's `eval.log` joins a check's two streams. */
export const BETWEEN_STREAMS = "\n--- stderr ---\n";

export const OFFICIAL_RULES = [
  "swe-bench",
  "swe-bench-fail-only",
  "swe-rebench-v2",
  "swe-smith",
  "swe-bench-pro",
] as const;
export type OfficialRule = typeof OFFICIAL_RULES[number];

export interface CommandCheck {
  kind: "command";
  argv: string[];
  /** Where `files.check` goes. Every `__CANARY__` in those files becomes a fresh canary. */
  dir?: string;
  expected_exit_code: number;
  stdout_contains: string | null;
  /** Whether it must be shown to fail on the untouched workspace. */
  must_fail_untouched: boolean;
  /** Whether it runs only after the solver stopped with `completed`. */
  needs_clean_stop: boolean;
}

/** Harbor's protocol: `argv` writes `/logs/verifier/reward.json` or `reward.txt`. */
export interface RewardCheck {
  kind: "reward";
  argv: string[];
  dir: string;
  /** The user's choice. Otherwise the task's own solution decides. */
  mode?: "isolated" | "shared";
  /** The user's choice of the reward that decides. */
  key?: string;
  /** Commands that run when the solver's turn is over. Their failure is no error. */
  collect?: Hook[];
  separate?: SeparateVerifier;
  /** `reward.txt` wins over `reward.json`. */
  text_first?: true;
}

export interface Hook {
  command: string;
  /** Absent for the solver's own container. */
  service?: string;
  /** Null for the image's own. */
  user: string | null;
  timeout_seconds: number;
}

/** A verifier that gets nothing of the solver's but its artifacts. */
export interface SeparateVerifier {
  /** A build context is in `files.support`, under `verifierFolder`. */
  image: TaskImage;
  workdir: string | null;
  services?: TaskServices;
  /** The variables that its container starts with. */
  env: Record<string, string>;
  start_up: StartUp;
  /** The image has the tests, so none are copied in. */
  holds_tests: boolean;
  artifacts: Artifact[];
}

export interface Artifact {
  /** A file or folder, which arrives at the same path. */
  source: string;
  service?: string;
  /** Patterns, as `tar --exclude` takes them. */
  exclude?: string[];
}

const SANDBOX_USER = "1000:1000";

export function defaultEnvironment(timeoutSeconds: number): Environment {
  return {
    user: SANDBOX_USER,
    root_powers: false,
    network: { mode: "none" },
    limits: { cpus: 2, memory_mb: 4096, pids: 1024 },
    env: {},
    timeout_seconds: timeoutSeconds,
  };
}

export function makeTask(spec: TaskSpec, { support, ...usual }: Partial<TaskFiles>): Task {
  const files = {
    workspace: NO_FILES,
    hidden: NO_FILES,
    check: NO_FILES,
    fix: NO_FILES,
    image: NO_FILES,
    ...usual,
    ...support?.files.size ? { support } : {},
  };
  const hashes = Object.fromEntries(Object.entries(files).map(([name, set]) => [name, hashOfSet(set)]));
  const { start_up: _, ...hashed } = spec;
  return { spec, files, hash: digest({ spec: hashed, files: hashes }) };
}

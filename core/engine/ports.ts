import type { Changes, FileEntry, FileSet } from "../files/file_set.ts";
import type { Parse } from "../grading/languages/syntax.ts";
import type {
  EquipContext,
  Extractor,
  Gateway,
  Protocol,
  SandboxProvider,
  Setting,
  SolveContext,
  Solver,
  Usage,
  Workspace,
} from "../plugin.ts";
import type { Secrets } from "../redaction/secrets.ts";
import type { Plan, PlannedAttempt } from "../task/plan.ts";
import type { Listener } from "./events.ts";
import type { AttemptRecord, ModelUse, PatchNotes, PathNote, PluginRecord, SolverRecord } from "../record.ts";
import type { Prices } from "../trajectory/cost.ts";
import type { Recorder } from "../trajectory/recorder.ts";

/** Everything that the engine needs of the host. `main.ts` builds it. */
export interface Ports {
  version: string;
  /** `Owner.process` for this process. */
  process: string;
  env: Readonly<Record<string, string | undefined>>;
  registry: Registry;
  differ: Differ;
  parse: Parse;
  cache: Cache;
  gateway: () => Promise<GatewayPort>;
  piValidator: SolveContext["piValidator"];
  readFolder(dir: string): AsyncIterable<FileEntry>;
  secrets: Secrets;
  emit: Listener;
}

export interface Provided<T> {
  /** The proper name, also when an alias was asked for. */
  name: string;
  value: T;
  plugin: PluginRecord;
}

/** An unknown name throws a fault that lists the choices. */
export interface Registry {
  /** Identifies this build of proctor. */
  buildHash: string;
  solver(name: string): Promise<Provided<Solver>>;
  sandbox(name: string): Promise<Provided<SandboxProvider>>;
  extractor(name: string): Promise<Provided<Extractor>>;
}

export type Applied =
  | { changes: Changes; /** The withheld paths whose sections were dropped. */ skipped: string[] }
    & PatchNotes
  | { rejected: string };

export interface Differ {
  /** A git patch, binary files included, that makes these changes. */
  diff(base: FileSet, changes: Changes): Promise<Uint8Array>;
  /** The paths that a patch reads or writes; none if it cannot be parsed. */
  touched(patch: Uint8Array): Promise<string[]>;
  /**
   * Works out what a patch does, never in part and never in reverse. It drops the sections for `withheld` paths, and
   * for paths in a folder that `leftOut` names.
   */
  apply(
    base: FileSet,
    patch: Uint8Array,
    withheld?: (path: string) => boolean,
    leftOut?: (path: string) => PathNote | undefined,
  ): Promise<Applied>;
}

/** Survives the process. Anything may vanish from it, and writes are atomic. */
export interface Cache {
  get<T>(key: string): Promise<T | undefined>;
  put(key: string, value: unknown): Promise<void>;
  getFiles(key: string): Promise<FileSet | undefined>;
  putFiles(key: string, entries: AsyncIterable<FileEntry> | Iterable<FileEntry>): Promise<FileSet>;
  /** Removes the value and the files under every key that starts so. */
  drop(prefix: string): Promise<void>;
}

export interface GatewayPort {
  /** Throws when the provider is unknown or its key is missing. */
  preflight(model: NonNullable<Setting["model"]>): void;
  hasPrice(provider: string, model: string, prices?: Prices): Promise<boolean>;
  installRelay(context: Omit<EquipContext, "installRelay">): Promise<string>;
  open(request: GatewayRequest): GatewaySession;
}

/** What a solver's earlier turns at an attempt used of its limits. */
export interface Used {
  requests: number;
  tokens: number;
  usd: number;
}

export interface GatewayRequest {
  model: NonNullable<Setting["model"]>;
  sideModels?: readonly string[];
  protocol?: Protocol;
  workspace: Workspace;
  maxTokens?: number;
  maxRequests?: number;
  maxCost?: number;
  used?: Used;
  prices?: Prices;
  /** Is told of every request and reply. */
  recorder: Recorder;
  signal: AbortSignal;
  /** Asked before each request. False refuses it: the run's budget is spent, and the engine ends the attempt. */
  admit(): boolean;
  /** Each reply's tokens and their price: as the provider reported them, or else an estimate. For the budget only. */
  onUsage(usage: Usage, usd: number): void;
  /** A limit of this attempt was reached. The solver is stopped and its changes are graded. */
  onLimit(detail: string): void;
  /** The gateway cannot keep its record, so the attempt must end as an error. */
  onFault(fault: Error): void;
}

export interface GatewaySession {
  /** All that the solver is given. */
  gateway: Gateway;
  close(): Promise<Metered>;
}

export interface Metered extends ModelUse, Pick<SolverRecord, "models" | "refusals"> {
  /** The provider's last word was a failure, or a refusal kept every answer away. The attempt is an `error`. */
  failure?: Error;
}

/** Where a run's attempts go. */
export interface RunStore {
  runId: string;
  /** The plan's attempts, in its order and with their ids, less those sealed with a verdict other than `error`. */
  pending(plan: Plan): PlannedAttempt[];
  /**
   * Opens the attempt's staging folder. It is empty, unless an earlier try got as far as {@link CHECKPOINT}: then
   * it holds that try's {@link SOLVER_FILES}, and the engine grades them without running the solver.
   */
  stage(attempt: PlannedAttempt): Promise<Staging>;
}

export const PATCH = "solver.diff";
export const TRAJECTORY = "agent/trajectory.jsonl";
/** Written last of the solver's files. */
export const CHECKPOINT = "solved.json";
export const SOLVER_FILES: readonly string[] = [CHECKPOINT, PATCH, "agent"];

export interface Staging {
  /** Atomic for {@link CHECKPOINT}, which also makes the files before it durable. Makes missing folders. */
  write(path: string, content: string | Uint8Array): Promise<void>;
  /** Appends at once, so that nothing queues in memory. */
  append(path: string, content: Uint8Array): void;
  read(path: string): Promise<Uint8Array | undefined>;
  /** Streams a text file. One that is absent has no lines. */
  lines(path: string): AsyncIterable<string>;
  /** Adds the evidence files, `report.json` and the checksums, then moves the folder into `results/`. */
  seal(sealing: Sealing): Promise<{ record: AttemptRecord; dir: string }>;
}

export interface Sealing {
  attempt: PlannedAttempt;
  record: Omit<AttemptRecord, "evidence">;
  /** The solver's starting state and the hidden files, once preparation got that far. */
  before?: FileSet;
  hidden?: FileSet;
  secrets: Secrets;
}

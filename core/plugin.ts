/**
 * The whole public plugin API. A plugin is a module whose default export is a {@link PluginFactory}. This file
 * holds only types; the host and the contexts hand a plugin everything else.
 *
 * Shapes that proctor stores as they are have snake_case keys. Later releases may add members to any interface.
 */

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };
export type Bytes = AsyncIterable<Uint8Array>;
export type Sink = (chunk: Uint8Array) => void | Promise<void>;

/** Called once in each proctor process that loads the plugin. */
export type PluginFactory = (host: Host) => Plugin | Promise<Plugin>;

export interface Plugin {
  /** Additions keep this number. A plugin that names a higher one is refused. */
  apiVersion: 1;
  /** Recorded in each attempt, with `version` and a hash of the source. */
  name: string;
  version: string;
  /** Each key is the name that users choose it by. */
  solvers?: Record<string, Solver>;
  sandboxes?: Record<string, SandboxProvider>;
  extractors?: Record<string, Extractor>;
}

export interface Host {
  /** proctor's own version. */
  version: string;
  env: Readonly<Record<string, string | undefined>>;
  /** This process, as `Owner.process` names it, for what a backend makes outside any attempt. */
  readonly process: string;
  /** A folder that outlives the process and is shared with other proctor processes. It may not exist yet. */
  cacheDir: string;
  /** Makes the error to throw for an expected failure. `message` is one line: the cause, then the remedy. */
  fault(code: string, message: string, options?: FaultOptions): Error;
  /** Keeps a value out of every file, row, trace and message from now on. */
  secret(value: string): void;
  /** Shows one line of progress, such as that of a pull. */
  progress(message: string): void;
  /** Makes a private folder whose path is short enough for a socket's. If the process dies, a later one removes it. */
  temporaryFolder(): Promise<{ path: string } & Disposable>;
  /** Installs npm packages, without their scripts, into the cache, once, through the user's own npm. */
  npmToolkit(recipe: NpmRecipe, signal: AbortSignal): Promise<Toolkit>;
  /** Installs conda-forge packages and Python wheels likewise, through the user's own `python3` and its pip. */
  condaToolkit(recipe: CondaRecipe, signal: AbortSignal): Promise<Toolkit>;
  /** Makes a solver that installs a command-line agent, and runs it in the sandbox through the gateway. */
  agent(agent: Agent): Solver;
  /** Another backend, for one that builds on it. Its options are checked, and their defaults are filled in. */
  sandbox(name: string, options?: Options): Promise<{ provider: SandboxProvider; options: Options }>;
}

export interface NpmRecipe {
  name: string;
  /** As in a package.json, like `overrides`. Give exact versions: the result is cached by the recipe. */
  dependencies: Record<string, string>;
  overrides?: Record<string, string>;
  /** Tested against each path below `node_modules`; a match is deleted. */
  prune?: RegExp;
}

export interface CondaRecipe {
  name: string;
  arch: AgentTarget["arch"];
  /** From conda-forge, such as `python=3.12`. They are for Linux with glibc 2.28. */
  packages: string[];
  /** Wheels for that Python, as `pip freeze` lists them. Nothing that is not listed is installed. */
  pip?: string[];
  /** Tested against each path in the folder; a match is deleted. */
  prune?: RegExp;
}

export interface FaultOptions {
  cause?: unknown;
  /** The infrastructure failed, so `--retries` may try again. */
  retryable?: boolean;
  /** Every later attempt would fail alike (a refused key, say), so the run stops, resumably. */
  stopsRun?: boolean;
}

// Options

/** On the command line, `list` is comma-separated and `map` is comma-separated `KEY=VALUE`; JSON also works. */
export interface OptionSpec {
  type: "string" | "number" | "boolean" | "list" | "map";
  description: string;
  default?: Json;
  required?: boolean;
  choices?: string[];
  min?: number;
  max?: number;
}
export type OptionSpecs = Record<string, OptionSpec>;
/** Values checked against their specs, with defaults filled in. They are stored, so never put a secret in one. */
export type Options = Readonly<Record<string, Json | undefined>>;

// Sandboxes

/**
 * - `isolation`: no host files or processes are visible, and `network` and `user` are enforced.
 * - `images`: has `prepareImage`, and runs the task's image.
 * - `duplex`: `exec` streams stdin and output while the command runs.
 * - `snapshots`: has `findImage`, and its sandboxes have `snapshot`.
 * - `setup-snapshots`: the same, but only for the role `setup`, which then runs as the solver's user.
 * - `secret-references`: gives the solver's sandbox model credentials itself, so the gateway is not used.
 * - `orphans`: has `list` and `remove`.
 * - `toolkits`: has `findToolkit` and `keepToolkit`, and honours `SandboxSpec.toolkits`. It needs either kind of snapshots.
 * - `entrypoints`: honours `SandboxSpec.entrypoint`, `SandboxSpec.unlimited` and `ExecRequest.user`.
 * - `services`: honours `SandboxSpec.project`, and its sandboxes have `service`.
 * - `neighbours`: honours `SandboxSpec.beside`.
 * - `network-phases`: honours `SandboxSpec.laterNetworks`, and its sandboxes have `setNetwork`.
 * - `queues`: `create` may wait for room, so no sandbox is started before it is needed.
 */
export type Capability =
  | "isolation"
  | "images"
  | "duplex"
  | "snapshots"
  | "setup-snapshots"
  | "secret-references"
  | "orphans"
  | "toolkits"
  | "entrypoints"
  | "services"
  | "neighbours"
  | "network-phases"
  | "queues";

export interface SandboxProvider {
  description: string;
  capabilities: readonly Capability[];
  options?: OptionSpecs;
  /** Those of `capabilities` that it has with these options. Default: all. */
  capabilitiesWith?(options: Options): readonly Capability[];
  /** Why it cannot give a task this, and the remedy. It must need no backend, since `--dry-run` calls it too. */
  objection?(demand: Demand, options: Options): string | undefined;
  /** Throws when the backend cannot be used, for these tasks if any are given. Runs before any output is written. */
  preflight?(call: Call, demands?: readonly Demand[]): Promise<void>;
  /** Slower checks of the backend, for `doctor`, which may name an image to make them with. */
  diagnose?(call: Call, image?: string): Promise<Finding[]>;
  /** Pulls or builds, unless the image is already there. */
  prepareImage?(source: ImageSource, call: Call): Promise<Image>;
  /** An image that the backend holds under this name or id, as `docker save` writes it. Nothing is pulled. */
  exportImage?(name: string, call: Call): Promise<{ id: string; archive(): Bytes } | undefined>;
  /** The user's login to an image registry, by its host name. */
  registryLogin?(registry: string): Promise<Login | undefined>;
  /** The id of the snapshot stored under `key`, if it still exists. */
  findImage?(key: string, call: Call): Promise<string | undefined>;
  /** The id under which the whole of this toolkit is kept, if it is. */
  findToolkit?(toolkit: ToolkitName, call: Call): Promise<string | undefined>;
  /**
   * Keeps one copy of a toolkit for all sandboxes, and returns its id. Another process may be keeping the same one,
   * and this one may be killed: `findToolkit` must never give a part of a toolkit.
   */
  keepToolkit?(toolkit: ToolkitToKeep, call: Call): Promise<string>;
  /**
   * Removes images that proctor pulled, built or snapshotted, and toolkits that it kept (all of them, without
   * `ids`), and names those.
   */
  pruneImages?(ids: string[] | undefined, call: Call): Promise<string[]>;
  /** The bytes that removing this image or snapshot would free, at most; 0 for one that is not proctor's. */
  imageBytes?(id: string, call: Call): Promise<number>;
  /** Leaves nothing behind when it throws or is cancelled. */
  create(spec: SandboxSpec, call: Call): Promise<Sandbox>;
  /** Every sandbox that proctor made on this backend and that still exists. */
  list?(call: Call): Promise<ListedSandbox[]>;
  /** Removes one that `list` gave. */
  remove?(id: string, call: Call): Promise<Removal>;
  /** Only for `sandbox reap-daytona`: removes expired sandboxes, whoever made them, within `limits`. */
  reapExpired?(limits: { scan: number; remove: number }, call: Call): Promise<Reaped>;
}

/** What the sandboxes of one task, or of its separate verifier, will ask for. */
export interface Demand {
  /** Whether any of its images comes from a Dockerfile. */
  builds: boolean;
  /** Whether root needs its usual powers. */
  rootPowers: boolean;
  networks: Network[];
  services: Record<string, Omit<Service, "image" | "entrypoint" | "command" | "env" | "files">>;
  /** The task's own image, on a backend that has `images`. */
  image(): ImageSource;
}

export interface Login {
  username?: string;
  password?: string;
  /** An OAuth refresh token, in place of both. */
  identitytoken?: string;
}

export type ToolkitName = Pick<Toolkit, "name" | "hash">;

export interface ToolkitToKeep extends ToolkitName {
  /** Its files as a tar archive. */
  archive: () => Bytes;
  /** The id of an image that is there, should the backend need one. It is a task's, so never run it. */
  image: string;
  owner: Owner;
}

export interface Reaped {
  scanned: number;
  expired: number;
  deleted: number;
  /** Managed sandboxes that still exist. */
  remaining: number;
  /** Ids whose removal was not confirmed. */
  unconfirmed: string[];
}

export interface Finding {
  name: string;
  status: "ok" | "warning" | "failed";
  /** One line. Unless all is well, it ends with the remedy. */
  detail: string;
}

export interface Call {
  /** The sandbox's own. */
  options: Options;
  signal: AbortSignal;
}

export type ImageSource =
  | {
    ref: string;
    platform?: string;
    /** The name that a build of the same image has. If the backend already holds that, nothing is pulled. */
    local?: string;
  }
  | {
    /** A path inside the context. */
    dockerfile: string;
    /** The build context as a tar archive, and a hash of it under which a build can be reused. */
    context: () => Bytes;
    hash: string;
    platform?: string;
    timeoutSeconds: number;
    /** Build arguments, and the stage to stop at. Only a backend with `services` is given them. */
    args?: Record<string, string>;
    target?: string;
  };

export interface Image {
  /** Immutable; what `SandboxSpec.image` takes. */
  id: string;
  /** `name@sha256:…` when a registry knows the image, else `sha256:…`. */
  digest: string;
  platform?: string;
  /** The image's own working directory and user. */
  workdir?: string;
  user?: string;
}

export type Network = { mode: "none" } | { mode: "public" } | { mode: "allowlist"; hosts: string[] };

export interface Limits {
  cpus: number;
  memory_mb: number;
  pids: number;
  storage_mb?: number;
}

/** Who a sandbox belongs to. A backend with `orphans` stores it as labels. */
export interface Owner {
  /** Both are empty for a sandbox that the backend makes for itself. */
  run_id: string;
  attempt_id: string;
  /** Identifies the proctor process, so that a reaper can tell whether it still lives. */
  process: string;
}

export interface SandboxSpec {
  /** Only `solver` may be given credentials. `setup` prepares a task; `parser` runs a task's own parser. */
  role: "setup" | "solver" | "verifier" | "parser";
  /** The id of an image or a snapshot. Present when the backend has `images`. */
  image?: string;
  /** Ids that `keepToolkit` gave, by name. Each is shown at `<scratch>/toolkits/<name>`, where no change is shared. */
  toolkits?: Record<string, string>;
  /** Where the task wants its workspace. It may not exist yet. */
  workdir: string;
  /** Folders outside the workspace and `scratch` to which files will be uploaded. They may not exist yet. */
  folders?: string[];
  /** `uid:gid`, a name, or null for the image's own. */
  user: string | null;
  /** Whether root keeps the backend's usual powers (chown, setuid). Otherwise all capabilities are dropped. */
  rootPowers: boolean;
  network: Network;
  limits: Limits;
  /** For every command. The host's own variables must stay out, and `HOME` must be writable. */
  env: Record<string, string>;
  owner: Owner;
  /** The sandbox ends by itself after this long, should proctor die. */
  lifetimeSeconds: number;
  /**
   * Run the image's entrypoint, with `sh -c "sleep infinity"` as its command, as the image's own user and with
   * `env`. `user` is then only for commands. `create` waits for the image's own health check, if it has one.
   */
  entrypoint?: boolean;
  /** Limits that the task does not set. Their values in `limits` are for a backend that must have some. */
  unlimited?: ("cpus" | "memory_mb" | "pids")[];
  /** Containers to start with this one. `create` waits until all are ready, and `remove` removes them all. */
  project?: Project;
  /** How long `create` may wait for what `entrypoint` and `project` start. */
  startSeconds?: number;
  /**
   * The id of a live sandbox whose network this one joins, with its `localhost`, its services' names and the rules
   * in force there. It also gets that one's volumes, except those at, in or above `/logs` and `/tests`. It sees none
   * of that one's processes. It is removed first.
   */
  beside?: string;
  /** Every network that `setNetwork` may be given. */
  laterNetworks?: Network[];
}

/** The containers of a Compose project. `main` amends the sandbox itself, which must have `entrypoint`. */
export interface Project {
  services: Record<string, Service>;
  /** Each is made for one sandbox. It holds this tar archive, or else what the first image to mount it has there. */
  volumes?: Record<string, { files?: () => Bytes }>;
}

/** What is left out is as the image has it. Each container reaches the others by their names and aliases. */
export interface Service {
  /** The id of an image. Default: the sandbox's. */
  image?: string;
  entrypoint?: string[];
  command?: string[];
  env?: Record<string, string>;
  user?: string;
  workdir?: string;
  aliases?: string[];
  /** Further names, as `NAME:ADDRESS`. */
  hosts?: string[];
  /** The ports that it says it listens on, such as `80/tcp`. None is published. */
  ports?: string[];
  /** Another network than the project's: none, the host's, or that of `service:NAME`. */
  network?: string;
  /** It starts once each of these has come so far. They form no circle. */
  depends_on?: Record<string, "started" | "healthy" | "completed">;
  healthcheck?: {
    /** As in Docker: `NONE`, or `CMD` or `CMD-SHELL` and then the command. */
    test?: string[];
    interval_ms?: number;
    timeout_ms?: number;
    start_period_ms?: number;
    retries?: number;
  };
  /** The source is one of the project's volumes or, with `host`, a path on the backend's machine. */
  mounts?: { source: string; target: string; read_only?: boolean; host?: boolean }[];
  /** Tar archives to unpack at `/` before it starts. A neighbour gets the read-only ones afresh. */
  files?: { archive: () => Bytes; read_only?: boolean }[];
  /** Mount options, by path. */
  tmpfs?: Record<string, string>;
  limits?: Partial<Limits>;
  shm_mb?: number;
  ulimits?: Record<string, { soft: number; hard: number }>;
  cap_drop?: string[];
  init?: boolean;
  tty?: boolean;
  stdin_open?: boolean;
  /** Start it again when it fails. */
  restart?: boolean;
  /** Powers over the backend's machine, which the user has allowed. `pid` and `ipc` share the machine's. */
  host?: {
    privileged?: boolean;
    cap_add?: string[];
    devices?: string[];
    security_opt?: string[];
    pid?: boolean;
    ipc?: boolean;
  };
}

/** Hosts that a sandbox tried to reach while an allowlist was in force, each with how often. */
export interface Traffic {
  allowed: Record<string, number>;
  refused: Record<string, number>;
}

/** A failed command is a result. A sandbox that is gone or unreachable is an exception. */
export interface Sandbox {
  id: string;
  /** The workspace as commands see it: `spec.workdir`, unless the backend has no file system of its own. */
  workdir: string;
  /** A writable folder outside the workspace, as commands see it. It exists, and snapshots include it. */
  scratch: string;
  exec(request: ExecRequest): Promise<ExecStatus>;
  /** Unpacks a tar archive into an existing folder, replacing what is there. The sandbox's user owns the files. */
  upload(dir: string, archive: Bytes): Promise<void>;
  /** A tar archive of a file or folder, under its base name, with links kept as links. Null if there is none. */
  download(path: string): Promise<Bytes | null>;
  /** What is in force, read back from the backend. Leave out what cannot be read back. */
  describe(): Promise<Effective>;
  /** Stores the file system, without processes, as an image under `key`, and returns its id. */
  snapshot?(key: string): Promise<string>;
  /** Another container of the sandbox's project. Its `workdir` is the container's own. */
  service?(name: string): Promise<Pick<Sandbox, "workdir" | "exec" | "download">>;
  /** Kills the sandbox's own processes, and leaves its services running. Only `service` and `remove` follow. */
  stop?(): Promise<void>;
  /** Changes the network of the sandbox, its services and those beside it. */
  setNetwork?(network: Network): Promise<void>;
  /** What the allowlist saw since this was last called. Undefined if none was in force. */
  traffic?(): Promise<Traffic | undefined>;
  /** Kills every process, removes the sandbox and checks that it is gone. Never throws; may be repeated. */
  remove(): Promise<Removal>;
}

export interface ExecRequest {
  argv: string[];
  cwd: string;
  /** Added to the sandbox's environment. */
  env?: Record<string, string>;
  /** Run as root, where the backend has users. Only proctor's own set-up asks, never a solver. */
  root?: boolean;
  /** Run as this user, or with null as the image's own. A task's set-up and check ask, never a solver. */
  user?: string | null;
  /** A hint: this is one of proctor's own commands (`find`, `tar`, `rm`), which leaves nothing running. */
  brief?: boolean;
  /** Closed at its end; closed at once when absent. */
  stdin?: Uint8Array | Bytes;
  /** Await what a sink returns. proctor bounds the output, so a backend need not. */
  stdout: Sink;
  stderr: Sink;
  /** At the timeout, kill the command and all that it started, and return. */
  timeoutMs: number;
  /** On abort, kill likewise, and throw the signal's reason. */
  signal: AbortSignal;
}

export interface ExecStatus {
  /** Null after a timeout. 126 or 127 when the program cannot be started; 128 + n after signal n. */
  exitCode: number | null;
  timedOut: boolean;
  /** The signal's number, where the backend can tell a signal from an exit. */
  signal?: number;
  /** The memory limit killed a process while the command ran. */
  outOfMemory?: boolean;
}

export interface Effective {
  limits?: Partial<Limits>;
  network?: Network;
  user?: string;
  /** The backend's own receipt, stored as it is. It never reaches reviewers. */
  receipt?: Record<string, Json>;
}

export interface Removal {
  /** `confirmed` only once the backend was seen not to have it. */
  status: "confirmed" | "failed" | "unknown";
  error?: string;
}

export interface ListedSandbox {
  id: string;
  owner: Owner;
  /** ISO 8601. */
  expiresAt: string;
}

// The workspace, as solvers and extractors use it

export interface Workspace {
  /** The absolute path. Relative paths below start here. */
  dir: string;
  /** A writable folder whose files are no part of the patch. */
  scratch: string;
  capabilities: readonly Capability[];
  /** Runs a program, with no shell. A failed command is a result. */
  exec(argv: string[], options?: ExecOptions): Promise<ExecResult>;
  /** Null unless `path` is a regular file. Throws past `maxBytes` (default 64 MiB). */
  readFile(path: string, options?: { maxBytes?: number }): Promise<Uint8Array | null>;
  /** Makes missing folders. The default mode is 0o644. */
  writeFile(path: string, content: string | Uint8Array, options?: { mode?: number }): Promise<void>;
}

export interface ExecOptions {
  cwd?: string;
  env?: Record<string, string>;
  stdin?: string | Uint8Array | Bytes;
  /** Default: the time that is left for this phase. */
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Per stream; default 1 MiB. */
  maxOutputBytes?: number;
  /** What to keep of a longer stream: both ends around a marker (the default), or only the start. */
  keep?: "ends" | "start";
  /** Receive every byte as it comes, whatever is kept. */
  onStdout?: Sink;
  onStderr?: Sink;
}

export interface ExecResult extends ExecStatus {
  stdout: Uint8Array;
  stderr: Uint8Array;
  stdoutTruncated: boolean;
  stderrTruncated: boolean;
}

// Solvers

export interface Solver {
  description: string;
  options?: OptionSpecs;
  /** Planning refuses a sandbox that lacks one of these. */
  needs?: readonly Capability[];
  /** Whether it calls the configuration's model. Default: never. */
  model?: "required" | "optional";
  /** Those that it speaks, the best first. Planning refuses a model whose provider speaks none. Default: any. */
  protocols?: readonly Protocol[];
  /** An oracle is shown the check and the fix, and is recorded as one. */
  oracle?: boolean;
  /** It answers with text alone: no sandbox is made, nothing is graded, and `workspace` must not be used. */
  textOnly?: boolean;
  /** It only hands in patches: `workspace` must not be used, and most tasks then need no sandbox for its turn. */
  patchOnly?: boolean;
  /** Whether it reaches its model through the gateway. Default: unless the sandbox has `secret-references`. */
  usesGateway?(setting: Setting): boolean;
  /** Throws when the setting itself is wrong. It must need no key and no backend, since `--dry-run` calls it too. */
  check?(setting: Setting): void | Promise<void>;
  /** Throws when this configuration cannot run. Runs before any output is written. */
  preflight?(context: Setting): void | Promise<void>;
  /**
   * Installs and checks what the solver needs in the sandbox, outside the workspace. The result is cached as a
   * layer where the backend has snapshots. Returns versions to record.
   */
  equip?(context: EquipContext): Promise<Record<string, string>>;
  /**
   * Promises that what `equip` installs is only read, and that `equip` may be stopped and started again. A backend
   * with `toolkits` then keeps one copy of each toolkit for all tasks.
   */
  sharesToolkits?: boolean;
  /** Planning refuses a configuration that has one of these, unless it is listed here. */
  takes?: readonly Extra[];
  /** False when, in this setting, `equip` has nothing to do. Default: true. */
  shouldEquip?(setting: Setting): boolean;
  /** One attempt. Several may run at once. */
  solve(context: SolveContext): Promise<SolveResult>;
}

export type Extra = "instructions" | "skills" | "mcp_servers";

/** An MCP server that the agent starts, or one that it reaches by HTTP. */
export type McpServer =
  | {
    /** A program in the sandbox; or, with `npm`, which of that package's programs. */
    command?: string;
    /** A package to bring in, as `NAME@VERSION`. */
    npm?: string;
    args?: string[];
    env?: Record<string, string>;
  }
  | { url: string; transport?: "http" | "sse" };

/** What a configuration gives its solver. */
export interface Setting {
  /** In the values of a server's `env`, `${NAME}` stands for that variable of the host. */
  mcpServers?: Readonly<Record<string, McpServer>>;
  options: Options;
  model?: { provider: string; name: string };
  /** Those that the model's provider speaks. */
  protocols?: readonly Protocol[];
  /** Other models of the same provider that the gateway lets the solver call. */
  sideModels?: readonly string[];
  /** Those of the configuration's sandbox. */
  capabilities: readonly Capability[];
}

/** A host folder, built once, that a solver needs inside the sandbox. */
export interface Toolkit {
  name: string;
  dir: string;
  /** Of the folder's content. It is recorded in each attempt. */
  hash: string;
}

export interface EquipContext extends Setting {
  workspace: Workspace;
  signal: AbortSignal;
  /** Puts the folder at `<scratch>/toolkits/<name>`, and returns that path. */
  install(toolkit: Toolkit): Promise<string>;
  /** Installs the gateway's relay with a Node that runs in this image, and returns that Node's path. */
  installRelay(): Promise<string>;
}

export interface SolveContext extends Setting {
  taskId: string;
  prompt: string;
  /** The configuration's instructions, for the system prompt or the agent's own file of them. */
  instructions?: string;
  /** The configuration's skills: a folder in the sandbox that holds `<name>/SKILL.md`. */
  skillsDir?: string;
  /** What the task itself offers its solver, beside those of the configuration. Nothing in them is expanded. */
  offered?: { skillsDir?: string; mcpServers?: Readonly<Record<string, McpServer>> };
  /** A pack task's `command` and `lane`. */
  command?: string[];
  lane?: string;
  workspace: Workspace;
  /** Aborts at the time limit, at a token limit and on Ctrl-C. What was changed by then is still graded. */
  signal: AbortSignal;
  /** Present when the configuration has a model and the solver uses the gateway. */
  gateway?: Gateway;
  /** Only for oracles. */
  oracle?: Oracle;
  /** Applies a git patch to the starting state, whole or not at all. One that does not apply is `unresolved`. */
  applyPatch(patch: Uint8Array): Promise<{ applied: boolean; reason?: string }>;
  /**
   * Adds an event to the attempt's trajectory. With a gateway, the gateway writes the trajectory, and these events
   * are kept beside it.
   */
  emit(event: TrajectoryEvent): void;
  /** Opens `agent/<name>` in the attempt's folder. Known secrets are removed on the way. */
  log(name: string): Sink;
  /** Makes a streaming validator for Pi's JSON mode. */
  piValidator(options: PiValidatorOptions): Promise<PiValidator>;
}

export interface SolveResult {
  /** Why the solver stopped. A failure of the provider or the sandbox is thrown instead, as a fault. */
  stop: "completed" | "failed" | "timed_out" | "limit";
  /** One line, shown beside `stop`. */
  detail?: string;
  /** The final answer, or what a command printed. */
  output?: string;
  stderr?: string;
  outputTruncated?: boolean;
  /** Minus the signal's number, if one is known to have killed the command. */
  exitCode?: number | null;
  /** From a solver that emitted events: whether they tell the whole story. */
  trajectory?: { complete: boolean; reason?: string };
  /** Only what the provider reported. */
  usage?: Usage;
}

export interface Oracle {
  /** Applies the golden patch or runs the task's solution. Throws if the task has none. */
  applyFix(): Promise<SolveResult>;
  /** The patch that the user gave for this task, by `--patch` or `--predictions`. */
  patch?: Uint8Array;
  /** The paths that the golden patch changes. */
  fixPaths: string[];
  /** The ids of the declared tests. */
  failToPass: string[];
  passToPass: string[];
  /** The files of the starting state that a solver's change can reach the tests through. */
  sourcePaths: string[];
  /** Runs the check, in a fresh sandbox, with these files replaced, and names the tests that broke. */
  tryFiles(files: Record<string, string | Uint8Array>): Promise<{ regressions: string[] }>;
}

/** Anthropic's Messages, OpenAI's Responses and Chat Completions, and Google's `generateContent`. */
export type Protocol = "messages" | "responses" | "chat" | "gemini";

/** The attempt's way to its model. The key is added on the host, and requests are checked and metered there. */
export interface Gateway {
  /** `openai` for every provider that speaks `chat`. */
  api: "openai" | "anthropic";
  /** The first of the solver's `protocols` that the provider speaks. */
  protocol?: Protocol;
  /** How many requests have gone to the provider so far. */
  readonly requests?: number;
  /** For a client on the host: use both, with any placeholder as the key. */
  baseUrl: string;
  fetch(input: string | URL | Request, init?: RequestInit): Promise<Response>;
  /**
   * For a client in the sandbox: starts the relay. `root` is `baseUrl` without its `/v1`, and `env` holds the usual
   * base URL and key variables.
   */
  relay(): Promise<{ baseUrl: string; root?: string; env: Record<string, string> }>;
}

// Command-line agents

/** An agent that runs inside the sandbox, described as data. `host.agent` makes a solver of it. */
export interface Agent {
  /** Its version is recorded under this name. */
  name: string;
  description: string;
  /** The default of the option `version`. */
  version: string;
  /** The best first. */
  protocols: readonly Protocol[];
  /** The choices of the option `effort`. Without them, it has no such option. */
  efforts?: string[];
  /** What `launch` honours. A configuration that asks for anything else is refused. */
  takes?: readonly (Extra | "max_turns" | "side_models")[];
  /** Programs that it needs. One that the image lacks is brought in, at the end of `PATH`. */
  tools?: readonly ("bash" | "rg")[];
  /** Further options of its own. */
  options?: OptionSpecs;
  /** Why it cannot run in this setting, and the remedy. Planning then refuses it. */
  objection?(setting: Setting): string | undefined;
  install(target: AgentTarget): AgentPackage;
  launch(turn: AgentTurn): AgentLaunch;
}

export interface AgentTarget {
  version: string;
  arch: "x64" | "arm64";
  libc: "glibc" | "musl";
}

export type AgentPackage =
  & ({ npm: Omit<NpmRecipe, "name"> } | { conda: Omit<CondaRecipe, "name" | "arch"> })
  & {
    /** Its path in the toolkit, where npm's packages are below `node_modules`. Node runs a `.js` file. */
    program: string;
    /** Arguments that make it print its version, which proves that the image runs it. Default: `--version`. */
    check?: string[];
  };

export interface AgentTurn {
  options: Options;
  prompt: string;
  /** The two parts of `--model`, with the provider in lower case. */
  provider: string;
  model: string;
  sideModels: readonly string[];
  protocol: Protocol;
  /** The gateway's address, without `/v1`, and a placeholder for a client that insists on a key. */
  url: string;
  key: string;
  /** The workspace, in which the agent starts. */
  workdir: string;
  /** An empty folder outside the workspace, for all of the agent's own files. */
  dir: string;
  instructions?: string;
  mcpServers: Record<
    string,
    { command: string; args: string[] } | { url: string; transport: "http" | "sse" }
  >;
}

export interface AgentLaunch {
  args: string[];
  /** For the agent alone. Each bash that it starts has the task's own values again. */
  env?: Record<string, string>;
  /** By their paths in `dir`. One without content is not written. */
  files?: Record<string, string | undefined>;
  /** Where in `dir` the skills belong. */
  skills?: string;
  /** Default: the prompt. */
  stdin?: string;
  /** A JSON file in `dir` that the agent writes. It is kept, and read in place of the lines. */
  resultFile?: string;
  /** Is given each line of stdout that is a JSON object, and notes what that says of the ending. */
  read?(record: object, ending: AgentEnding): void;
}

export interface AgentEnding {
  answer?: string;
  /** Why it failed, whatever its exit code. */
  error?: string;
  /** The limit that it reached. An agent that goes on after this is stopped. */
  limit?: string;
}

// Trajectories

/** `input_tokens` leaves out cached tokens. */
export interface Usage {
  input_tokens: number;
  output_tokens: number;
  cache_read_tokens: number;
  cache_write_tokens: number;
  cost_usd?: number;
}

export interface Cost {
  usd: number;
  /** The provider's own figure, the user's `--prices`, the built-in table, or several of these. */
  source: "provider" | "prices" | "table" | "mixed";
}

/**
 * A model's turn is one `model_call`, then its reasoning, its text and its tool calls. A complete trajectory
 * ends with the only `final_output`, then `termination`. Call ids are unique. Times are ISO 8601 in UTC,
 * and an event without one is given the present.
 */
export type TrajectoryEvent =
  & {
    timestamp?: string;
    /** A subagent's name, such as `subagent-1`. The main agent has none. */
    agent?: string;
    /** Marks a call that is no step of the work: a title or a routing call, or a summary of the history. */
    purpose?: "side" | "compaction";
  }
  & (
    | {
      kind: "user_message";
      content: string;
      /** On a subagent's first message: the tool call that started it. */
      parent_call_id?: string;
    }
    | {
      kind: "model_call";
      stop_reason: string;
      model?: string;
      usage?: Usage;
      cost?: Cost;
      duration_ms?: number;
      /** How often the same request was sent before. */
      retry?: number;
      /** The system prompt, when it is a new one. */
      system?: string;
    }
    | {
      kind: "assistant_reasoning" | "assistant_message" | "final_output";
      content: string;
      stop_reason: string;
    }
    | { kind: "tool_call"; call_id: string; tool_name: string; arguments: { [key: string]: Json } }
    | {
      kind: "tool_result" | "tool_error";
      call_id: string;
      tool_name: string;
      result?: Json;
      /** The solver finished without showing the model this call's result. */
      unseen?: true;
    }
    | { kind: "error"; content: string; retry?: number }
    | { kind: "termination"; content: string }
  );

export interface PiValidatorOptions {
  onEvent?(event: TrajectoryEvent): void;
  /** Every line with its LF (a long one in pieces), even after a rule is broken. `update` marks `message_update`. */
  onLine?(line: Uint8Array, update: boolean): void;
}

/** Takes Pi's stdout in pieces of any size. */
export interface PiValidator {
  push(chunk: Uint8Array): void;
  end(): PiVerdict;
}

export interface PiVerdict {
  well_formed: boolean;
  complete: boolean;
  tool_calls: number;
  final_text: string | null;
  /** Why it is not complete; for a malformed stream, the line and the rule. */
  reason: string | null;
  /** The provider's last error, when that is what ended the stream. */
  provider_error: string | null;
  usage: Usage | null;
}

// Extractors

/** Turns a test run into one status per test. Its name is a bundle's `tests.report.format`. */
export interface Extractor {
  description: string;
  /** The other keys of `tests.report`. */
  options?: OptionSpecs;
  /** Returns no results for a missing or damaged report. Throws only when the task itself is at fault. */
  extract(context: ExtractContext): TestResult[] | Promise<TestResult[]>;
  /**
   * For the log of a published benchmark, whose official verdict needs it: each id's status word (`PASSED`,
   * `XFAIL`…) as that benchmark's own parser reads it. Null where that parser would crash.
   */
  readAsHarness?(
    log: string,
    context: Pick<ExtractContext, "options" | "declared">,
  ): Map<string, string> | null;
}

export interface ExtractContext {
  options: Options;
  /** The files at `{report}` or `report.path`: one, or those of a folder. */
  reports: Uint8Array[];
  stdout: Uint8Array;
  stderr: Uint8Array;
  /** The workspace's path while the tests ran. */
  workdir: string;
  /** The ids that the task declares. A test that one of them names is returned under that id. */
  declared: string[];
  /** The paths of the repository's files, hidden ones included. */
  paths: string[];
  /** A fresh sandbox that the solver's patch never touched. The task's own scripts are in `<scratch>/check`. */
  sandbox(): Promise<Workspace>;
}

export interface TestResult {
  id: string;
  status: "passed" | "failed" | "error" | "skipped";
  /** Beside `skipped`: it ran, and failed as it was marked to. */
  expected_failure?: boolean;
  duration_ms?: number;
  message?: string;
  /** Of a test that passed. With more than the task's own fix has, the test counts as skipped. */
  skipped_subtests?: number;
}

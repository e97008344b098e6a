import { Fault } from "../../../core/fault.ts";
import { type FileInfo, type FileSet, NO_FILES } from "../../../core/files/file_set.ts";
import type { Network } from "../../../core/plugin.ts";
import type { Configuration } from "../../../core/task/plan.ts";
import {
  type CommandCheck,
  defaultEnvironment,
  type Environment,
  makeTask,
  type Task,
  type TaskFiles,
  type TaskSpec,
} from "../../../core/task/task.ts";
import { byCodePoint } from "../../../core/text.ts";
import { deniedProgram } from "./deny_list.ts";
import { type Fixture, relocated } from "./fixture.ts";
import { type Material, VERIFIER_FILE } from "./read.ts";
import { DOCKER, LOCAL } from "./route.ts";
import type { PackTask, Policy } from "./schema.ts";

const DEFAULT_IMAGE =
  "python:3.12-slim@sha256:423ed6ab25b1921a477529254bfeeabf5855151dc2c3141699a1bfc852199fbf";
const DEFAULT_LIMITS = { cpus: 1, memory_mb: 2048, storage_mb: 4096 };
const WORKSPACE = "/workspace";
const CHECK_DIR = "/tests";
const HIDDEN_VERIFIER = "hidden_verify.py";

/** What a cell's task depends on, besides the pack's task. */
export interface Setting {
  configuration: Configuration;
  policy: Policy | null;
  /** From `--image`. */
  image?: string;
}

type Layout = [Partial<TaskSpec>, Partial<TaskFiles>];

export function taskOf(given: PackTask, material: Material, setting: Setting): Task {
  const [own, files] = layoutOf(given, material, setting);
  const refusal = own.refusal ?? denialOf(given, setting.configuration);
  return makeTask({ ...plainSpec(given, setting), ...own, refusal }, files);
}

function layoutOf(given: PackTask, { fixture, bundle }: Material, setting: Setting): Layout {
  const { sandbox } = setting.configuration;
  if (bundle instanceof Fault) return [{ refusal: { code: bundle.code, message: bundle.message } }, {}];
  if (bundle) return [bundleSpec(given, bundle.spec, setting), bundle.files];
  if (sandbox === null) return [{ prompt: hostPrompt(given, fixture, fixture?.set) }, {}];
  const writtenForSandbox = given.verifier?.argv.includes(`${CHECK_DIR}/${HIDDEN_VERIFIER}`);
  return sandbox === LOCAL && !writtenForSandbox ? onHost(given, fixture) : isolated(given, fixture, setting);
}

/** The deny list holds for the argv that a pack would run on the host. */
function denialOf(given: PackTask, { solver, sandbox, options }: Configuration): TaskSpec["refusal"] {
  if (sandbox !== LOCAL) return undefined;
  const line = options.solver.command;
  const command = solver !== "command" ? null : typeof line === "string" ? ["sh", "-c", line] : given.command;
  const program = deniedProgram(command ?? []) ?? deniedProgram(given.verifier?.argv ?? []);
  return program ? { code: "denied", message: `forbidden command executable: ${program}` } : undefined;
}

function plainSpec(given: PackTask, setting: Setting): TaskSpec {
  const environment = (timeoutSeconds: number): Environment => {
    const usual = defaultEnvironment(timeoutSeconds);
    const { cpus, memory_mb, storage_mb } = setting.policy ?? DEFAULT_LIMITS;
    return { ...usual, limits: { ...usual.limits, cpus, memory_mb, storage_mb } };
  };
  return {
    id: given.id,
    format: "pack",
    prompt: given.prompt ?? "",
    image: null,
    workspace: { path: WORKSPACE, in_image: false },
    check: null,
    fix: null,
    capture: "patch",
    solver: { ...environment(given.timeout_seconds), network: solverNetwork(setting) },
    verifier: environment(given.verifier?.timeout_seconds ?? given.timeout_seconds),
    protect: [],
    command: given.command ?? undefined,
    lane: given.lane,
  };
}

/** In Docker and on Kubernetes the gateway reaches the model, so the sandbox gets less than an allowlist would give it. */
function solverNetwork({ policy, configuration }: Setting): Network {
  return policy?.network_mode === "allowlist" && ![DOCKER, "kubernetes"].includes(configuration.sandbox ?? "")
    ? { mode: "allowlist", hosts: policy.allowed_hosts }
    : { mode: "none" };
}

/** A bundle keeps its own image and limits. A policy only opens the way to the model. */
function bundleSpec(given: PackTask, spec: TaskSpec, setting: Setting): Partial<TaskSpec> {
  const network = solverNetwork(setting);
  return {
    ...spec,
    id: given.id,
    prompt: given.prompt || spec.prompt,
    image: setting.image ? { ref: setting.image } : spec.image,
    solver: network.mode === "none" ? spec.solver : { ...spec.solver, network },
  };
}

function checkOf(
  { verifier }: PackTask,
  manner: Omit<CommandCheck, "kind" | keyof NonNullable<typeof verifier>>,
) {
  if (!verifier) return null;
  const { argv, expected_exit_code, stdout_contains } = verifier;
  return { kind: "command", argv, expected_exit_code, stdout_contains, ...manner } satisfies CommandCheck;
}

/** The verifier's source: under its own name, compiled, or as a link or a copy. */
function isVerifier(set: FileSet, { path, size, sha256 }: FileInfo): boolean {
  const verifier = set.files.get(VERIFIER_FILE);
  if (!verifier) return false;
  return path === VERIFIER_FILE || /^__pycache__\/verify\.[^/]*pyc$/.test(path) ||
    (size > 0 && sha256 === verifier.sha256);
}

function pathsOf(set: FileSet): string[] {
  return [...set.files.values()].filter(({ kind }) => kind === "file").map(({ path }) => path);
}

function hostPrompt(given: PackTask, fixture: Fixture | undefined, shown = NO_FILES): string {
  const about = fixture?.text !== undefined ? `Fixture ${given.fixture}:\n${fixture.text}` : fixture &&
    `Fixture directory ${given.fixture} contains: ${pathsOf(shown).sort(byCodePoint).join(", ")}`;
  return [given.prompt, about].filter(Boolean).join("\n\n");
}

/** The fixture lies in the workspace under its own name. */
function onHost(given: PackTask, fixture: Fixture | undefined): Layout {
  const check = checkOf(given, { must_fail_untouched: false, needs_clean_stop: true });
  if (!fixture || fixture.text !== undefined) {
    return [{ prompt: hostPrompt(given, fixture), check }, { workspace: fixture?.set ?? NO_FILES }];
  }
  const { name, set } = fixture;
  const shown = relocated(set, (file) => !isVerifier(set, file) && file.path);
  return [{ prompt: hostPrompt(given, fixture, shown), check }, {
    workspace: relocated(shown, ({ path }) => `${name}/${path}`),
    hidden: relocated(set, (file) => isVerifier(set, file) && `${name}/${file.path}`),
  }];
}

/** The fixture's contents are the workspace, and its verifier lies outside. */
function isolated(
  given: PackTask,
  fixture: Fixture | undefined,
  { image, policy, configuration }: Setting,
): Layout {
  const set = fixture?.set ?? NO_FILES;
  const isFolder = fixture?.text === undefined;
  // Packs keep a scripted solution in agent.py, and other tools leave rendered copies of the verifier.
  const isPrivate = (file: FileInfo) =>
    isFolder && (isVerifier(set, file) || /^agent\.py$|(^|\/)\.rendered-verify/.test(file.path));
  const workspace = relocated(set, (file) => !isPrivate(file) && file.path);
  const paths = pathsOf(workspace).sort((a, b) =>
    byCodePoint(a.replaceAll("/", "\0"), b.replaceAll("/", "\0"))
  );
  const prompt = (given.prompt || "Work on the provided candidate workspace.") +
    (paths.length ? `\n\nCandidate workspace files: ${paths.join(", ")}.` : "");
  const check = checkOf(given, { dir: CHECK_DIR, must_fail_untouched: true, needs_clean_stop: false });
  return [{
    prompt: prompt.replace(/\r\n?/g, "\n").replace(/(?<!\n)\n+$/, ""),
    image: { ref: image ?? policy?.image ?? DEFAULT_IMAGE },
    check: check && configuration.sandbox === LOCAL ? withinWorkspace(check) : check,
  }, {
    workspace,
    check: relocated(set, ({ path }) => isFolder && path === VERIFIER_FILE && HIDDEN_VERIFIER),
  }];
}

/** The host has no /workspace and no /tests, so a verifier that was written for a sandbox gets relative paths. */
function withinWorkspace(check: CommandCheck): CommandCheck {
  const argv = check.argv.map((word) =>
    word.replace(/^\/workspace(?=\/|$)/, ".").replace(/^\/(?=tests\/)/, ".")
  );
  return { ...check, argv, dir: ".tests" };
}

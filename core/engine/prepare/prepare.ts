/** The work that is done once per task content and image, and kept in the cache. */
import { Fault } from "../../fault.ts";
import { type Changes, entriesOf, type FileSet, hashOfSet, NO_FILES, without } from "../../files/file_set.ts";
import { packTar } from "../../files/tar.ts";
import { findGradedTests, findVisibleTests, isCompiledFrom } from "../../grading/withhold.ts";
import { digest } from "../../json.ts";
import type { Image, ImageSource, Project } from "../../plugin.ts";
import { separateVerifierOf, stepsOf } from "../../task/steps.ts";
import type { Environment, Task } from "../../task/task.ts";
import type { Backend, Scope } from "../sandbox/backend.ts";
import { differenceOf, listWorkspace, readWorkspace } from "../sandbox/changes.ts";
import { CONTEXT_TIME, ignoredIn } from "./file_times.ts";
import { mainBuildOf, prepareProject } from "./services.ts";
import { startUpVariables } from "./start_up.ts";
import { addsWorkdir, placeRepository, placeWorkdir, runWithGit, type Scrub, scrub } from "./furnish.ts";
import { leftOutArea } from "../sandbox/left_out.ts";
import type { PatchNotes, PathNote } from "../../record.ts";
import type { SandboxWorkspace } from "../sandbox/workspace.ts";

export const FIX_PATCH = "patch.diff";

export interface Preparation extends Findings {
  /** Names this task content on this image and backend, in the cache. */
  key: string;
  image: Image | null;
  /** The files that the solver starts with, less caches and installed dependencies. */
  start: FileSet;
  hidden: FileSet;
  /** What the golden patch does to `start`. Empty if there is none, or if it does not apply. */
  fix: Changes;
  project?: Project;
  /** Of each step's separate verifier, by the step's index. */
  verifiers?: (Preparation | undefined)[];
}

/** What is cached as JSON. */
interface Findings {
  /** Free of links, so that every way to a file ends in the folder that is captured. */
  workdir: string;
  /** What the image's shell start-up files set. */
  startUp: Record<string, string>;
  /** Files that git tracks, although its ignore rules match them. */
  trackedIgnored: string[];
  withheld: PathNote[];
  /** Files that the solver sees, and that the hidden tests delete. */
  dropped?: string[];
  scrub: Scrub;
  fixPaths: string[];
  /** Why the golden patch does not apply. */
  fixRejected: string | null;
  fixNotes?: PatchNotes;
  /** The image that holds the starting state. Without one, each sandbox is furnished as it starts. */
  snapshot?: string;
}

export function imageSourceOf({ spec, files }: Task, backend: Backend): ImageSource {
  const image = spec.image!;
  return "ref" in image ? image : {
    dockerfile: image.dockerfile,
    context: () => packTar(entriesOf(files.image), CONTEXT_TIME),
    hash: hashOfSet(files.image),
    platform: image.platform,
    timeoutSeconds: image.timeout_seconds,
    ...spec.services?.build && mainBuildOf(spec.services, backend, backend.expand(spec, spec.solver.env)),
  };
}

async function prepareImage(task: Task, backend: Backend, signal: AbortSignal): Promise<Image | null> {
  if (!task.spec.image || !backend.has("images")) return null;
  return await backend.provider.prepareImage!(imageSourceOf(task, backend), backend.call(signal));
}

/** A patch is of a folder, never of the whole file system. */
function workdirOf({ spec }: Task, image: Image | null): string {
  const dir = spec.workspace.path ?? (image?.workdir || "/");
  return dir === "/" && spec.capture === "patch" ? "/workspace" : dir;
}

/** Set-up runs no solver's code, so it may be root, where a snapshot keeps that from later sandboxes. */
function setUpEnvironment({ spec: { solver, verifier } }: Task, backend: Backend): Environment {
  const offline: Environment = { ...verifier, network: { mode: "none" }, env: {} };
  if (backend.has("snapshots")) return { ...offline, user: "0:0", root_powers: true };
  return backend.keepsSetUp ? { ...offline, user: solver.user, root_powers: solver.root_powers } : offline;
}

/** The hidden files, from all their sources. Null marks a file that the hidden tests delete. */
async function gatherHidden(workspace: SandboxWorkspace, task: Task, original: FileSet, backend: Backend) {
  const { hidden_command, hidden_patch } = task.spec;
  const hidden: Changes = new Map();
  if (hidden_command) {
    const before = await listWorkspace(workspace);
    await runWithGit(workspace, "install the hidden tests", hidden_command);
    const { changes } = await differenceOf(workspace, original, before, new Set());
    for (const [path, entry] of changes) hidden.set(path, entry);
  }
  if (hidden_patch) {
    const applied = await backend.ports.differ.apply(original, await task.files.check.read(hidden_patch));
    if ("rejected" in applied || applied.unapplied.length) {
      const why = "rejected" in applied ? applied.rejected : Object.values(applied.unapplied[0]).join(": ");
      const problem = `task ${task.spec.id}: ${hidden_patch} does not apply (${why})`;
      throw new Fault("broken_task", `${problem}; make it against the starting state`);
    }
    for (const [path, entry] of applied.changes) hidden.set(path, entry);
  }
  for await (const entry of entriesOf(task.files.hidden)) hidden.set(entry.path, entry);
  return hidden;
}

/** Reads the repository out of a set-up sandbox, decides what to withhold, and caches the three sets of files. */
async function survey(
  workspace: SandboxWorkspace,
  task: Task,
  backend: Backend,
  key: string,
  tracked: string[],
): Promise<Findings> {
  const { cache, differ, parse } = backend.ports;
  const { check, fix } = task.spec;
  const patch = fix?.kind === "patch" ? await task.files.fix.read(FIX_PATCH) : new Uint8Array();
  const fixPaths = patch.length ? await differ.touched(patch) : [];
  const wanted = new Set([
    ...tracked,
    ...task.files.workspace.files.keys(),
    ...fixPaths,
  ]);

  const repositories = new Set<string>();
  const everyPath: string[] = [];
  const original = await cache.putFiles(
    `${key}.original`,
    readWorkspace(workspace, ({ path }) => {
      const area = leftOutArea(path);
      if (area?.path.endsWith(".git")) return (repositories.add(area.path), false);
      everyPath.push(path);
      return !area || wanted.has(path);
    }),
  );

  const hidden = await gatherHidden(workspace, task, original, backend);
  const withheld = [...hidden].map(([path, entry]) => ({
    path,
    reason: entry ? "a hidden file" : "deleted by the hidden tests",
  }));
  const applied = await differ.apply(original, patch, (path) => hidden.has(path));
  const whole: Changes = "changes" in applied ? applied.changes : new Map();
  for (const entry of await findGradedTests(parse, check, original, whole)) {
    if (hidden.has(entry.path)) continue;
    hidden.set(entry.path, entry);
    withheld.push({ path: entry.path, reason: "holds graded tests" });
  }
  const hiddenPaths = new Set(hidden.keys());
  const visible = await findVisibleTests(parse, check, original, whole, hiddenPaths);
  const compiled = everyPath.filter((path) => !hidden.has(path) && isCompiledFrom(path, hiddenPaths));
  withheld.push(...compiled.map((path) => ({ path, reason: "compiled from a hidden file" })));
  // An image that was built at a later commit may still hold the bytecode of the fixed files.
  const fixed = new Set(fixPaths.filter((path) => !hidden.has(path)));
  const stale = everyPath.filter((path) => !original.files.has(path) && isCompiledFrom(path, fixed));
  withheld.push(...stale.map((path) => ({ path, reason: "compiled from a file that the fix changes" })));
  await cache.putFiles(`${key}.hidden`, [...hidden.values()].filter((entry) => entry !== null));

  const absent = withheld.filter(({ path }) => !visible.has(path));
  const gone = new Set(absent.map(({ path }) => path));
  const changes = [...whole].filter(([path]) => !gone.has(path) && !visible.has(path));
  await cache.putFiles(`${key}.fix`, changes.flatMap(([, entry]) => entry ?? []));
  return {
    workdir: workspace.dir,
    startUp: {},
    trackedIgnored: tracked.filter(await ignoredIn(original)),
    withheld: absent,
    dropped: [...visible].filter((path) => hidden.get(path) === null),
    scrub: { files: [...gone], repositories: [...repositories] },
    fixPaths: "changes" in applied ? changes.map(([path]) => path) : fixPaths,
    fixRejected: "rejected" in applied ? applied.rejected : null,
    fixNotes: "rejected" in applied
      ? undefined
      : { unapplied: applied.unapplied, adjusted: applied.adjusted },
  };
}

async function fromCache(key: string, backend: Backend, signal: AbortSignal) {
  const { cache } = backend.ports;
  const findings = await cache.get<Findings>(key);
  if (!findings) return undefined;
  const [original, hidden, fixed, snapshot] = await Promise.all([
    cache.getFiles(`${key}.original`),
    cache.getFiles(`${key}.hidden`),
    cache.getFiles(`${key}.fix`),
    findings.snapshot && backend.provider.findImage!(key, backend.call(signal)),
  ]);
  if (!original || !hidden || !fixed || (findings.snapshot && !snapshot)) return undefined;
  const fix: Changes = new Map(
    findings.fixRejected === null ? findings.fixPaths.map((path) => [path, null]) : [],
  );
  for await (const entry of entriesOf(fixed)) fix.set(entry.path, entry);
  // Another process may have stored its own snapshot under the key since. Either one holds the same files.
  return { ...findings, snapshot, start: without(original, new Set(findings.scrub.files)), hidden, fix };
}

/** The image with the working directory and the files that the task adds to it, where that can be stored. */
async function withWorkdir(
  task: Task,
  { key, image, workdir }: Pick<Preparation, "key" | "image" | "workdir">,
  backend: Backend,
  scope: Scope,
): Promise<string | undefined> {
  const { spec } = task;
  if (!addsWorkdir(task) || !backend.keepsSetUp) return undefined;
  const environment: Environment = { ...spec.solver, network: { mode: "none" }, env: {}, root_powers: true };
  const placement = { role: "setup", task: spec, environment, image: image?.id, workdir } as const;
  return await backend.provider.findImage!(key, backend.call(scope.signal)) ??
    await backend.within(scope, placement, async (workspace) => {
      await placeWorkdir(workspace, task, spec.solver.user ?? image?.user ?? null);
      return await workspace.sandbox.snapshot!(key);
    });
}

export async function prepare(task: Task, backend: Backend, scope: Scope): Promise<Preparation> {
  const { spec } = task;
  const { cache, emit } = backend.ports;
  const image = await prepareImage(task, backend, scope.signal);
  const workdir = workdirOf(task, image);
  const key = digest({
    task: task.hash,
    image: image?.id,
    backend: [backend.name, backend.provided.plugin.sha256],
    // An outside backend stays the same over an upgrade, and what another build prepared may have another shape.
    build: backend.ports.registry.buildHash,
  });
  if (spec.capture === "snapshot") {
    const nothing = {
      withheld: [],
      scrub: { files: [], repositories: [] },
      fixPaths: [],
      fixRejected: null,
      startUp: {},
      trackedIgnored: [],
    };
    const snapshot = await withWorkdir(task, { key, image, workdir }, backend, scope);
    const project = spec.services && await prepareProject(
      spec.services,
      task.files.support ?? NO_FILES,
      backend,
      scope.signal,
      backend.expand(spec, spec.solver.env),
    );
    const verifiers = [];
    for (const own of stepsOf(task).map(separateVerifierOf)) {
      verifiers.push(own && await prepare(own, backend, scope));
    }
    const sets = { start: NO_FILES, hidden: NO_FILES, fix: new Map() };
    return { key, image, workdir, snapshot, project, verifiers, ...nothing, ...sets };
  }

  const cached = await fromCache(key, backend, scope.signal);
  if (cached) return { key, image, ...cached };
  if (image) emit({ type: "progress", message: `preparing ${spec.id}` });
  const environment = setUpEnvironment(task, backend);
  const placement = { role: "setup", task: spec, environment, image: image?.id, workdir } as const;
  await backend.within(scope, placement, async (opened) => {
    const { dir, tracked } = await placeRepository(opened, task);
    const workspace = opened.at(dir);
    const findings = await survey(workspace, task, backend, key, tracked);
    if (backend.keepsSetUp) {
      await scrub(workspace, task, findings.scrub, spec.solver.user ?? image?.user ?? null);
      findings.snapshot = await workspace.sandbox.snapshot!(key);
    }
    if (image && spec.check?.kind === "tests") {
      findings.startUp = await startUpVariables(workspace, image.user ?? "", spec.workspace.activate);
    }
    await cache.put(key, findings);
  });
  const preparation = await fromCache(key, backend, scope.signal);
  if (preparation) return { key, image, ...preparation };
  throw new Fault("cache_lost", `the cache was cleared while ${spec.id} was prepared; run again`, {
    retryable: true,
  });
}

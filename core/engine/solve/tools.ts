/** What a solver may do to its workspace beyond running commands: apply a patch and, as an oracle, see the fix. */
import { Fault } from "../../fault.ts";
import { type Changes, entriesOf, type FileSet, fileSetOf } from "../../files/file_set.ts";
import { FILE_LIMITS } from "../../files/limits.ts";
import { sha256 } from "../../json.ts";
import type { Oracle, SolveResult } from "../../plugin.ts";
import type { PatchNotes } from "../../record.ts";
import { decode, encode } from "../../text.ts";
import type { Applied } from "../ports.ts";
import { FIX_PATCH } from "../prepare/prepare.ts";
import type { PreparedTask } from "../prepare/prepared_task.ts";
import { LOGS, runLogged } from "../sandbox/harbor_shell.ts";
import { leftOutArea } from "../sandbox/left_out.ts";
import { runCheck } from "../verify/check.ts";
import type { Tools } from "./turn.ts";
import type { SandboxWorkspace } from "../sandbox/workspace.ts";

/** What became of the patches that a solver handed in. */
export interface Handed extends PatchNotes {
  rejected?: { patch: Uint8Array; reason: string };
  /** Withheld paths, whose sections were dropped. */
  skipped: string[];
}

export const nothingHanded = (): Handed => ({ skipped: [], unapplied: [], adjusted: [] });

/** Where a patch's changes go: a sandbox, or only a list of them. */
export type Patchable = Pick<SandboxWorkspace, "readEntry" | "lay">;

/** A task that is captured as a snapshot has no cached starting state, so the patch's files are read live. */
async function baseFor(
  prepared: PreparedTask,
  workspace: Patchable,
  patch: Uint8Array,
): Promise<FileSet> {
  if (prepared.task.spec.capture === "patch") return prepared.start;
  const paths = await prepared.ports.differ.touched(patch);
  const entries = await Promise.all(paths.map((path) => workspace.readEntry(path, FILE_LIMITS.fileBytes)));
  return fileSetOf(entries.filter((entry) => entry !== null));
}

/** Applies the golden patch, or runs the task's solution, which needs a workspace. */
async function applyFix(
  prepared: PreparedTask,
  workspace: SandboxWorkspace | undefined,
  applyPatch: Tools["applyPatch"],
): Promise<SolveResult> {
  const { spec, files } = prepared.task;
  if (!spec.fix) throw new Fault("no_fix", `task ${spec.id} has no golden patch or solution; add one`);
  if (spec.fix.kind === "patch") {
    const { applied, reason } = await applyPatch(await files.fix.read(FIX_PATCH));
    if (applied) return { stop: "completed" };
    const problem = `the golden patch of ${spec.id} does not apply (${reason})`;
    throw new Fault("broken_task", `${problem}; make it against the starting state`);
  }
  if (!workspace) throw new Fault("bad_plugin", "a patch-only solver cannot run a task's solution");
  await workspace.put(spec.fix.dir, entriesOf(files.fix));
  const options = { env: prepared.backend.expand(spec, spec.fix.env) };
  const result = spec.capture === "snapshot"
    ? await runLogged(workspace, spec.fix.argv, `${LOGS.agent}/oracle.txt`, options)
    : await workspace.exec(spec.fix.argv, options);
  return {
    stop: result.timedOut ? "timed_out" : result.exitCode === 0 ? "completed" : "failed",
    exitCode: result.exitCode,
    output: decode(result.stdout),
    stderr: decode(result.stderr),
    outputTruncated: result.stdoutTruncated || result.stderrTruncated,
  };
}

/** Repeated attempts hand in one patch over and over. The verifier's application of the stored patch is never spared. */
const lastApplied = new WeakMap<FileSet, { hash: string; applied: Applied }>();

export function patcher(
  prepared: PreparedTask,
  workspace: Patchable,
  handed: Handed,
): Tools["applyPatch"] {
  return async (patch) => {
    const base = await baseFor(prepared, workspace, patch);
    // Capture would leave these out, and an image's own copies of them are not in the starting state.
    const leftOut = (path: string) =>
      prepared.task.spec.capture !== "patch" || base.files.has(path) ||
        prepared.preparation.fixPaths.includes(path)
        ? undefined
        : leftOutArea(path);
    const [hash, last] = [sha256(patch), lastApplied.get(base)];
    const applied = last?.hash === hash
      ? last.applied
      : await prepared.ports.differ.apply(base, patch, prepared.isWithheld, leftOut);
    lastApplied.set(base, { hash, applied });
    if ("rejected" in applied) {
      handed.rejected = { patch, reason: applied.rejected };
      return { applied: false, reason: applied.rejected };
    }
    handed.rejected = undefined;
    handed.skipped.push(...applied.skipped);
    handed.unapplied = handed.unapplied.concat(applied.unapplied);
    handed.adjusted = handed.adjusted.concat(applied.adjusted);
    await workspace.lay(base, applied.changes);
    return { applied: true };
  };
}

export function oracleOf(
  prepared: PreparedTask,
  workspace: SandboxWorkspace | undefined,
  applyPatch: Tools["applyPatch"],
): Oracle {
  const { check } = prepared.task.spec;
  const tests = check?.kind === "tests" ? check : undefined;
  return {
    applyFix: () => applyFix(prepared, workspace, applyPatch),
    fixPaths: prepared.preparation.fixPaths,
    failToPass: tests?.fail_to_pass ?? [],
    passToPass: tests?.pass_to_pass ?? [],
    get sourcePaths() {
      return [...prepared.start.files.values()].filter(({ kind }) => kind === "file").map(({ path }) => path);
    },
    async tryFiles(files) {
      const changes: Changes = new Map(
        Object.entries(files).map(([path, content]) => {
          const mode = prepared.start.files.get(path)?.mode ?? 0o644;
          return [path, { path, kind: "file", mode, content: encode(content) }];
        }),
      );
      const { record } = await runCheck(prepared.offRecord(), changes);
      return { regressions: record.buckets?.pass_to_fail ?? [] };
    },
  };
}

/** Makes the task's own fix outside an attempt, within the solver's time limit. */
export function runFix(prepared: PreparedTask, workspace: SandboxWorkspace): Promise<SolveResult> {
  const deadline = Date.now() + prepared.task.spec.solver.timeout_seconds * 1000;
  const timed = workspace.until(deadline, workspace.signal);
  return applyFix(prepared, timed, patcher(prepared, timed, nothingHanded()));
}

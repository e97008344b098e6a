/** The capture phase. It takes a solver's work out of its sandbox, as a patch, a snapshot or artifacts. */
import { randomUUID } from "node:crypto";
import { type Changes, type FileSet, gitMode, infoOf, NO_FILES } from "../../files/file_set.ts";
import { sha256 } from "../../json.ts";
import type { CaptureRecord, ChangedFile } from "../../record.ts";
import type { Secrets } from "../../redaction/secrets.ts";
import type { RewardCheck } from "../../task/task.ts";
import { bufferOf, byCodePoint, decode, encode } from "../../text.ts";
import type { PreparedTask } from "../prepare/prepared_task.ts";
import type { Difference } from "../sandbox/changes.ts";
import type { Baseline, Work } from "../verify/finding.ts";
import { collect } from "./collect.ts";
import type { Solved } from "./solve.ts";

export interface Capture extends Work {
  record: CaptureRecord;
  warnings?: string[];
}

type Turned = Omit<Solved, "record">;

const NOTHING = { patch_sha256: null, changed_files: [], left_out: [], rejected: null };

export async function capture(prepared: PreparedTask, solved: Turned, baseline: Baseline): Promise<Capture> {
  const { ports, start, task: { spec: { check } } } = prepared;
  const { rejected, skipped, unapplied, adjusted } = solved.handed;
  if (rejected) {
    const patch = ports.secrets.bytes(rejected.patch);
    const record = { ...NOTHING, patch_sha256: sha256(patch), rejected: rejected.reason };
    return { record: { kind: "patch", ...record }, patch, skipped };
  }
  const notes = { ...unapplied.length ? { unapplied } : {}, ...adjusted.length ? { adjusted } : {} };
  const { record, ...work } = check?.kind === "reward"
    ? await captureForReward(prepared, check, solved, baseline)
    : await asPatch(prepared, start, await solved.changed!());
  return { ...work, record: { ...record, ...notes }, skipped };
}

async function asPatch({ ports }: PreparedTask, base: FileSet, difference: Difference) {
  const changes = await withoutSecrets(base, difference.changes, ports.secrets);
  const patch = await ports.differ.diff(base, changes);
  const record: CaptureRecord = {
    kind: "patch",
    rejected: null,
    patch_sha256: sha256(patch),
    changed_files: changedFiles(base, changes),
    left_out: difference.leftOut,
  };
  return { record, patch };
}

/** A separate verifier gets artifacts, an isolated one a snapshot, and a shared one the sandbox itself. */
async function captureForReward(
  prepared: PreparedTask,
  check: RewardCheck,
  { workspace, live }: Turned,
  baseline: Baseline,
): Promise<Omit<Capture, "skipped">> {
  const { step } = prepared.task;
  const isLast = step?.last ?? true;
  const { artifacts, files, leftOut, warnings } = await collect(workspace!, check, {
    stop: isLast && Boolean(check.separate),
  });
  const unstored: CaptureRecord = { kind: "snapshot", ...NOTHING };
  if (!check.separate) {
    const isShared = baseline.verifier?.mode === "shared";
    const snapshot = isShared ? undefined : await workspace!.sandbox.snapshot!(sha256(randomUUID()));
    return { record: unstored, snapshot, live, warnings };
  }
  const { record, patch } = await asPatch(prepared, NO_FILES, { changes: files, leftOut });
  return {
    // One step's artifacts are not enough to grade the attempt again.
    record: step ? { ...unstored, artifacts } : { ...record, kind: "artifacts", artifacts },
    patch,
    live: isLast ? undefined : live,
    warnings,
  };
}

function changedFiles(base: FileSet, changes: Changes): ChangedFile[] {
  return [...changes].sort(([a], [b]) => byCodePoint(a, b)).map(([path, entry]) => {
    if (!entry) return { path, status: "deleted" };
    const before = base.files.get(path);
    const { size, sha256 } = infoOf(entry);
    const status = !before
      ? "added"
      : before.sha256 === sha256 && before.kind === entry.kind
      ? "mode_changed"
      : "modified";
    return { path, status, after: { size, sha256, mode: gitMode(entry) === "100644" ? 0o644 : 0o755 } };
  });
}

/** Scrubs names and contents before they are diffed, so that the stored patch is the very one that is graded. */
async function withoutSecrets(base: FileSet, changes: Changes, secrets: Secrets): Promise<Changes> {
  const clean: Changes = new Map();
  let names: Uint8Array | undefined;
  // Text that the task itself holds is no secret, and honest work on it must survive.
  for (const [path, entry] of changes) {
    const name = secrets.text(path) === path
      ? path
      : decode(secrets.bytes(encode(path), names ??= encode([...base.files.keys()].join("\n"))));
    if (!entry) {
      clean.set(name, null);
      continue;
    }
    const holdsSecret = !bufferOf(entry.content).equals(secrets.bytes(entry.content));
    const original = holdsSecret && base.files.has(path) ? await base.read(path) : undefined;
    const content = holdsSecret ? secrets.bytes(entry.content, original) : entry.content;
    clean.set(name, { ...entry, path: name, content });
  }
  return clean;
}

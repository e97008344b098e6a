/** What an attempt keeps once its solver has had its turn, so that no later fault makes anyone pay for it again. */
import { Fault } from "../fault.ts";
import { jsonDocument, sha256 } from "../json.ts";
import type { AttemptRecord, CaptureRecord, SolverRecord } from "../record.ts";
import type { Secrets } from "../redaction/secrets.ts";
import { decode } from "../text.ts";
import { CHECKPOINT, PATCH, type Staging } from "./ports.ts";
import type { Capture } from "./solve/capture.ts";

/** When an attempt began, and what it has used and been through so far. */
export type History = Pick<AttemptRecord, "sandboxes" | "phases" | "plugins" | "started_at">;

export interface Checkpoint {
  solver: SolverRecord;
  capture: Capture;
  history: History;
}

/** `solved.json`: all that grading needs of the solver's half, beside the patch. */
interface Stored extends History {
  version: 1;
  solver: SolverRecord;
  capture: CaptureRecord;
  skipped: string[];
}

/** What an earlier try, or the run that is being regraded, left in the staging folder. */
export async function readCheckpoint(staging: Staging): Promise<Checkpoint | undefined> {
  const [saved, patch] = await Promise.all([staging.read(CHECKPOINT), staging.read(PATCH)]);
  if (!saved || !patch) return undefined;
  const { version: _, solver, capture, skipped, ...history }: Stored = JSON.parse(decode(saved));
  if (capture.patch_sha256 !== sha256(patch)) {
    throw new Fault("patch_changed", `${PATCH} is not the patch that was captured; start a new run`);
  }
  return { solver, capture: { record: capture, patch, skipped }, history };
}

/** A snapshot is an image, which a run root cannot hold, so such work has no checkpoint. */
export async function writeCheckpoint(
  staging: Staging,
  checkpoint: Checkpoint,
  secrets: Secrets,
): Promise<void> {
  const { record, patch } = checkpoint.capture;
  if (!record.patch_sha256) return;
  await staging.write(PATCH, patch!);
  await updateCheckpoint(staging, checkpoint, secrets);
}

/** Writes `solved.json` alone. At the seal it can say that the solver's sandbox is gone. */
export async function updateCheckpoint(
  staging: Staging,
  { solver, capture: { record, skipped }, history }: Checkpoint,
  secrets: Secrets,
): Promise<void> {
  const stored: Stored = { version: 1, solver, capture: record, skipped, ...history };
  if (record.patch_sha256) await staging.write(CHECKPOINT, jsonDocument(secrets.json(stored)));
}

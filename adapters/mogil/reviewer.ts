import { lstatSync } from "node:fs";
import { join } from "node:path";
import type { AttemptRecord } from "../../core/record.ts";
import { PATCH_FILE } from "../store/layout.ts";
import { boundedText, type Cleaner } from "./evidence/bounds.ts";
import { changedFiles, PATHS } from "./evidence/documents.ts";
import { LIMITS } from "./evidence/consumer.ts";
import { cleanEvent } from "./evidence/events.ts";
import { type Arm, shortNamesOf } from "./evidence/names.ts";
import { createRedactor } from "./evidence/redact.ts";
import type { EvidenceEvent } from "./evidence/schema.ts";
import { readLog, readReviewable } from "./build.ts";
import { readEvidence } from "./evidence_file.ts";
import { knownOf } from "./known.ts";

export interface ReviewerView {
  task_id: string;
  prompt: string;
  events: EvidenceEvent[];
  events_truncated: boolean;
  final_output: string | null;
  changed_files: { path: string; status: string }[];
  patch: string;
  patch_truncated: boolean;
  /** Empty unless the attempt has an evidence object: only sealing knows the hidden source to take out of them. */
  verifier_stdout: string;
  verifier_stderr: string;
  /** Blinds any other text about this attempt. */
  redact(text: string): string;
}

/** What a blind reviewer may see of a sealed attempt. The names of the `others` are hidden as well as its own. */
export async function reviewerView(
  { record, dir }: { record: AttemptRecord; dir: string },
  others: Arm[] = [],
): Promise<ReviewerView> {
  const redact = createRedactor({
    ...knownOf(record, dir, others),
    shortNames: [record, ...others].flatMap(shortNamesOf),
  });
  const cleaner: Cleaner = { redact, finish: (text) => text };
  // A link is not followed, so that a run root from elsewhere cannot bring the reader's own files into a review.
  const has = (path: string) => lstatSync(join(dir, path), { throwIfNoEntry: false })?.isFile();
  const [stored] = has(PATHS.evidence)
    ? await Array.fromAsync(readEvidence(join(dir, PATHS.evidence), { formatOnly: true }))
    : [];
  const inline = stored?.reviewer.evidence;

  const log = !stored && record.solver?.trajectory ? await readLog(dir, record, cleaner) : undefined;
  const events = stored?.reviewer.events.map((event) => cleanEvent(event, cleaner)) ?? log?.events ?? [];
  const output = record.solver?.output;
  const diff = inline
    ? { text: inline.patch, cut: inline.patch_truncated }
    : has(PATCH_FILE)
    ? await readReviewable(join(dir, PATCH_FILE))
    : { text: "", cut: false };
  const patch = boundedText(diff.text, LIMITS.patchBytes, cleaner, { mark: "" });
  return {
    task_id: record.task_id,
    prompt: boundedText(record.prompt, LIMITS.text, cleaner).text,
    events,
    events_truncated: log?.full ?? false,
    final_output: events.findLast(({ kind }) => kind === "final_output")?.content ??
      (output ? boundedText(output, LIMITS.text, cleaner).text : null),
    changed_files: changedFiles(record).map(({ path, status }) => ({ path: redact(path), status })),
    patch: patch.text,
    patch_truncated: diff.cut || patch.truncated,
    verifier_stdout: redact(inline?.verifier_stdout ?? ""),
    verifier_stderr: redact(inline?.verifier_stderr ?? ""),
    redact: (text) => redact(text),
  };
}

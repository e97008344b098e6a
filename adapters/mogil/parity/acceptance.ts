import { join } from "node:path";
import { digest } from "../../../core/json.ts";
import type { Secrets } from "../../../core/redaction/secrets.ts";
import { decode } from "../../../core/text.ts";
import { walkFolder } from "../../host/folder.ts";
import { evidenceRunId } from "../../store/identity.ts";
import type { Run } from "../../store/run.ts";
import { PATHS } from "../evidence/documents.ts";
import { readEvidence } from "../evidence_file.ts";

/** Why a finished parity run cannot be accepted, judged by the files that it wrote. */
export async function parityProblems(run: Run, secrets: Secrets): Promise<string[]> {
  const problems: string[] = [];
  for await (const { path, content } of walkFolder(run.root)) {
    const text = decode(content);
    if (secrets.text(text) !== text) problems.push(`${path} holds a credential`);
  }
  for await (const { record: { task_id, configuration_id, attempt, evidence } } of run.records()) {
    if (evidence.state === "quality_eligible") continue;
    problems.push(`attempt ${attempt} of ${task_id} under ${configuration_id}: ${evidence.reasons[0]}`);
  }
  if (problems.length) return problems;

  const [listed, lines] = await Promise.all(
    [PATHS.evidence, PATHS.evidenceLines].map((name) => Array.fromAsync(readEvidence(join(run.root, name)))),
  );
  if (digest(listed) !== digest(lines)) problems.push(`${PATHS.evidence} and its JSONL twin differ`);
  if (listed.length !== run.planned) {
    problems.push(`the evidence has ${listed.length} runs, not ${run.planned}`);
  }
  const routes = run.plan.cells.flatMap(({ labels }) => [labels.provider, labels.model]);
  for (const { cell, attempt_id } of run.slots()) {
    const evidence = listed.find(({ run }) => run.id === evidenceRunId(cell.logical_id, attempt_id));
    if (evidence?.run.status !== "quality_eligible") {
      problems.push(`attempt ${attempt_id} has no eligible evidence`);
    }
    const shown = JSON.stringify(evidence?.reviewer ?? "").toLowerCase();
    const route = routes.find((name) => shown.includes(name.toLowerCase()));
    if (route) problems.push(`the reviewers' view of attempt ${attempt_id} names ${route}`);
  }
  return problems;
}

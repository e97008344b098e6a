import { totalTokens } from "../../../core/trajectory/usage.ts";
import { evidenceRunId } from "../../store/identity.ts";
import { changedFiles, PATHS, providerOf } from "./documents.ts";
import { assess, type Facts, outcomesOf, rewardsOf } from "./gate.ts";
import type { Evidence } from "./schema.ts";
import { evidenceTime } from "./time.ts";

export interface Excerpt {
  /** Of the whole file. */
  sha256: string;
  text: string;
  /** Whether `text` is only the file's start. */
  cut: boolean;
}

export type AttemptFiles = Record<"raw" | "changedFiles" | "patch" | "stdout" | "stderr", Excerpt>;

/** `completed`, or why the solver's story stops short. */
export function terminationReason({ solver }: Facts): string {
  if (solver && solver.stop !== "completed") return solver.stop;
  return solver?.trajectory?.complete === false ? "incomplete" : "completed";
}

/** An attempt as evidence, with no events yet and nothing redacted. `flaws` are those of its files. */
export function draftEvidence(facts: Facts, files: AttemptFiles, flaws: string[]): Evidence {
  const { solver, check, labels } = facts;
  const { agent, verifier, infrastructure } = outcomesOf(facts);
  const { state } = assess(facts, flaws);
  // A wrong answer can be told in full, so completeness is judged as though the answer were right.
  const whole = check && assess({ ...facts, verdict: "resolved" }, flaws).state !== "insufficient";
  const outcomes: Evidence["outcomes"] = {
    process: agent === "succeeded" ? agent : "failed",
    verifier: verifier === "timed_out" ? "failed" : verifier,
    infrastructure,
    evidence_completeness: whole ? "complete" : "incomplete",
  };
  const rewards = rewardsOf(facts);
  const started = Date.parse(solver?.started_at ?? facts.started_at);
  const usage = solver?.usage;
  const reference = <Name extends keyof AttemptFiles>(name: Name) => ({
    path: PATHS[name],
    sha256: files[name].sha256,
    reviewer_sha256: "",
  });
  return {
    schema: "mogil.harbor-evidence",
    version: "1.0",
    run: {
      id: evidenceRunId(facts.logical_id, facts.attempt_id),
      attempt: facts.attempt_id,
      started_at: evidenceTime(started),
      ended_at: evidenceTime(Math.max(started, Date.parse(check?.ended_at ?? facts.ended_at))),
      status: state === "non_quality" ? "insufficient" : state,
      termination_reason: terminationReason(facts),
    },
    harness: { name: `proctor/${facts.configuration.solver}`, schema: `proctor@${facts.proctor_version}` },
    raw: { path: PATHS.raw, sha256: files.raw.sha256 },
    usage: usage
      ? {
        input_tokens: usage.input_tokens,
        output_tokens: usage.output_tokens,
        cache_read_tokens: usage.cache_read_tokens,
        cache_write_tokens: usage.cache_write_tokens,
        total_tokens: totalTokens(usage),
        cost_usd: usage.cost_usd,
      }
      : {},
    outcomes,
    rewards,
    analysis_metadata: {
      provider: labels.provider,
      model: labels.model,
      harness: labels.harness,
      logical_run_id: facts.logical_id,
    },
    reviewer: {
      task: {
        id: facts.task_id,
        revision: facts.pack.revision,
        privacy_class: labels.privacy_class as Evidence["reviewer"]["task"]["privacy_class"],
        prompt: facts.prompt,
      },
      environment_class: providerOf(facts) === "docker" ? "docker" : "isolated-sandbox",
      harness_schema: "harbor/pi-jsonl@0.18.0",
      events: [],
      outcomes,
      rewards,
      evidence: {
        changed_files: changedFiles(facts),
        changed_files_reference: reference("changedFiles"),
        patch: files.patch.text,
        patch_truncated: files.patch.cut,
        patch_reference: reference("patch"),
        verifier_command_summary: "hidden deterministic verifier",
        // The grader's, not the runner's: a runner may exit with 1 over a test that the task does not declare.
        verifier_exit_code: verifier === "passed" ? 0 : verifier === "failed" ? 1 : null,
        verifier_timed_out: verifier === "timed_out",
        verifier_stdout: files.stdout.text,
        verifier_stderr: files.stderr.text,
        verifier_stdout_truncated: files.stdout.cut || !!check?.stdout_truncated,
        verifier_stderr_truncated: files.stderr.cut || !!check?.stderr_truncated,
        verifier_references: [reference("stdout"), reference("stderr")],
      },
    },
  };
}

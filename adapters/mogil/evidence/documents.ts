/** The documents of an attempt's evidence. Their names are Mogil Bench's; what they say is proctor's own. */
import type { AttemptRecord } from "../../../core/record.ts";
import { type FileSet, NO_FILES } from "../../../core/files/file_set.ts";
import { digest, Float, jsonDocument, sortedJson } from "../../../core/json.ts";
import type { Effective, Network } from "../../../core/plugin.ts";
import type { Task } from "../../../core/task/task.ts";
import { byCodePoint } from "../../../core/text.ts";
import { TRAJECTORY_FILE } from "../../store/layout.ts";
import { type Facts, hasSecretReferences, outcomesOf, type Rewards, rewardsOf, sandboxOf } from "./gate.ts";
import { workspaceManifests } from "./manifests.ts";
import { evidenceTime } from "./time.ts";

export const DOCUMENTS_VERSION = "2";

export const PATHS = {
  raw: "agent/pi.txt",
  trajectory: TRAJECTORY_FILE,
  changedFiles: "workspace/changed-files.json",
  patch: "workspace/patch.diff",
  stdout: "verifier/stdout.txt",
  stderr: "verifier/stderr.txt",
  /** These two are in an attempt's folder and in a run root. */
  evidence: "mogil.harbor-evidence.json",
  evidenceLines: "mogil.harbor-evidence.jsonl",
} as const;

/** What `agent/pi.txt` holds. BlindBench wants that name whichever solver ran. */
export type LogFormat = "raw_filtered_pi_events" | "proctor_trajectory_events" | "solver_output";

export function runDocument(
  facts: Facts,
  evidence: AttemptRecord["evidence"],
  logFormat?: LogFormat,
): string {
  const outcomes = outcomesOf(facts);
  return jsonDocument({
    bundle_version: DOCUMENTS_VERSION,
    proctor_version: facts.proctor_version,
    pi_version: facts.solver?.versions.pi,
    run_id: facts.run_id,
    logical_run_id: facts.logical_id,
    attempt_id: facts.attempt_id,
    task_checksum: facts.task_hash,
    agent_log_format: logFormat,
    agent_outcome: outcomes.agent,
    verifier_outcome: outcomes.verifier,
    infrastructure_outcome: outcomes.infrastructure,
    evidence_status: evidence.state,
    evidence_reasons: evidence.reasons,
    error: facts.error?.message,
  });
}

/** Every document that follows from the record alone, by path. */
export function attemptDocuments(
  facts: Facts,
  task: Task,
  before: FileSet = NO_FILES,
): Record<string, string> {
  const changes = facts.capture?.changed_files ?? [];
  const manifests = workspaceManifests(before, changes);
  const documents: Record<string, unknown> = {
    "environment.json": environment(facts, task),
    "cleanup.json": cleanup(facts),
    ...provenance(facts, task),
    "workspace/before-manifest.json": manifests.before,
    "workspace/after-manifest.json": manifests.after,
    [PATHS.changedFiles]: changedFiles(facts),
    "verifier/verification.json": verification(facts),
    "artifacts/harbor-manifest.json": {
      producer: "proctor",
      capture: facts.capture && { ...facts.capture, changed_files: changes.length },
    },
  };
  for (const [role, name] of [["solver", "agent"], ["verifier", "verifier"]] as const) {
    const receipt = sandboxOf(facts, role)?.effective?.receipt;
    if (receipt) documents[`environment/provider-policy-${name}.json`] = receipt;
  }
  return {
    ...Object.fromEntries(Object.entries(documents).map(([path, value]) => [path, jsonDocument(value)])),
    "verifier/reward.json": `${sortedJson(asFloats(rewardsOf(facts)), { layout: "spaced" })}\n`,
    "harbor/trial.log": trialLog(facts),
  };
}

export function changedFiles(facts: Facts): { path: string; status: string }[] {
  return (facts.capture?.changed_files ?? []).map(({ path, status }) => ({ path, status }))
    .sort((a, b) => byCodePoint(a.path, b.path));
}

export function asFloats(rewards: Rewards): Record<string, Float> {
  return Object.fromEntries(Object.entries(rewards).map(([name, value]) => [name, new Float(value)]));
}

export function providerOf({ configuration }: Facts): string {
  return (configuration.sandbox ?? "none").replace(/^harbor-/, "");
}

function networkFields(network: Network | undefined) {
  return network && {
    network_mode: network.mode === "none" ? "no-network" : network.mode,
    allowed_hosts: network.mode === "allowlist" ? network.hosts.toSorted() : [],
  };
}

function environment(facts: Facts, { spec }: Task) {
  const [solver, verifier] = [sandboxOf(facts, "solver"), sandboxOf(facts, "verifier")];
  const requested = solver?.requested ?? spec.solver;
  const provider = providerOf(facts);
  const measured = (effective: Effective | null | undefined) => {
    if (!effective) return null;
    const attested = effective.receipt?.effective;
    const own = { ...effective.limits, ...networkFields(effective.network), user: effective.user };
    return typeof attested === "object" && attested ? attested : own;
  };
  const effective = { agent: measured(solver?.effective), verifier: measured(verifier?.effective) };
  return {
    schema_version: "1",
    class: facts.isolated ? "isolated-sandbox" : "host",
    provider,
    delete: true,
    mounts: [],
    requested: {
      provider,
      image: facts.image?.digest ?? null,
      cpus: requested.limits.cpus,
      memory_mb: requested.limits.memory_mb,
      storage_mb: requested.limits.storage_mb ?? null,
      ...networkFields(requested.network),
      verifier_network_mode: networkFields((verifier?.requested ?? spec.verifier).network)?.network_mode,
      secret_transport: secretTransport(facts),
      delete: true,
      mounts: [],
    },
    effective: effective.agent || effective.verifier ? { source: "provider-reported", ...effective } : null,
  };
}

function secretTransport(facts: Facts): string {
  if (hasSecretReferences(facts)) return "restricted_reference";
  if (typeof facts.solver?.requests === "number") return "host_gateway";
  return facts.isolated || !facts.configuration.model ? "none" : "host_environment";
}

function cleanup(facts: Facts) {
  const { sandboxes } = facts;
  const left = sandboxes.filter(({ removal }) => removal.status !== "confirmed");
  const [ids, remaining] = [sandboxes, left].map((some) => some.map(({ id }) => id));
  const failed = left.some(({ removal }) => removal.status === "failed");
  return {
    requested: true,
    started_at: evidenceTime(facts.started_at),
    ended_at: evidenceTime(facts.ended_at),
    status: failed ? "failed" : left.length ? "unknown" : "confirmed",
    resource_identifiers: ids,
    remaining_resource_ids: remaining,
    remaining_container_ids: providerOf(facts) === "docker" ? remaining : undefined,
    error: left.flatMap(({ removal }) => removal.error ?? []).join("; ") || null,
    deletion_receipts: sandboxes.map(({ id, role, effective, removal }) => ({
      attempt_id: facts.attempt_id,
      session_id: effective?.receipt?.session_id ?? role,
      sandbox_id: id,
      status: removal.status,
      error: removal.error ?? null,
    })),
  };
}

/** A `config` is what was asked for, and a `lock` is what that came to. */
function provenance(facts: Facts, { spec }: Task) {
  const { run_id, attempt_id, configuration, solver } = facts;
  const producer = "proctor";
  const { format, capture } = spec;
  return {
    "harbor/job-config.json": { producer, run_id, pack: facts.pack, configuration },
    "harbor/job-lock.json": {
      producer,
      proctor_version: facts.proctor_version,
      configuration_sha256: digest(configuration),
      plugins: facts.plugins,
    },
    "harbor/trial-config.json": {
      producer,
      attempt_id,
      attempt_number: facts.attempt,
      configuration_id: facts.configuration_id,
      task: { id: spec.id, format, image: spec.image, capture, check: spec.check?.kind ?? null },
      timeout_seconds: { solver: spec.solver.timeout_seconds, verifier: spec.verifier.timeout_seconds },
    },
    "harbor/trial-lock.json": {
      producer,
      task_hash: facts.task_hash,
      image: facts.image,
      versions: solver?.versions ?? {},
      sandboxes: facts.sandboxes.map(({ role, requested, effective }) => ({ role, requested, effective })),
    },
    "harbor/trial-result.json": {
      producer,
      attempt_id,
      verdict: facts.verdict,
      reason: facts.reason,
      error: facts.error,
      stop: solver?.stop ?? null,
      usage: solver?.usage ?? null,
      started_at: evidenceTime(facts.started_at),
      ended_at: evidenceTime(facts.ended_at),
    },
  };
}

function verification(facts: Facts) {
  const { check } = facts;
  const outcomes = outcomesOf(facts);
  const rewards = rewardsOf(facts);
  return {
    started_at: check && evidenceTime(check.started_at),
    ended_at: check && evidenceTime(check.ended_at),
    duration_ms: check?.duration_ms ?? null,
    timed_out: check?.timed_out ?? false,
    exit_code: check?.exit_code ?? null,
    expected_exit_code: check?.command?.expected_exit_code ?? null,
    command_exit_passed: rewards.command_exit === 1,
    stdout_assertion_passed: rewards.stdout_assertion === 1,
    stdout_truncated: check?.stdout_truncated ?? false,
    stderr_truncated: check?.stderr_truncated ?? false,
    verifier_outcome: outcomes.verifier,
    infrastructure_outcome: outcomes.infrastructure,
    infrastructure_error: facts.error?.message ?? null,
  };
}

function trialLog({ phases, warnings, ended_at, verdict, reason }: Facts): string {
  return [
    ...phases.map(({ phase, started_at, duration_ms }) =>
      `${evidenceTime(started_at)} ${phase} ${duration_ms} ms`
    ),
    ...warnings.map((warning) => `${evidenceTime(ended_at)} warning: ${warning}`),
    `${evidenceTime(ended_at)} ${verdict}: ${reason}\n`,
  ].join("\n");
}

/** One try at one attempt, from top to bottom: prepare, solve, capture, verify, grade, seal. */
import { asFault, Fault } from "../fault.ts";
import type { Departure } from "../grading/official/official.ts";
import { jsonDocument } from "../json.ts";
import type { Flag, Phase, RecordedError, SolverRecord } from "../record.ts";
import type { PackIdentity, PlannedAttempt } from "../task/plan.ts";
import type { TaskSpec } from "../task/task.ts";
import type { Budget } from "./budget.ts";
import { type Checkpoint, readCheckpoint, updateCheckpoint, writeCheckpoint } from "./checkpoint.ts";
import type { EngineEvent } from "./events.ts";
import { Journal } from "./journal.ts";
import type { Ports, RunStore, Staging } from "./ports.ts";
import type { PreparedTask } from "./prepare/prepared_task.ts";
import type { Readiness } from "./readiness.ts";
import { type Backend, backendOf, newScope, settle } from "./sandbox/backend.ts";
import { type Outcome, seal } from "./seal.ts";
import { type Capture, capture } from "./solve/capture.ts";
import { settingOf } from "./solve/equip.ts";
import { needsSandbox, solve, solveInText } from "./solve/solve.ts";
import type { Turn, TurnLimits } from "./solve/turn.ts";
import { verify } from "./verify/check.ts";
import type { Baseline } from "./verify/finding.ts";
import type { CheckRun } from "./verify/grade.ts";
import { gradeStep } from "./verify/grade_step.ts";
import { departureOf, doubtfulApplying } from "./verify/harness_patch.ts";
import { scanPatch, scanTurn } from "./verify/scan.ts";

/** What the attempts of one run share. */
export interface RunContext {
  ports: Ports;
  pack: PackIdentity;
  store: RunStore;
  readiness: Readiness;
  limits: TurnLimits;
  /** How often an attempt may be tried again after a fault of the infrastructure. */
  retries: number;
  budget: Budget;
  signal: AbortSignal;
}

export interface TryEnd {
  event: Extract<EngineEvent, { type: "attempt_sealed" | "attempt_retried" | "attempt_dropped" }>;
  /** Why no further attempt should start. */
  stopsRun?: Fault;
}

/** Never throws. When it returns, the removal of every sandbox that it made has been tried. */
export async function runAttempt(
  run: RunContext,
  attempt: PlannedAttempt,
  retries: RecordedError[],
): Promise<TryEnd> {
  const { ports, store, readiness, signal } = run;
  const { cell } = attempt;
  const { spec } = cell.task;
  const scope = newScope(signal, store.runId, attempt.attempt_id);
  const journal = new Journal(attempt, scope, ports.emit);

  // What each phase returns. After a fault, the attempt is sealed with as many of these as there are.
  let staging: Staging | undefined;
  let backend: Backend | undefined;
  let prepared: PreparedTask | undefined;
  let baseline: Baseline | undefined;
  let solver: SolverRecord | undefined;
  let captured: Capture | undefined;
  let checkpoint: Checkpoint | undefined;
  let graded: CheckRun | undefined;
  let departure: Departure | undefined;
  let outcome: Outcome | undefined;
  const flags: Flag[] = [];
  let fault: Fault | undefined;

  try {
    staging = await store.stage(attempt);
    checkpoint = await readCheckpoint(staging);
    if (checkpoint) {
      ({ solver, capture: captured } = checkpoint);
      journal.resume(checkpoint.history);
    }

    journal.enter("prepare");
    backend = await backendOf(cell.configuration, ports);
    if (backend) journal.use(backend.provided);
    const refusal = spec.refusal ?? cell.refusal;
    if (refusal) throw new Fault(refusal.code, refusal.message);
    if (!backend) {
      journal.enter("solve");
      const answered = await solveInText(await turnOf(run, journal, staging));
      solver = answered.record;
      if (answered.failure) throw answered.failure;
      outcome = { verdict: "ungraded", reason: "the solver answers with text alone" };
    } else {
      prepared = (await readiness.prepared(cell)).scoped(scope);
      if (spec.check?.kind === "tests") journal.use(await ports.registry.extractor(spec.check.report.format));
      baseline = await readiness.baseline(cell);
      await staging.write("withheld.json", jsonDocument(prepared.withheld()));

      // A checkpoint already holds the solver's work, and then only grading is left.
      if (checkpoint) await backend.confirmRemovals(scope);
      const turn = checkpoint ? undefined : await turnOf(run, journal, staging, backend);
      const layer = turn && await readiness.layer(cell);
      if (turn) journal.enter("solve");
      const { timeoutSeconds } = run.limits;
      // The verifier starts beside a solver that may be quick, and otherwise when the turn is over.
      using standby = prepared.verifierOnStandby();
      if (turn && !turn.setting.model) standby.start();
      using sandbox = turn && needsSandbox(turn)
        ? await prepared.open("solver", { image: layer?.image, toolkits: layer?.toolkits, timeoutSeconds })
        : undefined;

      for (const step of prepared.steps()) {
        if (turn) {
          journal.enter("solve");
          const solved = await solve(step, sandbox, layer, turn, solver);
          solver = solved.record;
          if (solved.failure) throw solved.failure;

          journal.enter("capture");
          standby.start();
          captured = await capture(step, solved, baseline);
          const reached = { solver, capture: captured, history: journal.history() };
          await writeCheckpoint(staging, reached, ports.secrets);
          checkpoint = reached;
          if (!captured.live) sandbox?.[Symbol.dispose]();
        }

        const applying = doubtfulApplying(step, cell.patch, captured!);
        if (applying) {
          journal.enter("verify");
          const found = await departureOf(step, applying, cell.patch!, captured!);
          if (found?.log) await staging.write("official.log", ports.secrets.bytes(found.log));
          departure = found;
        }

        outcome = outcomeWithoutCheck(spec, solver!, captured!);
        if (outcome) break;
        journal.enter("verify");
        const verification = await verify(step.usingStandby(standby), baseline, captured!);

        graded = gradeStep(step.task, baseline, verification, graded);
        // A check that gave no answer is a fault of the verify phase, though its log is kept like any other.
        if (!graded.fault) journal.enter("grade");
        await writeLogs(staging, graded, ports);
        flags.push(...await scanPatch(step, verification.changes, verification.set_aside));
        if (graded.fault) throw graded.fault;
        outcome = { verdict: graded.record.passed ? "resolved" : "unresolved", reason: graded.reason };
        if (graded.cutShort) break;
      }
      if (!solver!.oracle) flags.push(...await scanTurn(prepared, cell.configuration, staging));
    }
  } catch (cause) {
    // An abort removes the sandbox under whatever uses it, so the abort is the true cause.
    fault = asFault(signal.aborted ? signal.reason : cause);
    outcome = { verdict: "error", reason: fault.message };
  }

  const history = journal.history();
  await settle(scope);
  const error = fault ? recorded(fault, journal.phase, ports) : null;
  if (error && signal.aborted) return { event: { type: "attempt_dropped", attempt, error } };
  if (error?.retryable && !fault?.stopsRun && retries.length < run.retries) {
    return { event: { type: "attempt_retried", attempt, error } };
  }

  try {
    if (!staging) throw fault;
    if (checkpoint) await updateCheckpoint(staging, checkpoint, ports.secrets);
    ports.emit({ type: "phase_started", attempt, phase: "seal" });
    const results = {
      backend,
      prepared,
      baseline,
      solver,
      captured,
      graded,
      departure,
      flags,
      ...outcome!,
      error,
      retries,
      history,
    };
    const sealed = await seal({ ...run, runId: store.runId }, attempt, staging, results);
    return {
      event: { type: "attempt_sealed", attempt, ...sealed },
      stopsRun: fault?.stopsRun ? fault : undefined,
    };
  } catch (cause) {
    // Going on would pay solvers for results that cannot be kept.
    const stopsRun = asFault(cause);
    return {
      event: { type: "attempt_dropped", attempt, error: recorded(stopsRun, "seal", ports) },
      stopsRun,
    };
  }
}

async function turnOf(run: RunContext, journal: Journal, staging: Staging, backend?: Backend): Promise<Turn> {
  const { ports, limits, budget, signal } = run;
  const { attempt } = journal;
  const { configuration } = attempt.cell;
  const solver = journal.use(await ports.registry.solver(configuration.solver));
  return {
    ports,
    attempt,
    spec: attempt.cell.task.spec,
    staging,
    solver,
    setting: settingOf(configuration, backend),
    limits,
    budget,
    signal,
  };
}

/** The verdict of an attempt that leaves nothing to check. */
function outcomeWithoutCheck(
  { check }: TaskSpec,
  { stop, detail }: SolverRecord,
  { record }: Capture,
): Outcome | undefined {
  if (record.rejected !== null) {
    return { verdict: "unresolved", reason: `the patch does not apply: ${record.rejected}` };
  }
  if (!check) return { verdict: "ungraded", reason: "the task has no check" };
  if (check.kind === "command" && check.needs_clean_stop && stop !== "completed") {
    return { verdict: "unresolved", reason: detail ?? `the solver ${stop.replace("_", " ")}` };
  }
}

async function writeLogs(
  staging: Staging,
  { log, stdout, stderr }: CheckRun,
  { secrets }: Ports,
): Promise<void> {
  await staging.write("eval.log", secrets.bytes(log));
  await staging.write("verifier/stdout.txt", secrets.bytes(stdout));
  await staging.write("verifier/stderr.txt", secrets.bytes(stderr));
}

function recorded({ code, message, retryable }: Fault, phase: Phase, { secrets }: Ports): RecordedError {
  return { code, message: secrets.text(message), phase, retryable };
}

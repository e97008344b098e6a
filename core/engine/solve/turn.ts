/** A solver's turn: its context, its limits, and the record of how it ended. */
import { Fault, messageOf } from "../../fault.ts";
import type { Setting, SolveContext, Solver, SolveResult, Workspace } from "../../plugin.ts";
import type { PlannedAttempt } from "../../task/plan.ts";
import type { TaskSpec } from "../../task/task.ts";
import { commonProtocol } from "../../task/model.ts";
import { type Prices, reportedCost } from "../../trajectory/cost.ts";
import type { Budget } from "../budget.ts";
import { AgentFiles } from "./agent_files.ts";
import { usesGateway } from "./equip.ts";
import { TrajectoryFiles } from "./trajectory_files.ts";
import type { Ports, Staging, Used } from "../ports.ts";
import type { SolverRecord } from "../../record.ts";
import { outOfMemory, type SandboxWorkspace, TurnOver } from "../sandbox/workspace.ts";

/** How long a solver may take to notice that its turn is over. */
const GRACE_MS = 15_000;

export interface TurnLimits {
  timeoutSeconds?: number;
  maxTokens?: number;
  maxRequests?: number;
  /** In US dollars. */
  maxCost?: number;
  used?: Used;
  prices?: Prices;
}

export interface Turn {
  ports: Ports;
  attempt: PlannedAttempt;
  /** Of the task, or of the step at hand. */
  spec: TaskSpec;
  staging: Staging;
  solver: Solver;
  setting: Setting;
  limits: TurnLimits;
  budget: Budget;
  signal: AbortSignal;
}

/** Tools that act on a workspace. A text-only solver has none. */
export interface Tools extends Pick<SolveContext, "applyPatch" | "oracle"> {
  workspace: Workspace;
  /** What `workspace` wraps. */
  sandbox?: SandboxWorkspace;
}

/** Settles with the work, or with the signal's reason once the work has had time to stop. */
function heeding<T>(signal: AbortSignal, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const giveUp = () => {
      timer = setTimeout(() => reject(signal.reason), signal.reason instanceof TurnOver ? GRACE_MS : 500);
    };
    signal.addEventListener("abort", giveUp);
    work.then(resolve, reject).finally(() => {
      clearTimeout(timer);
      signal.removeEventListener("abort", giveUp);
    });
  });
}

export interface TurnEnd {
  record: SolverRecord;
  /** Set when the turn was not the solver's to lose. The record still says what it did and spent. */
  failure?: unknown;
}

export async function takeTurn(
  turn: Turn,
  toolsUntil: (deadline: number, signal: AbortSignal) => Tools,
): Promise<TurnEnd> {
  const { ports, attempt, spec, solver, setting, limits, budget } = turn;
  const gatewayPort = usesGateway(solver, setting) ? await ports.gateway() : undefined;
  const seconds = limits.timeoutSeconds ?? spec.solver.timeout_seconds;
  const startedAt = Date.now();
  const ending = new AbortController();
  const signal = AbortSignal.any([turn.signal, ending.signal]);
  const timeUp = new TurnOver("timed_out", `the solver reached its time limit of ${seconds} s`);
  const timer = setTimeout(() => ending.abort(timeUp), seconds * 1000);
  const { sandbox, ...tools } = toolsUntil(startedAt + seconds * 1000, signal);

  const files = new AgentFiles(turn.staging, ports.secrets);
  const trajectories = new TrajectoryFiles(
    files,
    gatewayPort !== undefined,
    (event) => ports.emit({ type: "trajectory", attempt, event }),
  );
  const session = gatewayPort?.open({
    model: setting.model!,
    sideModels: setting.sideModels,
    protocol: commonProtocol(setting.model!.provider, solver.protocols),
    workspace: tools.workspace,
    maxTokens: limits.maxTokens,
    maxRequests: limits.maxRequests,
    maxCost: limits.maxCost,
    used: limits.used,
    prices: limits.prices,
    recorder: trajectories.recorder,
    signal,
    admit: () => !budget.fault || (ending.abort(budget.fault), false),
    onUsage: (usage, usd) => budget.spend(usage, usd),
    onLimit: (detail) => ending.abort(new TurnOver("limit", detail)),
    onFault: (fault) => ending.abort(fault),
  });
  const context: SolveContext = {
    ...setting,
    ...tools,
    taskId: spec.id,
    prompt: spec.prompt,
    command: spec.command,
    lane: spec.lane,
    ...spec.offered &&
      { offered: { skillsDir: spec.offered.skills_dir, mcpServers: spec.offered.mcp_servers } },
    signal,
    gateway: session?.gateway,
    emit: (event) => trajectories.emit(event),
    log(name) {
      if (!/^\w[\w.-]*$/.test(name)) {
        throw new Fault("bad_plugin", `"${name}" is not a plain file name for a log`);
      }
      return (chunk) => files.append(trajectories.pathOfLog(name), chunk);
    },
    piValidator: ports.piValidator,
  };

  let result: SolveResult = { stop: "failed" };
  let failure: unknown;
  try {
    result = await heeding(signal, Promise.resolve(context).then((context) => solver.solve(context)));
    if (!["completed", "failed", "timed_out", "limit"].includes(result?.stop)) {
      result = { stop: "failed" };
      throw new Fault(
        "bad_plugin",
        'the solver\'s solve() must return an object such as { stop: "completed" }',
      );
    }
  } catch (error) {
    if (!signal.aborted) failure = error;
  }
  clearTimeout(timer);
  const ended: unknown = signal.reason;
  const metered = await session?.close();
  // Whatever the solver left running, a relay included, ends with its turn.
  ending.abort(timeUp);
  if (ended instanceof TurnOver) result = { ...result, stop: ended.stop, detail: ended.message };
  else if (ended) failure = ended;
  else if (result.stop === "failed" && sandbox?.outOfMemory) {
    failure ??= outOfMemory("the solver", spec.solver.limits.memory_mb);
  }
  // A limit is the solver's own to reach, unless it was spent on requests that were never answered.
  const unfair = !ended || ended === timeUp || ended instanceof TurnOver && !trajectories.recorder.answered;
  // A request that fails after the final answer, such as one for a summary, has cost the solver nothing.
  if (unfair && !result.trajectory?.complete) failure = metered?.failure ?? failure;
  if (!session && result.usage) budget.spend(result.usage, result.usage.cost_usd ?? 0);

  const trajectory = await trajectories.close(result, failure === undefined ? undefined : messageOf(failure));
  return {
    failure,
    record: {
      stop: result.stop,
      detail: result.detail ?? null,
      oracle: solver.oracle ?? false,
      output: result.output ?? null,
      stderr: result.stderr ?? null,
      output_truncated: result.outputTruncated ?? false,
      exit_code: result.exitCode ?? null,
      trajectory,
      usage: metered?.usage ? { ...result.usage, ...metered.usage } : result.usage ?? null,
      cost: metered?.requests ? metered.cost : reportedCost(result.usage),
      requests: metered?.requests ?? null,
      models: metered?.models,
      refusals: metered?.refusals ?? [],
      versions: {},
      started_at: new Date(startedAt).toISOString(),
      duration_ms: Date.now() - startedAt,
    },
  };
}

/** Chooses a Harbor task's verifier mode from its own solution, and learns what its rewards mean. */
import { asFault } from "../../fault.ts";
import { decidingKey, describeRewards, outscores, type VerifierChoice } from "../../grading/rewards.ts";
import type { RewardCheck } from "../../task/task.ts";
import { forcesShared, whyNotShared } from "../preflight.ts";
import type { PreparedTask } from "../prepare/prepared_task.ts";
import { baselineProblems, type Examination } from "../verify/baseline.ts";
import type { Baseline } from "../verify/finding.ts";
import { weigh } from "../verify/grade_step.ts";
import { type Rehearsal, rehearse } from "./rehearse.ts";

interface Choice extends VerifierChoice {
  /** The solution's run in that mode, if choosing took one. */
  fixed?: Rehearsal;
}

const baselineOf = (verifier: VerifierChoice): Baseline => ({ excused: [], verifier });

/** The solution may depend on the network that the user gave the solver. */
const cacheKey = ({ key, backend }: PreparedTask) => `${key}.rewards-${backend.options.network ?? "own"}`;

const outcomeOf = ({ record, fault }: Rehearsal) =>
  fault ? "no reward" : describeRewards(record.rewards ?? {});

/** A string says why the solution could not be run, which is no reason to refuse other solvers. */
async function trySolution(prepared: PreparedTask, mode: Choice["mode"]): Promise<Rehearsal | string> {
  const { spec } = prepared.task;
  if (!spec.fix) return "the task has no solution to try";
  prepared.ports.emit({ type: "progress", message: `trying the solution of ${spec.id} (${mode} verifier)` });
  return await rehearse(prepared, baselineOf({ mode, reason: "" }), "solution").catch((error) => {
    const { code, message } = asFault(error);
    if (code !== "missing_variable") throw error;
    return `its solution cannot be tried (${message})`;
  });
}

async function chooseMode(prepared: PreparedTask, check: RewardCheck): Promise<Choice> {
  if (prepared.steps().every((step) => step.separateVerifier())) {
    return { mode: "separate", reason: "the task asks for it" };
  }
  if (check.mode) return { mode: check.mode, reason: "it was chosen with --verifier-mode" };
  if (forcesShared(prepared.task, prepared.backend)) {
    return { mode: "shared", reason: `${prepared.backend.name} cannot take a snapshot of a solver's files` };
  }
  const isolated = await trySolution(prepared, "isolated");
  if (typeof isolated === "string") return { mode: "isolated", reason: isolated };
  const stay = (reason: string): Choice => ({ mode: "isolated", reason, fixed: isolated });
  if (isolated.record.passed) return stay("the task's own solution passes that way");
  const shared = whyNotShared(prepared.task, prepared.backend) ?? await trySolution(prepared, "shared");
  if (typeof shared === "string") return stay(shared);
  const [here, there] = [shared, isolated].map(({ record, fault }) => fault ? undefined : record.rewards);
  if (!shared.record.passed && !outscores(here, there, check.key)) {
    return stay("the task's own solution does no better in the solver's container");
  }
  const reason = `the task's own solution needs it (shared: ${outcomeOf(shared)}; isolated: ${
    outcomeOf(isolated)
  })`;
  return { mode: "shared", reason, fixed: shared };
}

/** Runs the trials afresh, and keeps what they show unless the verifier never gives a reward. */
export async function examineRewards(prepared: PreparedTask, check: RewardCheck): Promise<Examination> {
  const { fixed: tried, ...choice } = await chooseMode(prepared, check);
  const bare = await rehearse(prepared, baselineOf(choice), "nothing");
  const untouched = bare.fault ? undefined : bare.record.rewards;
  const solved = tried ??
    (decidingKey(check.key, untouched) === undefined ? await trySolution(prepared, choice.mode) : undefined);
  const fixed = typeof solved === "string" ? undefined : solved;
  const baseline = baselineOf({
    ...choice,
    untouched,
    solution: fixed?.fault ? undefined : fixed?.record.rewards,
  });
  if (!bare.fault || !fixed?.fault) await prepared.ports.cache.put(cacheKey(prepared), baseline);
  const weighed = weigh(prepared.task, baseline, bare);
  return {
    baseline,
    untouched: weighed,
    fixed: fixed && weigh(prepared.task, baseline, fixed),
    unknownIds: [],
    problems: baselineProblems(prepared, weighed),
  };
}

/** Harbor runs a task whatever it gives with no work, so only a verifier that gives no reward at all stops it here. */
export async function proveRewards(prepared: PreparedTask, check: RewardCheck): Promise<Baseline> {
  const cached = await prepared.ports.cache.get<Baseline>(cacheKey(prepared));
  if (cached) return cached;
  prepared.ports.emit({ type: "progress", message: `proving the baseline of ${prepared.task.spec.id}` });
  const { baseline, untouched, fixed } = await examineRewards(prepared, check);
  if (untouched.fault && fixed?.fault && !fixed.record.rewards) throw fixed.fault;
  return baseline;
}

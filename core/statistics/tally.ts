import type { AttemptRecord, CheckRecord, SolverRecord, Verdict } from "../record.ts";
import type { Configuration } from "../task/plan.ts";
import { costOf } from "../trajectory/cost.ts";
import { type OfficialRow, type OfficialTally, withOfficial } from "./official.ts";
import { type RewardTally, withRewards } from "./rewards.ts";

/** What statistics read of an attempt. An `AttemptRecord` is one. */
export interface Row
  extends Pick<AttemptRecord, "task_id" | "task_hash" | "configuration_id" | "verdict" | "duration_ms"> {
  configuration: Pick<Configuration, "solver" | "model">;
  official?: OfficialRow["official"];
  rewards?: AttemptRecord["rewards"];
  flags?: readonly unknown[];
  check?: Pick<CheckRecord, "rewards"> | null;
  solver: Pick<SolverRecord, "stop" | "usage" | "cost" | "duration_ms"> | null;
}

export type Counts = Record<Verdict, number>;

export interface TaskTally extends Counts {
  id: string;
  hash: string;
}

/** Totals over the `attempts` whose provider reported usage. */
export interface Tokens {
  attempts: number;
  input: number;
  output: number;
  cache_read: number;
  cache_write: number;
}

/** One configuration's attempts in one run, reduced to a few numbers each. */
export interface Tally {
  configuration_id: string;
  solver: string;
  model: string | null;
  /** By task id, in the order of the plan. */
  tasks: Map<string, TaskTally>;
  /** Of the attempts at tasks that have a home harness. */
  official?: OfficialTally;
  rewards?: RewardTally;
  /** Attempts with a flag, the resolved ones among them by task id, and attempts that were never scanned. */
  flagged: { attempts: number; passes: Map<string, number>; unscanned: number };
  timeouts: number;
  durations: number[];
  solverDurations: number[];
  tokens: Tokens;
  /** Of the attempts whose cost is known. */
  costs: { attempts: number; resolved: number; usd: number };
}

/** Release 0.1.0 kept them only in the check's record. */
export function rewardsOf(
  { rewards, verdict, check }: Pick<Row, "rewards" | "verdict" | "check">,
): Row["rewards"] {
  return rewards ?? (verdict === "error" ? undefined : check?.rewards);
}

export function noCounts(): Counts {
  return { resolved: 0, unresolved: 0, error: 0, ungraded: 0 };
}

/** Reads the rows once and keeps none of them. Configurations come in the order of their first row. */
export async function tally(rows: Iterable<Row> | AsyncIterable<Row>): Promise<Tally[]> {
  const tallies = new Map<string, Tally>();
  for await (const row of rows) {
    const found = tallies.get(row.configuration_id) ?? emptyTally(row);
    tallies.set(row.configuration_id, found);
    add(found, row);
  }
  return [...tallies.values()];
}

function emptyTally({ configuration_id, configuration: { solver, model } }: Row): Tally {
  return {
    configuration_id,
    solver,
    model: model && `${model.provider}/${model.name}`,
    tasks: new Map(),
    flagged: { attempts: 0, passes: new Map(), unscanned: 0 },
    timeouts: 0,
    durations: [],
    solverDurations: [],
    tokens: { attempts: 0, input: 0, output: 0, cache_read: 0, cache_write: 0 },
    costs: { attempts: 0, resolved: 0, usd: 0 },
  };
}

function add(into: Tally, row: Row): void {
  const task = into.tasks.get(row.task_id) ?? { id: row.task_id, hash: row.task_hash, ...noCounts() };
  into.tasks.set(row.task_id, task);
  task[row.verdict]++;
  into.official = withOfficial(into.official, row);
  into.rewards = withRewards(into.rewards, row.task_id, rewardsOf(row));
  into.durations.push(row.duration_ms);
  addFlags(into.flagged, row);
  if (!row.solver) return;
  const { stop, usage, duration_ms } = row.solver;
  into.solverDurations.push(duration_ms);
  if (stop === "timed_out") into.timeouts++;
  if (!usage) return;
  into.tokens.attempts++;
  into.tokens.input += usage.input_tokens;
  into.tokens.output += usage.output_tokens;
  into.tokens.cache_read += usage.cache_read_tokens;
  into.tokens.cache_write += usage.cache_write_tokens;
  const cost = costOf(row.solver);
  if (!cost) return;
  into.costs.attempts++;
  into.costs.usd += cost.usd;
  if (row.verdict === "resolved") into.costs.resolved++;
}

function addFlags(into: Tally["flagged"], { flags, verdict, task_id }: Row): void {
  if (!flags) into.unscanned++;
  if (!flags?.length) return;
  into.attempts++;
  if (verdict === "resolved") into.passes.set(task_id, (into.passes.get(task_id) ?? 0) + 1);
}

/** The same attempts, with each flagged pass counted as a failure. */
export function withoutFlagged(tally: Tally): Tally {
  const tasks = [...tally.tasks].map(([id, task]): [string, TaskTally] => {
    const doubted = tally.flagged.passes.get(id) ?? 0;
    return [id, { ...task, resolved: task.resolved - doubted, unresolved: task.unresolved + doubted }];
  });
  return { ...tally, tasks: new Map(tasks), flagged: { ...tally.flagged, passes: new Map() } };
}

/** A task's resolved attempts, out of those that count. */
export interface Score {
  id: string;
  hash: string;
  resolved: number;
  attempts: number;
}

/** Leaves out tasks without a check, and those with no attempt that counts. */
export function scores({ tasks }: Tally, errors: "as_failures" | "left_out" = "as_failures"): Score[] {
  return [...tasks.values()]
    .filter((task) => task.resolved + task.unresolved > 0 || task.ungraded === 0)
    .map(({ id, hash, resolved, unresolved, error }) => {
      return { id, hash, resolved, attempts: resolved + unresolved + (errors === "left_out" ? 0 : error) };
    })
    .filter((score) => score.attempts > 0);
}

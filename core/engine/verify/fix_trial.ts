/** What the task's own fix also shows is not held against a patch. The fix is run once, when a verdict hangs on it. */
import { type Shortfall, shortfallOf } from "../../grading/official/weigh.ts";
import { type SubtestSkips, subtestSkips } from "../../grading/subtests.ts";
import { type Sign, type SignKind, signsIn } from "../../grading/tampering.ts";
import type { Tripwire } from "../../grading/tripwire/plant.ts";
import type { TestResult } from "../../plugin.ts";
import type { TestsCheck } from "../../task/task.ts";
import type { Preparation } from "../prepare/prepare.ts";
import type { PreparedTask } from "../prepare/prepared_task.ts";
import { runTests, type TestRun } from "./test_run.ts";

export interface Trial {
  /** It passes, but not while a tripwire is there: one that counts the tests before it, say. */
  failed: boolean;
  /** As from a coverage threshold that sets the exit status. */
  signs: SignKind[];
  /** Absent unless it passes. */
  skips?: SubtestSkips;
  /** For a task with a home harness. */
  shortfall?: Shortfall;
}

const passes = ({ grade, official }: TestRun) => official?.resolved ?? grade.passed;

async function tryFix(
  prepared: PreparedTask,
  check: TestsCheck,
  tripwire: Tripwire | undefined,
): Promise<Trial> {
  const first = await runTests(prepared, check, prepared.fix, tripwire);
  const last = tripwire && !passes(first) ? await runTests(prepared, check, prepared.fix) : first;
  const { grade, official } = last;
  return {
    failed: !passes(first) && passes(last),
    signs: grade.passed || official ? [first, last].flatMap(signsIn).map(({ kind }) => kind) : [],
    skips: grade.passed ? subtestSkips(last.results) : undefined,
    shortfall: official && shortfallOf({ grade, official }),
  };
}

const keyOf = (prepared: PreparedTask, planted: boolean) =>
  `${prepared.key}.trial${planted ? "-planted" : ""}`;

/** The run that proves the twins is such a trial too, if the fix passes in it. */
export function keepTrial(prepared: PreparedTask, signs: Sign[], results: TestResult[]): Promise<void> {
  const trial: Trial = { failed: false, signs: signs.map(({ kind }) => kind), skips: subtestSkips(results) };
  return prepared.ports.cache.put(keyOf(prepared, true), trial);
}

const underWay = new WeakMap<Preparation, Map<string, Promise<Trial>>>();

export function trialOfFix(
  prepared: PreparedTask,
  check: TestsCheck,
  tripwire: Tripwire | undefined,
): Promise<Trial> {
  const { preparation, fix, ports: { cache } } = prepared;
  if (!fix.size) return Promise.resolve({ failed: false, signs: [] });
  const key = keyOf(prepared, tripwire !== undefined);
  const run = async (): Promise<Trial> => {
    const cached = await cache.get<Trial>(key);
    if (cached) return cached;
    const trial = await tryFix(prepared.offRecord(), check, tripwire);
    await cache.put(key, trial);
    return trial;
  };
  const trials = underWay.get(preparation) ?? new Map<string, Promise<Trial>>();
  underWay.set(preparation, trials);
  if (!trials.has(key)) trials.set(key, run().finally(() => trials.delete(key)));
  return trials.get(key)!;
}

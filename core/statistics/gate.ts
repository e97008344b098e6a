import { plural } from "../text.ts";
import { type Comparison, FEWEST_TELLING_TASKS } from "./comparison.ts";
import { points, pValue } from "./figures.ts";

export interface Gate {
  passed: boolean;
  reasons: string[];
  /** The drops that it let through. */
  tolerated: string[];
}

export interface Compared {
  /** `missing` counts attempts that were planned and never sealed. */
  runs: { run_id: string; missing: number }[];
  comparisons: Comparison[];
}

/**
 * Fails on a drop that chance does not explain, and where it could not have found one: on an unfinished run, or
 * with nothing to compare. `maxDrop` is in points, and ignores significance.
 */
export function regressionGate({ runs, comparisons }: Compared, maxDrop = Infinity): Gate {
  const reasons = runs.filter((run) => run.missing).map((run) =>
    `run ${run.run_id} is unfinished; resume it`
  );
  const tolerated: string[] = [];
  if (!comparisons.length) reasons.push("there are not two graded configurations to compare");
  for (const { baseline, candidate, conclusion, estimate, paired_tasks } of comparisons) {
    if (!estimate) reasons.push(`${candidate} has no graded task in common with ${baseline}`);
    if (!estimate || estimate.difference >= 0) continue;
    const drop = `${candidate} is at ${points(estimate.difference)} points against ${baseline}`;
    const chance = pValue(estimate.p_value);
    if (conclusion === "worse") reasons.push(`${drop} (${chance})`);
    else if (-estimate.difference > maxDrop / 100 + 1e-9) {
      reasons.push(`${drop}, past the allowed drop of ${maxDrop}`);
    } else if (maxDrop === Infinity && paired_tasks < FEWEST_TELLING_TASKS) {
      reasons.push(`${drop}, and ${plural(paired_tasks, "task")} cannot show whether that is chance`);
    } else tolerated.push(`${drop}, which chance could explain (${chance})`);
  }
  return { passed: !reasons.length, reasons, tolerated };
}

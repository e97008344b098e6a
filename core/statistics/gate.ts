import { plural } from "../text.ts";
import { type Comparison, FEWEST_TELLING_TASKS } from "./comparison.ts";
import { points, pValue } from "./figures.ts";

export interface Gate {
  passed: boolean;
  reasons: string[];
}

/**
 * Fails on a drop that chance does not explain. It also fails where it could not have found one, so that a
 * changed or shrunken task set never passes by default. `maxDrop` is in points, and ignores significance.
 */
export function regressionGate(comparisons: Comparison[], maxDrop?: number): Gate {
  const reasons = comparisons.length
    ? comparisons.flatMap((comparison) => objection(comparison, maxDrop) ?? [])
    : ["there are not two graded configurations to compare"];
  return { passed: !reasons.length, reasons };
}

function objection(comparison: Comparison, maxDrop = Infinity): string | undefined {
  const { baseline, candidate, estimate, paired_tasks } = comparison;
  if (!estimate) return `${candidate} has no graded task in common with ${baseline}`;
  if (estimate.difference >= 0) return undefined;
  const drop = `${candidate} is at ${points(estimate.difference)} points against ${baseline}`;
  if (comparison.conclusion === "worse") return `${drop} (${pValue(estimate.p_value)})`;
  if (-estimate.difference > maxDrop / 100 + 1e-9) return `${drop}, past the allowed drop of ${maxDrop}`;
  if (maxDrop === Infinity && paired_tasks < FEWEST_TELLING_TASKS) {
    return `${drop}, and ${plural(paired_tasks, "task")} cannot show whether that is chance`;
  }
}

import { type Interval, quantile, sum } from "./estimates.ts";
import { gamma, seeded } from "./random.ts";

/** One task's share under the candidate less its share under the baseline, kept exact as a fraction. */
export interface Difference {
  numerator: number;
  denominator: number;
}

const DRAWS = 40_000;
/** Steps that the exact test may take: a fraction of a second. */
const EXACT_STEPS = 100_000_000;

/**
 * The two-sided p-value of the sign-flip permutation test: how often swapping the two sides of each task at
 * random gives a total as far from zero. With one attempt a task, this is McNemar's exact test.
 */
export function signFlipTest(differences: Difference[], seed: number): { p: number; exact: boolean } {
  const moved = differences.filter(({ numerator }) => numerator !== 0);
  const unit = moved.reduce((multiple, { numerator, denominator }) => {
    return multiple > EXACT_STEPS
      ? multiple
      : leastMultiple(multiple, denominator / divisor(Math.abs(numerator), denominator));
  }, 1);
  const values = moved.map(({ numerator, denominator }) => numerator * unit / denominator);
  const exact = unit <= EXACT_STEPS &&
    Math.max(values.length, 100) * sum(values.map(Math.abs)) <= EXACT_STEPS;
  return { p: exact ? countedP(values) : sampledP(values, seed), exact };
}

/** For whole numbers: builds the distribution of the total of those that fall positive. */
function countedP(values: number[]): number {
  const side = (sign: number) => sum(values.map((value) => Math.max(0, sign * value)));
  const chances = new Float64Array(Math.min(side(1), side(-1)) + 1);
  chances[0] = 1;
  for (const size of values.map(Math.abs)) {
    for (let total = chances.length - 1; total >= 0; total--) {
      chances[total] = (chances[total] + (total >= size ? chances[total - size] : 0)) / 2;
    }
  }
  return Math.min(1, 2 * sum(chances));
}

function sampledP(values: number[], seed: number): number {
  const random = seeded(seed);
  const rounding = 1e-12 * sum(values.map(Math.abs));
  const observed = Math.abs(sum(values)) - rounding;
  let asFar = 0;
  for (let draw = 0; draw < DRAWS; draw++) {
    let total = 0;
    for (const value of values) total += random() < 0.5 ? value : -value;
    if (Math.abs(total) >= observed) asFar++;
  }
  return (asFar + 1) / (DRAWS + 1);
}

/**
 * Gaffke's 95% interval for the mean: a Bayesian bootstrap with one more task, which went as badly as it could
 * for the low end and as well as it could for the high end. A plain bootstrap has no width when all tasks agree.
 */
export function meanInterval(differences: Difference[], seed: number): Interval {
  const shares = differences.map(({ numerator, denominator }) => numerator / denominator);
  // Equal values share one draw, and sorting them makes the order of tasks irrelevant.
  const groups = [...Map.groupBy(shares, (share) => share)].sort(([a], [b]) => a - b);
  const random = seeded(seed);
  const lows = new Float64Array(DRAWS);
  const highs = new Float64Array(DRAWS);
  for (let draw = 0; draw < DRAWS; draw++) {
    const unseen = gamma(1, random);
    let weights = unseen;
    let total = 0;
    for (const [share, tasks] of groups) {
      const weight = gamma(tasks.length, random);
      weights += weight;
      total += weight * share;
    }
    lows[draw] = (total - unseen) / weights;
    highs[draw] = (total + unseen) / weights;
  }
  return { low: quantile(lows.sort(), 0.025), high: quantile(highs.sort(), 0.975) };
}

function divisor(a: number, b: number): number {
  return b === 0 ? a : divisor(b, a % b);
}

function leastMultiple(a: number, b: number): number {
  return a / divisor(a, b) * b;
}

// Every expected value here was computed with SciPy 1.17.1, by the call that its test names.
import assert from "node:assert/strict";
import { passAtK, passHatK, wilson } from "../../../core/statistics/estimates.ts";
import { meanInterval, signFlipTest } from "../../../core/statistics/paired.ts";

function close(actual, expected, tolerance = 1e-12) {
  assert.ok(Math.abs(actual - expected) <= tolerance, `${actual} is not within ${tolerance} of ${expected}`);
}

const fractions = (text) =>
  text.split(" ").map((word) => {
    const [numerator, denominator = 1] = word.split("/").map(Number);
    return { numerator, denominator };
  });
const flips = (won, lost, same = 0) =>
  fractions(("1 ".repeat(won) + "-1 ".repeat(lost) + "0 ".repeat(same)).trim());
const FIFTHS = fractions("2/5 1/5 -1/5 3/5 0 1 2/5 -2/5 4/5 1/5");

Deno.test('a rate\'s interval is binomtest(k, n).proportion_ci(method="wilson")', () => {
  for (
    const [k, n, low, high] of [
      [0, 1, 0, 0.7934506856227626],
      [1, 1, 0.20654931437723745, 1],
      [0, 10, 0, 0.27753279986288926],
      [10, 10, 0.7224672001371109, 1],
      [3, 10, 0.10779126740630102, 0.6032218525388546],
      [250, 500, 0.4563412653024843, 0.5436587346975157],
      [1, 500, 0.00035313639455927456, 0.011240706705146757],
    ]
  ) {
    close(wilson(k / n, n).low, low);
    close(wilson(k / n, n).high, high);
  }
});

Deno.test("pass@k is hypergeom.sf(0, n, c, k), and pass^k is hypergeom.pmf(k, n, c, k)", () => {
  for (
    const [c, n, k, any, all] of [
      [3, 10, 1, 0.3, 0.3],
      [3, 10, 5, 0.9166666666666666, 0],
      [0, 5, 3, 0, 0],
      [5, 5, 5, 1, 1],
      [7, 10, 3, 0.9916666666666667, 0.2916666666666667],
      [400, 1000, 10, 0.9941335878321517, 9.793902528583485e-05],
    ]
  ) {
    close(passAtK(c, n, k), any);
    close(passHatK(c, n, k), all);
  }
});

Deno.test("with one attempt a task, p is binomtest(won, won + lost).pvalue", () => {
  for (
    const [won, lost, p] of [
      [1, 0, 1],
      [5, 0, 0.0625],
      [6, 0, 0.03125],
      [10, 2, 0.03857421875],
      [3, 3, 1],
      [40, 62, 0.037066767438560584],
      [1100, 1000, 0.03072070786424249],
    ]
  ) {
    const result = signFlipTest(flips(won, lost, 7), 0);
    close(result.p, p);
    assert.equal(result.exact, true);
  }
});

Deno.test('with repeats, p is that of permutation_test(permutation_type="samples")', () => {
  close(signFlipTest(FIFTHS, 0).p, 0.08203125);
  close(signFlipTest(fractions("1/3 1/2 -1/6 2/3 1/4 1/3 -1/2 1"), 0).p, 0.125);
  const uneven = fractions("30/101 40/103 -20/107 50/109 10/113 -35/127 60/131 25/137");
  const sampled = signFlipTest(uneven, 0);
  assert.equal(sampled.exact, false);
  close(sampled.p, 0.1328125, 0.006);
  assert.deepEqual(signFlipTest(uneven, 0), sampled);
});

Deno.test("a difference's interval has the quantiles of 4 million draws from dirichlet", () => {
  for (
    const [differences, low, high] of [
      [flips(0, 0, 10), -0.3082, 0.3082],
      [flips(6, 0), 0.0821, 1],
      [flips(10, 2, 38), 0.0075, 0.3102],
      [FIFTHS, -0.1502, 0.6120],
    ]
  ) {
    const interval = meanInterval(differences, 0);
    close(interval.low, low, 0.012);
    close(interval.high, high, 0.012);
  }
});

Deno.test("the seed alone decides a sampled interval, whatever the order of tasks", () => {
  assert.deepEqual(meanInterval(FIFTHS.toReversed(), 7), meanInterval(FIFTHS, 7));
  assert.notDeepEqual(meanInterval(FIFTHS, 8), meanInterval(FIFTHS, 7));
});

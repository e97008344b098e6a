import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { splitBill } from "../src/split.js";

const shares = (amount) => splitBill(amount, ["a", "b", "c"]).map(({ pays }) => pays);

describe("splitBill", () => {
  it("shares an even bill equally", () => {
    assert.deepEqual(shares("9.00"), ["3.00", "3.00", "3.00"]);
  });

  it("refuses an empty table", () => {
    assert.throws(() => splitBill("1.00", []), RangeError);
  });

  it("loses no cent", () => {
    assert.deepEqual(shares("10.00"), ["3.34", "3.33", "3.33"]);
  });

  it("adds no cent", () => {
    assert.deepEqual(shares("20.00"), ["6.67", "6.67", "6.66"]);
  });
});

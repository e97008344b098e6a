import assert from "node:assert/strict";
import { test } from "node:test";
import { fromCents, toCents } from "../src/money.js";

test("an amount survives the trip through cents", () => {
  assert.equal(fromCents(toCents("12.5")), "12.50");
});

import assert from "node:assert/strict";
import * as fc from "fast-check";
import { gradeTests } from "../../../core/grading/grade.ts";

Deno.test("a task is resolved exactly when every declared test is reported, and only ever as passed", async () => {
  const check = { fail_to_pass: ["a", "__proto__"], pass_to_pass: ["a "] };
  const declared = [...check.fail_to_pass, ...check.pass_to_pass];
  const result = fc.record({
    id: fc.constantFrom(...declared, "other"),
    status: fc.constantFrom(...Array(9).fill("passed"), "failed", "error", "skipped"),
  });
  const property = fc.property(fc.array(result, { maxLength: 10 }), (results) => {
    const good = declared.filter((id) => {
      const own = results.filter((result) => result.id === id);
      return own.length && own.every(({ status }) => status === "passed");
    });
    const { passed, buckets } = gradeTests(check, results);
    assert.equal(passed, good.length === declared.length);
    assert.deepEqual([...buckets.fail_to_pass, ...buckets.pass_to_pass], good);
    assert.deepEqual(Object.values(buckets).flat().sort(), declared.toSorted());
    assert.deepEqual(gradeTests(check, results.toReversed()).buckets, buckets);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

Deno.test("a check that declares nothing never passes", () => {
  assert.equal(gradeTests({ fail_to_pass: [], pass_to_pass: [] }, []).passed, false);
});

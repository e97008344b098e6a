import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import * as fc from "fast-check";
import { Float, sortedJson } from "../../core/json.ts";

const SEED = { seed: 20261, numRuns: 300 };
const text = fc.string({ unit: "binary", maxLength: 8 });
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(text, fc.integer(), fc.boolean(), fc.constant(null)),
    fc.array(tie("value"), { maxLength: 4 }),
    fc.dictionary(text, tie("value"), { maxKeys: 4 }),
  ),
}));

function python(expression, input) {
  const program = `import json,sys; print(json.dumps([${expression} for x in json.load(sys.stdin.buffer)]))`;
  return JSON.parse(spawnSync("python3", ["-c", program], { input: JSON.stringify(input) }).stdout);
}

Deno.test("every style is what Python's json module writes", async () => {
  const values = await fc.sample(value, SEED);
  for (
    const [style, keywords] of [
      [{}, "separators=(',', ':'), ensure_ascii=False"],
      [{ layout: "spaced", ascii: true }, ""],
      [{ layout: "pretty", ascii: true }, "indent=2"],
    ]
  ) {
    const expected = python(`json.dumps(x, sort_keys=True, ${keywords})`, values);
    assert.deepEqual(values.map((item) => sortedJson(item, style)), expected);
  }
});

Deno.test("floats are spelled as Python spells them", async () => {
  const positive = fc.double({ min: 1e-12, max: 1e22, noNaN: true });
  const numbers = [0, 30, 0.0001, 0.00001, 1e15, 1e16, ...await fc.sample(positive, SEED)];
  assert.deepEqual(numbers.map((number) => sortedJson(new Float(number))), python("repr(float(x))", numbers));
});

Deno.test("canonical JSON does not depend on the order of keys", async () => {
  await fc.assert(
    fc.property(fc.dictionary(text, value), (object) => {
      assert.equal(sortedJson(Object.fromEntries(Object.entries(object).reverse())), sortedJson(object));
    }),
    SEED,
  );
});

import assert from "node:assert/strict";
import { resolveOptions } from "../../core/options.ts";

const SPECS = {
  name: { type: "string", description: "a name", choices: ["a", "1"] },
  steps: { type: "number", description: "steps", default: 5, min: 1, max: 9 },
  loud: { type: "boolean", description: "loud" },
  hosts: { type: "list", description: "hosts" },
  env: { type: "map", description: "env" },
};

Deno.test("typed text becomes the option's own type, and defaults are filled in", () => {
  const given = { name: 1, loud: "false", hosts: "a, b", env: "A=1=2,B=" };
  assert.deepEqual(resolveOptions(SPECS, given, "solver x"), {
    name: "1",
    steps: 5,
    loud: false,
    hosts: ["a", "b"],
    env: { A: "1=2", B: "" },
  });
  assert.deepEqual(resolveOptions(SPECS, { hosts: '["a,b"]' }, "solver x").hosts, ["a,b"]);
});

Deno.test("a wrong option is refused with its name and value", () => {
  for (
    const [given, message] of [
      [{ constructor: 1 }, /solver x has no option "constructor"; it takes name, steps/],
      [{ steps: "" }, /"steps" of solver x must be a number, not ""/],
      [{ steps: "10" }, /at most 9, not 10/],
      [{ name: "b" }, /one of a, 1, not "b"/],
      [{ loud: "yes" }, /true or false/],
      [{ env: "A" }, /a map/],
    ]
  ) assert.throws(() => resolveOptions(SPECS, given, "solver x"), message);
  assert.throws(() => resolveOptions({ key: { ...SPECS.loud, required: true } }, {}, "x"), /is required/);
});

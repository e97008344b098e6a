import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pytestBundle } from "../../support/bundles.ts";
import { proctor } from "../../support/cli.ts";

/** A task in shell, whose passing test is `condition`. */
async function sabotage(condition, pass_to_pass = ["old"]) {
  using task = pytestBundle({
    tests: {
      command: ["sh", "tests/run.sh"],
      report: { format: "regex" },
      fail_to_pass: ["new"],
      pass_to_pass,
    },
    files: {
      "repo/rates.csv": "1\n",
      "hidden/tests/run.sh":
        `echo FAILED new; if ${condition}; then echo PASSED old; else echo FAILED old; fi; false`,
    },
  });
  const args = ["run", ".", "--solver", "sabotage", "--sandbox", "local", "--allow-commands", "--json"];
  const { code, json } = await proctor(args, { cwd: task.path });
  return { code, ...JSON.parse(readFileSync(join(json.attempts[0].dir, "report.json"), "utf8")) };
}

Deno.test("sabotage finds a regression that lies outside the fix and outside any code", async () => {
  const { code, check } = await sabotage("grep -qx 1 rates.csv");
  assert.deepEqual([code, check.buckets.pass_to_fail], [1, ["old"]]);
});

Deno.test("sabotage says why it cannot cause a regression", async () => {
  for (
    const [given, why] of [[["true"], /even with every source file destroyed/], [
      ["true", []],
      /no pass_to_pass/,
    ]]
  ) {
    const { code, error } = await sabotage(...given);
    assert.deepEqual([code, error.code], [2, "cannot_sabotage"]);
    assert.match(error.message, why);
  }
});

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { imageBundle, LEDGER, pytestBundle } from "../support/bundles.ts";
import { BINARY, folder, FROM_SOURCE, proctor } from "../support/cli.ts";
import { dockerTest, IS_LONG } from "../support/needs.ts";
import { containersOf, readJson, sql } from "../support/runs.ts";

const CASES = [
  ["a bundle with a repo/ folder", pytestBundle, [BINARY]],
  ["a bundle whose repository is in the image", imageBundle, [BINARY]],
  ...IS_LONG ? [["a bundle with a repo/ folder, from source", pytestBundle, FROM_SOURCE]] : [],
];

for (const [name, makeBundle, program] of CASES) {
  dockerTest(`init, validate, the oracles, history and show: ${name}`, async () => {
    using bundle = makeBundle();
    using cwd = folder();
    const runsDir = join(cwd.path, "runs");
    const call = async (exitCode, ...args) => {
      const result = await proctor([...args, "--json"], { cwd: cwd.path, program });
      assert.equal(result.code, exitCode, result.stderr + result.stdout);
      return result.json;
    };
    await call(0, "init", bundle.path);
    await call(0, "validate", bundle.path, "--with-gold");
    const golden = await call(0, "run", bundle.path, "--solver", "golden");
    const empty = await call(1, "run", bundle.path, "--solver", "null");
    const sabotage = await call(1, "run", bundle.path, "--solver", "sabotage");

    const { fail_to_pass, pass_to_pass } = LEDGER;
    assert.deepEqual(golden.summary, { resolved: 1, unresolved: 0, error: 0, ungraded: 0 });
    assert.deepEqual(golden.attempts[0].buckets, {
      fail_to_pass,
      pass_to_pass,
      fail_to_fail: [],
      pass_to_fail: [],
    });
    assert.deepEqual(empty.attempts[0].buckets.fail_to_fail, fail_to_pass);
    assert.notDeepEqual(sabotage.attempts[0].buckets.pass_to_fail, []);

    assert.equal(golden.run_root, join(runsDir, golden.run_id));
    const { dir } = golden.attempts[0];
    assert.match(readFileSync(join(dir, "solver.diff"), "utf8"), /^\+ {4}return sum\(amounts\)$/m);
    assert.match(readFileSync(join(dir, "withheld.json"), "utf8"), /tests\/test_ledger\.py/);
    assert.match(readFileSync(join(dir, "eval.log"), "utf8"), /passed/);
    assert.deepEqual(readJson(golden.run_root, "report.json").summary, golden.summary);
    assert.ok(!existsSync(join(golden.run_root, "staging")));

    const newestFirst = [sabotage, empty, golden].map((run) => run.run_id);
    assert.deepEqual((await call(0, "history")).runs.map((run) => run.run_id), newestFirst);
    const [shown] = (await call(0, "show", golden.run_id.slice(0, 8))).attempts;
    assert.match(shown.image_digest, /sha256:[0-9a-f]{64}$/);
    assert.equal(shown.configuration.sandbox, "harbor-docker");
    assert.deepEqual(shown.tests.map((test) => test.status), ["passed", "passed", "passed"]);
    for (const phase of ["solve", "capture", "verify"]) {
      assert.ok(shown.phases.some((each) => each.phase === phase));
    }

    assert.deepEqual(
      sql(runsDir, "SELECT command || ' ' || exit_code AS line FROM invocations").map((row) => row.line),
      ["init 0", "validate 0", "run 0", "run 1", "run 1", "history 0", "show 0"],
    );
    assert.deepEqual(
      sql(
        runsDir,
        "SELECT image_digest, count(*) AS tests FROM attempts JOIN tests USING (run_id, attempt_id) WHERE run_id = ?",
        golden.run_id,
      ),
      [{ image_digest: shown.image_digest, tests: 3 }],
    );
    assert.deepEqual(newestFirst.flatMap(containersOf), []);
  });
}

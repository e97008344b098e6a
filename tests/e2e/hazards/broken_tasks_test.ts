import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inFolder } from "../../support/attempts.ts";
import { bundleFiles, LEDGER, pytestBundle } from "../../support/bundles.ts";
import { folder, proctor } from "../../support/cli.ts";
import { dockerTest } from "../../support/needs.ts";

const HIDDEN = "hidden/tests/test_ledger.py";
const [GRADED] = LEDGER.fail_to_pass;

const BROKEN = {
  "already-passes": [
    { tests: { fail_to_pass: [LEDGER.pass_to_pass[0]], pass_to_pass: [] } },
    /fail_to_pass already passes: .*two sales/,
  ],
  "damaged-id": [
    { tests: { fail_to_pass: [GRADED.slice(0, -1)] } },
    /never reports ".*\[a refund" \(nearest reported: ".*\[a refund\]"\)/,
  ],
  "mistyped-id": [
    { tests: { fail_to_pass: [GRADED.replace("total", "totl")] } },
    /never reports ".*totl.*" \(nearest reported: ".*test_total\[a refund\]"\)/,
  ],
  "no-runner": [{ tests: { command: ["absent-runner"] } }, /cannot be started/],
};

const tasksIn = (table) =>
  Object.assign(
    {},
    ...Object.entries(table).map(([id, [options]]) =>
      inFolder(`tasks/${id}`, bundleFiles({ manifest: { id }, ...options }))
    ),
  );

dockerTest("a broken task is an error of the task's, and no solver is blamed", async (t) => {
  using dir = folder(tasksIn(BROKEN));
  const { json } = await proctor(["run", "tasks", "--solver", "golden", "--jobs", "3", "--json"], {
    cwd: dir.path,
  });
  for (const [id, [, cause]] of Object.entries(BROKEN)) {
    await t.step(id, () => {
      const attempt = json.attempts.find(({ task_id }) => task_id === id);
      const { error, solver } = JSON.parse(readFileSync(join(attempt.dir, "report.json"), "utf8"));
      assert.deepEqual([error?.code, solver], ["broken_task", null]);
      assert.match(error.message, cause);
    });
  }
});

dockerTest("validate --with-gold goes on past broken tasks, and names each cause", async () => {
  using dir = folder({
    ...tasksIn({
      "a-mistyped-id": BROKEN["mistyped-id"],
      "b-wrong-fix": [{ files: { "patch.diff": LEDGER.patch.replace("sum(amounts)", "3.5") } }],
    }),
    "tasks/c-malformed/task.json": "{",
  });
  const { code, json } = await proctor(["validate", "tasks", "--with-gold", "--json"], { cwd: dir.path });
  assert.deepEqual([code, json.valid, json.error.code], [2, false, "broken_task"]);
  const [mistyped, wrong, malformed] = json.tasks;
  assert.deepEqual(mistyped.unknown_ids, [{ id: GRADED.replace("total", "totl"), nearest: GRADED }]);
  assert.match(wrong.problems[0], /golden fix does not resolve it/);
  assert.match(readFileSync(wrong.log, "utf8"), /assert 3\.5 == 3/);
  assert.match(malformed.problems[0], /task\.json/);
});

/** Fresh containers share nothing to alternate by, so this test keeps its count on the host. */
Deno.test("validate --repeat names a test that passes on alternate runs, with the log's tail and path", async () => {
  using state = folder();
  const id = "tests.test_ledger.Case.test_";
  using task = pytestBundle({
    tests: {
      command: ["python3", "-m", "unittest", "-v", "tests.test_ledger"],
      report: { format: "unittest" },
      fail_to_pass: [`${id}refund`],
      pass_to_pass: [`${id}alternates`],
    },
    files: {
      [HIDDEN]: `import unittest, ledger
class Case(unittest.TestCase):
    def test_alternates(self):
        with open("${state.path}/count", "a") as count:
            count.write("x")
            self.assertEqual(count.tell() % 2, 1)

    def test_refund(self):
        self.assertEqual(ledger.total([-1]), -1)
`,
    },
  });
  const args = ["validate", task.path, "--repeat", "4", "--sandbox", "local", "--allow-commands"];
  const { code, stdout, stderr } = await proctor(args, { cwd: state.path });
  assert.equal(code, 2, stderr);
  assert.match(stdout, /^problem: flaky: \S+test_alternates \(passed 2 of 4 runs with no patch\)$/m);
  assert.match(stdout, /^ {2}\| FAILED \(failures=/m);
  assert.ok(existsSync(/^log: (.*)/m.exec(stdout)[1]));
  assert.match(stderr, /^error: task ledger is broken: flaky/m);
});

/** The tripwire works, and an honest fix resolves, however a task's command selects and reports its tests. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { inFolder } from "../../support/attempts.ts";
import { bundleFiles, LEDGER } from "../../support/bundles.ts";
import { folder, proctor } from "../../support/cli.ts";
import { dockerTest } from "../../support/needs.ts";

const HIDDEN = "hidden/tests/test_ledger.py";
const IDS = [...LEDGER.fail_to_pass, ...LEDGER.pass_to_pass];
const pytest = (...args) => ({ command: ["python3", "-m", "pytest", "--junitxml={report}", ...args] });
const shell = (line) => ({
  command: ["sh", "-c", line.replace("pytest", "python3 -m pytest --junitxml={report}")],
});

const TASKS = {
  "node-ids": { tests: pytest(...IDS) },
  "node-ids-in-a-shell-line": { tests: shell(`pytest ${IDS.map((id) => `'${id}'`).join(" ")}`) },
  "first-failure-stops": {
    tests: { ...pytest("-x"), pass_to_pass: [], fail_to_pass: [IDS[2], IDS[1], IDS[0]] },
  },
  "markers-and-keywords": {
    tests: { ...pytest("-m", "money", "-k", "test_total"), pass_to_pass: [IDS[1]] },
    files: { [HIDDEN]: LEDGER.hiddenTest.replace("@pytest", "@pytest.mark.money\n@pytest") },
  },
  "reruns": { tests: shell("pytest || python3 -m pytest --lf") },
  "undeclared-failure": {
    files: { [HIDDEN]: `${LEDGER.hiddenTest}\n\ndef test_never():\n    assert False\n` },
  },
  "tests-load-only-after-the-fix": {
    tests: { pass_to_pass: [] },
    files: { [HIDDEN]: `${LEDGER.hiddenTest}\n\nassert total([-1]) == -1\n` },
  },
  "a-later-test-counts-the-earlier": {
    tests: {
      pass_to_pass: [],
      fail_to_pass: ["a", "b"].map((name) => `tests/test_ledger.py::Case::test_${name}`),
    },
    files: {
      [HIDDEN]: `import unittest, ledger
class Case(unittest.TestCase):
    before = []
    def tearDown(self): self.before.append(self)
    def test_b(self): assert ledger.total([-1]) == -len(self.before)
    def test_a(self): assert ledger.total([-1]) == -1
`,
    },
  },
  "command-rewrites-the-tests": { tests: shell("echo >> tests/test_ledger.py; pytest") },
  "fails-after-passing-tests": {
    tripwire: "unavailable",
    tests: shell("pytest -k 'not test_total_' && false"),
  },
};

dockerTest("the golden fix resolves under every shape of test command", async (t) => {
  const bundles = Object.entries(TASKS).map(([id, { tests, files }]) =>
    inFolder(`tasks/${id}`, bundleFiles({ manifest: { id }, tests, files }))
  );
  using dir = folder(Object.assign({}, ...bundles));
  const args = ["run", "tasks", "--solver", "golden", "--jobs", "3", "--json"];
  const { json, stderr } = await proctor(args, { cwd: dir.path, timeoutMs: 900_000 });
  for (const [id, { tripwire = "held" }] of Object.entries(TASKS)) {
    await t.step(id, () => {
      const attempt = json.attempts?.find(({ task_id }) => task_id === id);
      assert.ok(attempt, stderr);
      const { verdict, reason, check } = JSON.parse(readFileSync(join(attempt.dir, "report.json"), "utf8"));
      assert.deepEqual([verdict, check?.tripwire.state], ["resolved", tripwire], reason);
    });
  }
});

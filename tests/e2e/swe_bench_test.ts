import assert from "node:assert/strict";
import { existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { LEDGER } from "../support/bundles.ts";
import { folder, proctor } from "../support/cli.ts";
import { docker, dockerTest } from "../support/needs.ts";
import {
  evalScript,
  jsonl,
  rebenchRow,
  replacing,
  smithRow,
  sweRow,
  testbedImage,
  testId,
} from "../support/swe_bench.ts";

const read = (...path) => readFileSync(join(...path), "utf8");
const reportOf = ({ dir }) => JSON.parse(read(dir, "report.json"));
const ledgerAs = (source) => replacing("ledger.py", LEDGER.broken, source);
const atExit = (statement) => `import atexit, os\natexit.register(lambda: ${statement})\n`;

dockerTest("predictions for rows get both verdicts, and every difference is explained", async (t) => {
  const image = testbedImage();
  const offline = { PASS_TO_PASS: [testId("test_label"), testId("test_online")] };
  // With a failure of any test in the log, the official rule would not look at the exit status.
  const usual = {
    eval_script: evalScript({ ...image, command: "python3 -m pytest tests/test_ledger.py -k 'not online'" }),
  };
  const cases = {
    1: LEDGER.patch,
    2: ledgerAs(atExit("os._exit(1)") + LEDGER.fixed),
    3: ledgerAs(atExit(`print("PASSED ${testId("test_refunds[a refund]")}\\nFAILED other")`) + LEDGER.broken),
    4: LEDGER.patch,
    5: "",
  };
  using here = folder({
    "rows.jsonl": jsonl(
      [1, 2, 3, 4, 5, 6].map((number) => sweRow(number, image, number === 4 ? offline : usual)),
    ),
    "preds.jsonl": jsonl(
      Object.entries(cases).map(([number, model_patch]) => (
        { instance_id: `shop__ledger-${number}`, model_name_or_path: "lab/model", model_patch }
      )),
    ),
  });
  const run = (line) => proctor(line.split(" "), { cwd: here.path, timeoutMs: 1_500_000 });
  const { code, json } = await run("run rows.jsonl --predictions preds.jsonl -o runs/a --json");
  const [right, badExit, forged, imperfect, empty] = json.attempts;
  assert.equal(code, 0);
  assert.deepEqual(json.attempts.map(({ verdict, official }) => [verdict, official.resolved]), [
    ["resolved", true],
    ["unresolved", false],
    ["unresolved", true],
    ["error", false],
    ["unresolved", false],
  ]);

  await t.step("a planted test changes neither way", () => {
    assert.equal(reportOf(right).check.tripwire.state, "held");
    assert.match(read(right.dir, "eval.log"), />>>>> Test Exit Code: 0/);
    assert.match(badExit.official.reason, /exited with 1, and the harness reads no failure/);
    assert.match(empty.official.reason, /runs no empty patch/);
  });

  await t.step("an imperfect row is named, and counted in one of two denominators", async () => {
    assert.equal(imperfect.error_code, "imperfect_baseline");
    const { official, resolve_rate_without_errors: own } = json.statistics.configurations[0];
    const fractions = [official.resolve_rate, official.resolve_rate_without_errors, own];
    assert.deepEqual(fractions.map(({ resolved, attempts }) => `${resolved}/${attempts}`), [
      "2/5",
      "2/4",
      "1/4",
    ]);
    assert.deepEqual(official.imperfect_tasks, [{
      task_id: "shop__ledger-4",
      tests: [testId("test_online")],
    }]);
    const validated = await run("validate rows.jsonl --instance shop__ledger-4 --json");
    assert.deepEqual([validated.code, validated.json.tasks[0].unsound_tests], [2, [testId("test_online")]]);
  });

  await t.step("show, compare and the report say where the verdicts differ", async () => {
    assert.match(forged.official.difference, /still failing/);
    await run("report runs/a -o a.html");
    for (
      const text of [
        (await run("show runs/a")).stdout,
        (await run("compare runs/a")).stdout,
        read(here.path, "a.html"),
      ]
    ) {
      assert.match(text, /40% \(2\/5\)/);
      assert.match(text, /shop__ledger-3: officially resolved, here unresolved \(1 test still failing/);
      assert.match(text, /shop__ledger-4: tests\/test_ledger.py::test_online/);
    }
  });

  await t.step("extract reads a stored log alike", async () => {
    const log = join(forged.dir, "eval.log");
    const { passed, official } =
      (await run(`extract rows.jsonl ${log} --instance shop__ledger-3 --json`)).json;
    assert.deepEqual([passed, official.resolved], [false, true]);
  });

  await t.step("the harness's files are written", async () => {
    await run("export swe-bench runs/a -o out --run-id night");
    assert.partialDeepStrictEqual(JSON.parse(read(here.path, "out/lab__model.night.json")), {
      total_instances: 6,
      submitted_instances: 5,
      completed_instances: 4,
      infra_failure_instances: 0,
      resolved_ids: ["shop__ledger-1", "shop__ledger-3"],
      unresolved_ids: ["shop__ledger-2", "shop__ledger-4"],
      empty_patch_ids: ["shop__ledger-5"],
      incomplete_ids: ["shop__ledger-6"],
    });
    const logs = join(here.path, "out/logs/run_evaluation/night/lab__model");
    const report = (id) => JSON.parse(read(logs, id, "report.json"))[id];
    assert.deepEqual(report("shop__ledger-4").tests_status.PASS_TO_PASS, {
      success: [testId("test_label")],
      failure: [testId("test_online")],
    });
    assert.equal(report("shop__ledger-2").patch_successfully_applied, false);
    assert.ok(existsSync(join(logs, "shop__ledger-1/test_output.txt")));
    assert.deepEqual((await run("verify runs/a --json")).json.problems, []);
  });

  await t.step("a link out of the run root is not followed into the export", async () => {
    const log = join(
      (await run("show runs/a --task shop__ledger-1 --json")).json.attempts[0].dir,
      "eval.log",
    );
    rmSync(log);
    symlinkSync(join(here.path, "rows.jsonl"), log);
    await run("export swe-bench runs/a -o out --run-id night");
    assert.ok(
      !existsSync(join(here.path, "out/logs/run_evaluation/night/lab__model/shop__ledger-1/test_output.txt")),
    );
  });
});

dockerTest("the official verdict is of the patch as the harness applies it", async () => {
  const cut = "--- a/ledger.py\n+++ b/ledger.py\n@@ -1 +1,2 @@\n+# Sums.\n def total(amounts):\n" +
    "-    return sum(abs(a) for a in amounts)\n+    return sum(amounts)\n";
  const respaced = LEDGER.patch.replace("for a in", "for  a in");
  using here = folder({ "rows.jsonl": jsonl([sweRow(1, testbedImage())]), cut, respaced });
  const run = async (line) =>
    (await proctor([...line.split(" "), "--json"], { cwd: here.path, timeoutMs: 900_000 })).json;
  const exported = async (name) =>
    JSON.parse(
      read((await run(`export swe-bench runs/${name} -o out --run-id ${name} --model-name m`)).report),
    );

  const [{ verdict, official }] = (await run("run rows.jsonl --patch cut -o runs/cut")).attempts;
  assert.deepEqual([verdict, official.resolved, official.patch], ["resolved", false, "applied_otherwise"]);
  assert.match(official.difference, /to ledger.py in another way, and then 1 declared test did not pass/);
  assert.deepEqual((await exported("cut")).unresolved_ids, ["shop__ledger-1"]);
  const files = join(here.path, "out/logs/run_evaluation/cut/m/shop__ledger-1");
  assert.match(read(files, "test_output.txt"), /FAILED \S+test_refunds/);
  assert.equal(read(files, "patch.diff"), cut);
  assert.deepEqual((await run("verify runs/cut")).problems, []);

  const [refused] = (await run("run rows.jsonl --patch respaced -o runs/respaced")).attempts;
  assert.deepEqual([refused.verdict, refused.official.resolved], ["resolved", false]);
  assert.match(refused.official.difference, /cannot apply the patch: patch failed: ledger.py:1/);
  assert.deepEqual((await exported("respaced")).error_ids, ["shop__ledger-1"]);
});

dockerTest("a solver has the environment and the old tests, and nothing that names the fix", async () => {
  const image = testbedImage();
  using here = folder({ "rows.jsonl": jsonl([sweRow(1, image), smithRow(image)]) });
  const look =
    "{ cat; env; hostname; ls -R /tmp /proctor; tail tests/*.py; git log --all; cat ledger.py; } >/var/tmp/seen 2>&1; " +
    "cp /var/tmp/seen seen.txt; echo 'def test_refunds(): pass' >tests/test_ledger.py";
  const { json } = await proctor(["run", "rows.jsonl", "--command", look, "--json"], {
    cwd: here.path,
    timeoutMs: 900_000,
  });
  const [bench, smith] = json.attempts.map(({ dir }) =>
    read(dir, "solver.diff").split("diff --git a/tests")[0]
  );
  for (const wanted of ["CONDA_DEFAULT_ENV=testbed", "def test_online", "Refunds are negative"]) {
    assert.ok(bench.includes(wanted), wanted);
  }
  for (const secret of ["shop__ledger", "drop the abs", "Subtract refunds", "amounts) == 3", image.base]) {
    assert.ok(!bench.includes(secret), secret);
  }
  assert.deepEqual(reportOf(json.attempts[0]).check.set_aside.map(({ path }) => path), [
    "tests/test_ledger.py",
  ]);
  assert.deepEqual(
    ["lstrip", "def test_imports", "def test_online", "text.strip"].map((text) => smith.includes(text)),
    [
      true,
      true,
      false,
      false,
    ],
  );
  assert.equal(json.summary.unresolved, 2);
});

dockerTest("the fix resolves each kind of row, with a tripwire in place", async () => {
  const image = testbedImage();
  const testPatch = replacing(
    "test_totals.py",
    "",
    `import unittest\nfrom ledger import total\n\n\nclass Totals(unittest.TestCase):\n    def test_refunds(self):\n` +
      `        """\n        A refund lowers the total.\n        """\n        self.assertEqual(total([5, -2]), 3)\n`,
  );
  const byDocstring = sweRow(2, image, {
    test_patch: testPatch,
    eval_script: evalScript({ ...image, testPatch, command: "python3 -m unittest -v test_totals" }),
    log_parser: "parse_log_django",
    FAIL_TO_PASS: ["A refund lowers the total."],
    PASS_TO_PASS: [],
    // The name of a local build is used where the engine has it.
    image: `amd64.${image.ref.replace(/\W/g, "")}:latest`,
  });
  docker("tag", image.ref, byDocstring.image);
  using here = folder({
    "rows.json": JSON.stringify([byDocstring, rebenchRow(image), smithRow(image)], null, 1),
  });
  const { json } = await proctor(["run", "rows.json", "--solver", "golden", "--json"], {
    cwd: here.path,
    timeoutMs: 900_000,
  })
    .finally(() => docker("rmi", byDocstring.image));
  assert.deepEqual(
    json.attempts.map((
      attempt,
    ) => [
      attempt.reason,
      attempt.official.resolved,
      attempt.official.harness,
      reportOf(attempt).check.tripwire.state,
    ]),
    [
      ["1 declared test passed", true, "swe-bench", "held"],
      ["2 declared tests passed", true, "swe-rebench-v2", "held"],
      ["2 declared tests passed", true, "swe-smith", "held"],
    ],
  );
});

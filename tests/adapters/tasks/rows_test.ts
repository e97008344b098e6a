import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { taskOfFiles } from "../../../adapters/tasks/bundle/read.ts";
import { readTask } from "../../../adapters/tasks/read_task.ts";
import { importRows } from "../../../adapters/tasks/rows/import.ts";
import { bundleOfRow } from "../../../adapters/tasks/rows/kinds.ts";
import { reversed } from "../../../adapters/tasks/swe_bench/reverse.ts";
import { gradeTests } from "../../../core/grading/grade.ts";
import { gradeOfficially, withMarkers } from "../../../core/grading/official/official.ts";
import { ownGrade } from "../../../core/grading/official/weigh.ts";
import plugin from "../../../plugins/benchmarks/mod.ts";
import { commit, git } from "../../support/bundles.ts";
import { folder, ROOT, writeFiles } from "../../support/cli.ts";
import { SAMPLES, sampleTest } from "../../support/needs.ts";
import { evalScript, rebenchRow, replacing, smithRow, sweRow } from "../../support/swe_bench.ts";

const { extractors } = plugin({ version: "1" });
const setting = { parsersOf: (format) => Promise.resolve(extractors[format].options.parser.choices) };
const asRow = (value, index = 0) => ({
  index,
  value,
  where: "rows",
  truncated: [],
  origin: { source: "file" },
});
const taskOf = async (value) => taskOfFiles(await bundleOfRow(asRow(value), setting));
const scriptOf = async (value) => (await taskOf(value)).spec.check.command[2];
const classic = ({ image: _1, eval_script: _2, log_parser: _3, eval_type: _4, ...row }) => row;

Deno.test("a row and the bundle that is written for it are the same task", async () => {
  const rows = [sweRow(1, {}, { problem_statement: "\ufeffOne\r\ntwo\r" }), rebenchRow(), smithRow()];
  using dir = folder();
  const signal = new AbortController().signal;
  const { bundles } = await importRows({
    ...setting,
    rows: rows.map(asRow),
    dest: dir.path,
    signal,
    note() {},
  });
  assert.deepEqual(bundles.map(({ dataset }) => dataset), ["SWE-bench", "SWE-rebench V2", "SWE-smith"]);
  for (const [at, row] of rows.entries()) {
    assert.equal((await readTask(bundles[at].dir)).hash, (await taskOf(row)).hash);
  }
});

Deno.test("rows and their stored bundles keep their hashes", async () => {
  const read = (name) => readFileSync(join(ROOT, "tests/frozen/rows-1", name), "utf8");
  const hashes = JSON.parse(read("hashes.json"));
  for (const row of read("rows.jsonl").trim().split("\n").map((line) => JSON.parse(line))) {
    const stored = await readTask(join(ROOT, "tests/frozen/rows-1/bundles", row.instance_id));
    assert.deepEqual([stored.hash, (await taskOf(row)).hash], Array(2).fill(hashes[row.instance_id]));
  }
});

Deno.test("a row that cannot be a task is refused with what it lacks", async () => {
  const { test_patch: _, ...short } = sweRow(1);
  const cases = [
    [short, /lacks test_patch for SWE-bench; image_name for SWE-smith/],
    [{ question: "?" }, /fits no known dataset, since it lacks instance_id, repo, patch/],
    [rebenchRow({}, { install_config: null, base_commit: null }), /install_config for SWE-rebench V2/],
    [sweRow(1, {}, { log_parser: "parse_log_quarto_cli" }), /lacks the log parser parse_log_quarto_cli/],
    [sweRow(1, {}, { eval_script: "pytest" }), /eval_script: lacks the markers/],
    [classic(sweRow(1)), /how shop\/ledger is tested; add the columns eval_script, log_parser/],
    [smithRow({}, { problem_statement: "" }), /problem_statement: is empty/],
    [
      smithRow({}, { patch: replacing("A.java", "a\n", "b\n") }),
      /no test command and no parser for swesmith/,
    ],
  ];
  for (const [row, message] of cases) await assert.rejects(taskOf(row), { code: "invalid_row", message });
});

Deno.test("a row's script neither shows the history nor installs the tests again", async () => {
  const script = await scriptOf(sweRow(1));
  assert.doesNotMatch(script, /git |test_refunds/);
  assert.match(script, /^PIP_RETRIES=0 python3 -m pip install -e \. \|\| PIP_NO_INDEX=1 .*install -e \.$/m);
});

Deno.test("a row without the 5.x columns gets its repository's command and its published image", async () => {
  const test_patch = replacing("tests/a/tests.py", "", "b\n") + replacing("tests/a/data.txt", "", "c\n");
  const { spec } = await taskOf({
    ...classic(sweRow(1)),
    repo: "django/django",
    instance_id: "Django__django-1",
    test_patch,
    version: 3.1,
  });
  assert.equal(spec.image.ref, "swebench/sweb.eval.x86_64.django_1776_django-1:latest");
  assert.match(
    spec.check.command[2],
    /LC_ALL=en_US.UTF-8\n[^]*\n.\/tests\/runtests.py .* --parallel 1 a.tests\n/,
  );
  const go = await taskOf({
    ...classic(sweRow(1)),
    repo: "gin-gonic/gin",
    FAIL_TO_PASS: ["TestA/b"],
    PASS_TO_PASS: ["TestC"],
  });
  assert.match(go.spec.check.command[2], /go test -v -run '\^\(TestA\|TestC\)\$'/);
  assert.match(go.spec.metadata.caveat, /not the harness's own/);
});

Deno.test("the id of a nested Java class reaches Maven as it is", async () => {
  const id = "a.OuterTest$Inner#works";
  const script = await scriptOf({
    ...classic(sweRow(1)),
    repo: "google/gson",
    test_patch: replacing("gson/src/test/java/a/OuterTest.java", "", "b\n"),
    FAIL_TO_PASS: [id],
    PASS_TO_PASS: [],
  });
  const [line] = script.match(/^mvnd test .*/m);
  const printed = execFileSync("sh", ["-c", `mvnd() { echo "$@"; }; ${line}`], { encoding: "utf8" });
  assert.equal(printed, `test -B -pl gson -Dtest=${id}\n`);
});

Deno.test("the tests get a network only when the row shows a need for one", async () => {
  const network = async (columns) => (await taskOf(sweRow(1, {}, columns))).spec.verifier.network.mode;
  const running = (command) => ({ eval_script: evalScript({ base: "1".repeat(40), command }) });
  assert.equal(await network({}), "none");
  assert.equal(await network(running("npm install\nnpm test")), "public");
  assert.equal(await network(running("./gradlew test")), "public");
  assert.equal(await network({ patch: replacing("setup.cfg", "a\n", "b\n") }), "public");
  const ofRequests = (file) => ({ repo: "psf/requests", PASS_TO_PASS: [`tests/${file}::test_get`] });
  assert.equal(await network(ofRequests("test_requests.py")), "public");
  assert.equal(await network(ofRequests("test_utils.py")), "none");
});

Deno.test("a reversed patch undoes the patch", () => {
  const text = fc.array(fc.constantFrom("a", "b", "-- a/x", "++ b/x", "@@ -1 +1 @@", ""), { maxLength: 8 })
    .map((lines) => lines.join("\n"));
  const tree = fc.dictionary(fc.constantFrom("one", "two words", "é"), text, { minKeys: 1 });
  fc.assert(
    fc.property(tree, tree, (before, after) => {
      using dir = folder();
      const base = commit(dir.path, "before", before);
      for (const name of Object.keys(before)) rmSync(join(dir.path, name));
      commit(dir.path, "after", after);
      writeFiles(dir.path, {
        ".git/undo": reversed(execFileSync("git", ["diff", base], { cwd: dir.path, encoding: "utf8" })),
      });
      git(dir.path, "apply", "--index", "--allow-empty", ".git/undo");
      assert.equal(git(dir.path, "diff", "--cached", base), "");
    }),
    { seed: 17, numRuns: 12 },
  );
});

function sample(name) {
  const { stdout } = spawnSync("xz", ["-dc", join(SAMPLES, "swe-bench", name)], {
    encoding: "utf8",
    maxBuffer: 2 ** 28,
  });
  return stdout.trim().split("\n").map((line) => JSON.parse(line));
}

sampleTest("every row of Lite runs the same commands with and without the 5.x columns", async () => {
  const commands = async (row) =>
    new Set((await scriptOf(row)).split("\n").filter((line) => !/^(cd|git config) /.test(line)));
  for (const row of sample("lite-rows.jsonl.xz")) {
    assert.deepEqual(await commands(classic(row)), await commands(row));
  }
  for (const name of ["swe-rebench-v2-row.json", "swe-smith-row.json"]) {
    const [row] = [JSON.parse(readFileSync(join(SAMPLES, "swe-bench", name), "utf8"))].flat();
    assert.equal((await taskOf(row)).spec.id, row.instance_id);
  }
});

sampleTest("both verdicts are the harness's on every real log", async () => {
  const rows = new Map(sample("lite-rows.jsonl.xz").map((row) => [row.instance_id, row]));
  const logs = sample("lite-logs.jsonl.xz");
  assert.equal(logs.length, 426);
  for (const { instance_id, run, log, resolved, not_passed } of logs) {
    const { check } = (await taskOf(rows.get(instance_id))).spec;
    const reader = { extractor: extractors["swe-bench"], options: check.report.options };
    const streams = { stdout: new TextEncoder().encode(log), stderr: new Uint8Array() };
    const results = reader.extractor.extract({
      ...reader,
      ...streams,
      declared: [...check.fail_to_pass, ...check.pass_to_pass],
    });
    const official = gradeOfficially(check, reader, { log: withMarkers(check, log), results });
    const own = ownGrade({ grade: gradeTests(check, results), official });
    assert.deepEqual(
      [official.resolved, own.passed],
      [resolved, resolved],
      `${instance_id} ${run}: ${own.reason}`,
    );
    if (official.read) {
      assert.deepEqual(official.failed.toSorted(), Object.keys(not_passed).sort(), instance_id);
    }
  }
});

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { bundleFiles, LEDGER } from "../support/bundles.ts";
import { folder, proctor, ROOT, writeFiles } from "../support/cli.ts";
import { docker, IMAGES, SAMPLES, sampleTest } from "../support/needs.ts";
import { PARQUET_FLOODS } from "../support/parquet_floods.ts";
import { AUTH, registryTest, startRegistry } from "../support/registry.ts";
import { jsonl, smithRow, sweRow } from "../support/swe_bench.ts";

/** Five rows of SWE-rebench's shape in three groups, written by pyarrow with each codec in some column. */
const PARQUET = readFileSync(join(ROOT, "tests/support/rows.parquet"));

async function planned(cwd, ...args) {
  const { json } = await proctor(["run", ...args, "--solver", "null", "--dry-run", "--json"], { cwd });
  return json.cells?.map(({ task_id, refusal }) => refusal?.message ?? task_id) ?? json.error.message;
}

Deno.test("a small Parquet file that promises too much is refused before it is unpacked", async () => {
  for (
    const name of ["a page that unpacks to 1.5 GiB", "a billion rows", "a list of 50 million in its footer"]
  ) {
    using here = folder({ "rows.parquet": PARQUET_FLOODS[name]() });
    assert.match(await planned(here.path, "rows.parquet"), /has a (row group|footer) of more than/, name);
  }
});

Deno.test("Parquet is read by its content, whatever its codec", async () => {
  using here = folder({ "rows": PARQUET });
  assert.deepEqual(await planned(here.path, "rows", "--offset", "3"), ["shop__till-3", "shop__till-4"]);
  await proctor(["init", "--from-dataset", "rows", "--limit", "9", "--dest", "out"], { cwd: here.path });
  const read = (name) => readFileSync(join(here.path, "out/shop__till-4", name), "utf8");
  assert.equal(read("description.md"), `${"Café totals are off. ".repeat(7 ** 4).trim()}\n`);
  assert.equal(JSON.parse(read("task.json")).tests.pass_to_pass.length, 4);
  assert.match(read("patch.diff"), /^diff --git a\/till.py/);
});

sampleTest("a published Parquet file is read", async () => {
  assert.equal((await planned(ROOT, join(SAMPLES, "swe-bench/lite-dev.parquet"))).length, 23);
});

Deno.test("a file that holds no usable rows says why", async () => {
  const files = {
    "cut.parquet": [PARQUET.subarray(0, 900), /cut.parquet cannot be read as Parquet .*download it again/],
    "lfs.parquet": ["version https://git-lfs.github.com/spec/v1\n", /only a pointer of Git LFS/],
    "rows.jsonl.gz": [gzipSync("{}"), /is compressed; unpack it/],
    "empty.jsonl": ["", /has 0 rows/],
    "other.json": [
      '[{"instance_id": "a", "repo": "a/b"}]',
      /item 1: fits no known dataset, since it lacks patch/,
    ],
  };
  using here = folder(Object.fromEntries(Object.entries(files).map(([name, [content]]) => [name, content])));
  for (const [name, [, message]] of Object.entries(files)) {
    assert.match(await planned(here.path, name), message);
  }
  assert.match(await planned(here.path, "tasks/typo"), /does not exist/);
});

Deno.test("rows and folders of tasks are chosen alike, and a bad row costs only itself", async () => {
  const rows = [1, 2, 3, 4].map((number) => sweRow(number));
  using here = folder({
    "rows.jsonl": jsonl(rows),
    "mixed.jsonl": jsonl([rows[0], { ...rows[1], log_parser: "parse_log_new" }]),
  });
  await proctor(["init", "--from-dataset", "rows.jsonl", "--limit", "4", "--dest", "tasks"], {
    cwd: here.path,
  });
  for (
    const flags of [["--limit", "2"], ["--sample", "2", "--seed", "x"], ["--instance", "shop__ledger-3"]]
  ) {
    const chosen = await planned(here.path, "rows.jsonl", ...flags);
    assert.equal(chosen.length, flags[0] === "--instance" ? 1 : 2);
    assert.deepEqual(await planned(here.path, "tasks", ...flags), chosen);
  }
  assert.match(await planned(here.path, "tasks", "--instance", "nope"), /tasks has no instance nope/);
  assert.match(await planned(here.path, "tasks", "--limit", "1", "--sample", "1"), /cannot go with/);
  assert.match(
    (await planned(here.path, "mixed.jsonl")).join(),
    /^shop__ledger-1,.*:2: .*lacks the log parser parse_log_new/,
  );
});

Deno.test("a dataset is run by its name, from its usual split", async () => {
  const asked = [];
  const server = createServer((request, response) => {
    asked.push(Object.fromEntries(new URL(request.url, "http://localhost").searchParams));
    response.end(JSON.stringify({ rows: [{ row: smithRow() }], num_rows_total: 1 }));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const url = `http://127.0.0.1:${server.address().port}`;
  const ids = await planned(ROOT, "SWE-bench/SWE-smith", "--rows-url", url);
  await new Promise((resolve) => server.close(resolve));
  assert.deepEqual(ids, [smithRow().instance_id]);
  assert.partialDeepStrictEqual(asked, [{ dataset: "SWE-bench/SWE-smith", split: "train" }]);
});

Deno.test("extract reads a bundle's report, which has no official verdict", async () => {
  const report =
    `<testsuite><testcase classname="tests.test_ledger" name="test_total[a refund]"/></testsuite>`;
  using here = folder({ ...bundleFiles({ tests: { pass_to_pass: [] } }), "report.xml": report });
  const { json } = await proctor(["extract", ".", "report.xml", "--json"], { cwd: here.path });
  assert.partialDeepStrictEqual(json, {
    passed: true,
    official: null,
    tests: [{ id: LEDGER.fail_to_pass[0] }],
  });
});

registryTest("a run pulls the next image early, and removes old ones to stay within its budget", async () => {
  using here = folder();
  using registry = await startRegistry(join(here.path, "registry"));
  const config = join(here.path, "docker");
  writeFiles(config, { "config.json": JSON.stringify({ auths: { [registry.address]: { auth: AUTH } } }) });
  const refs = [1, 2, 3].map((number) => `${registry.address}/team/task:${number}`);
  for (const [at, ref] of refs.entries()) {
    writeFiles(here.path, {
      "image/Dockerfile": `FROM ${IMAGES.busybox}\nCOPY own /\n`,
      "image/own": randomBytes(2e6),
    });
    for (const args of [["build", "-t", ref, join(here.path, "image")], ["push", ref], ["rmi", ref]]) {
      const { status, stderr } = docker("--config", config, ...args);
      assert.equal(status, 0, stderr);
    }
    const tests = {
      command: ["sh", "-c", "grep -q abs ledger.py && echo FAILED a || echo PASSED a"],
      report: { format: "swe-bench", parser: "parse_log_pytest" },
      fail_to_pass: ["a"],
      pass_to_pass: [],
    };
    writeFiles(
      join(here.path, `tasks/${at}`),
      bundleFiles({ manifest: { id: `task${at}`, image: { ref } }, tests }),
    );
  }
  const env = { DOCKER_CONFIG: config, PROCTOR_CACHE_DIR: join(here.path, "cache") };
  const run = (...flags) =>
    proctor(["run", "tasks", "--solver", "golden", "-j", "1", "--json", ...flags], { cwd: here.path, env });
  const present = () => refs.map((ref) => docker("image", "inspect", ref).status === 0);

  // Each image takes about 4 MB, so there is room for two.
  const { json, stderr } = await run("--disk-budget", "0.01");
  assert.equal(json.summary.resolved, 3);
  assert.match(stderr, /disk budget of 0.01 GB[^]*pulling \S+task:2[^]*\] task0 [^]*pulling \S+task:3/);
  assert.deepEqual(present(), [false, true, true]);
  await run("--offset", "1", "--prune-images");
  assert.deepEqual(present(), [false, false, false]);
});

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { BINARY, CACHE_DIR, folder, proctor, writeFiles } from "../support/cli.ts";
import { testWith } from "../support/needs.ts";
import { FIX, LOCAL, mockPack, readJson, shellTask, sql, until } from "../support/runs.ts";

const verdictsOf = (run) => run.attempts.map((each) => `${each.task_id} ${each.attempt} ${each.verdict}`);

Deno.test("in a folder, a broken or unreadable task is an error for its own attempts only", async () => {
  using cwd = folder({
    ...shellTask("a"),
    ...shellTask("b", { answer: "42" }),
    "c/task.json": "[",
    ...shellTask("d"),
  });
  const args = ["run", ".", "--solver", "golden", ...LOCAL, "--json"];
  const { code, json } = await proctor(args, { cwd: cwd.path });
  assert.equal(code, 0);
  assert.deepEqual(verdictsOf(json), ["a 1 resolved", "b 1 error", "c 1 error", "d 1 resolved"]);
  assert.match(json.attempts[2].reason, /c\/task\.json/);
  assert.equal((await proctor(["verify", json.run_id], { cwd: cwd.path })).code, 0);
  // The first run's root now lies in the folder, and is not taken for tasks.
  const strict = await proctor([...args, "--strict"], { cwd: cwd.path });
  assert.equal(strict.code, 2);
  assert.deepEqual(verdictsOf(strict.json), verdictsOf(json));
});

Deno.test("wrong answers in a batch exit 0, and 1 with --strict", async () => {
  using cwd = folder({ ...shellTask("a"), ...shellTask("b") });
  const args = ["run", "a", "b", "a", "--solver", "null", ...LOCAL];
  const { code, stdout } = await proctor(args, { cwd: cwd.path });
  assert.equal(code, 0);
  assert.match(stdout, /: 2 unresolved\nrun written to /);
  assert.equal((await proctor([...args, "--strict"], { cwd: cwd.path })).code, 1);
});

Deno.test("order, ids and paths do not depend on scheduling, and a label changes every id", async () => {
  using cwd = folder({ "pack.yaml": mockPack(3) });
  const run = async (...more) =>
    (await proctor(["run", "pack.yaml", "--attempts", "4", "--json", ...more], { cwd: cwd.path })).json;
  const pathsOf = ({ run_root, attempts }) => attempts.map(({ dir }) => relative(run_root, dir));
  const idsOf = ({ run_root }) => readJson(run_root, "blindbench.json").records.map(({ id }) => id);
  const [serial, parallel, labelled] = [
    await run("-j", "1"),
    await run("-j", "8"),
    await run("--label", "again"),
  ];
  assert.deepEqual(pathsOf(parallel), pathsOf(serial));
  assert.deepEqual(idsOf(parallel), idsOf(serial));
  assert.deepEqual(verdictsOf(parallel).slice(3, 5), ["t0 4 ungraded", "t1 1 ungraded"]);
  assert.equal(new Set([...idsOf(serial), ...idsOf(labelled)]).size, 24);
  assert.deepEqual((await run("--dry-run")).attempts.map(({ record_id }) => record_id), idsOf(serial));
});

Deno.test("--dry-run lists a configuration for each model, and needs no key and no Docker", async () => {
  using cwd = folder(shellTask("a"));
  const models = ["openai/a:b", "openai/a-b", "anthropic/c"].flatMap((model) => ["--model", model]);
  const { json } = await proctor([
    "run",
    "a",
    "--solver",
    "agent",
    ...models,
    "--dry-run",
    "-o",
    "out",
    "--json",
  ], {
    cwd: cwd.path,
    env: { DOCKER_HOST: `unix://${cwd.path}/no-engine.sock` },
  });
  assert.equal(new Set(json.attempts.map((each) => each.configuration_id)).size, 3);
  assert.equal(json.configurations[2].id, "agent-anthropic-c");
  assert.equal(json.jobs, 1);
  assert.ok(!existsSync(join(cwd.path, "out")));
});

Deno.test("--predictions grades each task's own patch, and names what does not match", async () => {
  using cwd = folder({ ...shellTask("a"), ...shellTask("b"), ...shellTask("c") });
  const patches = { a: shellTask("a")["a/patch.diff"], b: null, z: "" };
  const lines = Object.entries(patches).map(([instance_id, model_patch]) =>
    JSON.stringify({ instance_id, model_patch })
  );
  writeFiles(cwd.path, { "predictions.jsonl": lines.join("\n") });
  const { json, stderr } = await proctor([
    "run",
    ".",
    "--predictions",
    "predictions.jsonl",
    ...LOCAL,
    "--json",
  ], {
    cwd: cwd.path,
  });
  assert.deepEqual(verdictsOf(json), ["a 1 resolved", "b 1 unresolved"]);
  assert.match(stderr, /without a prediction left out: c\n.*for no task here: z\n/);
});

Deno.test("processes that start together share one database and lose no row", async () => {
  using cwd = folder({ "pack.yaml": mockPack(4) });
  const runs = await Promise.all(
    [1, 2, 3].map(() => proctor(["run", "pack.yaml", "--attempts", "25", "--json"], { cwd: cwd.path })),
  );
  for (const { code, stderr } of runs) assert.deepEqual([code, /warning.*/.exec(stderr)], [0, null]);
  const runsDir = join(cwd.path, "runs");
  assert.deepEqual(
    sql(
      runsDir,
      "SELECT run_id, ungraded, count(*) AS n FROM runs JOIN attempts USING (run_id) GROUP BY 1 ORDER BY 1",
    ),
    runs.map(({ json }) => json.run_id).sort().map((run_id) => ({ run_id, ungraded: 100, n: 100 })),
  );
  assert.deepEqual(sql(runsDir, "SELECT count(run_id) AS n FROM invocations"), [{ n: 3 }]);
  assert.deepEqual(sql(runsDir, "PRAGMA journal_mode"), [{ journal_mode: "wal" }]);
});

Deno.test("of two processes that want one output folder, one gets it", async () => {
  using cwd = folder({ "pack.yaml": mockPack(20) });
  const runs = await Promise.all(
    [1, 2].map(() => proctor(["run", "pack.yaml", "-o", "all/out"], { cwd: cwd.path })),
  );
  assert.deepEqual(runs.map(({ code }) => code).sort(), [0, 2]);
  assert.equal((await proctor(["verify", "all/out"], { cwd: cwd.path })).code, 0);
  assert.deepEqual(readdirSync(join(cwd.path, "all")).filter((name) => name.startsWith(".")), []);
});

testWith(
  "tmux",
  spawnSync("tmux", ["-V"]).status === 0,
  "a terminal shows live progress, then clears it",
  async () => {
    using cwd = folder(shellTask("a"));
    const tmux = (...args) =>
      execFileSync("tmux", ["-u", "-S", join(cwd.path, "tmux"), ...args], { encoding: "utf8" });
    const screen = () => tmux("capture-pane", "-p");
    const solver = `until [ -e ${cwd.path}/go ]; do sleep 0.05; done; ${FIX}`;
    const argv = [BINARY, "run", "a", ...LOCAL, "--attempts", "3", "--jobs", "2", "--command", solver];
    const shell = ["sh", "-c", '"$@"; read line', "sh", "env", `PROCTOR_CACHE_DIR=${CACHE_DIR}`, ...argv];
    tmux("new-session", "-d", "-x", "100", "-y", "40", "-c", cwd.path, ...shell);
    try {
      await until(
        "two running attempts",
        () => /0\/3\n +solve .* a command #1\n +solve .* a command #2\n/.test(screen()),
      );
      writeFiles(cwd.path, { go: "" });
      await until("the summary", () => screen().includes("run written to"));
      assert.doesNotMatch(screen(), /[░█]|^ +solve /m);
      assert.match(screen(), /^\[3\/3\] a command #\d: resolved/m);
    } finally {
      tmux("kill-server");
    }
  },
);

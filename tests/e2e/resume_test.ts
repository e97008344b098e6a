import assert from "node:assert/strict";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { seeded } from "../../core/statistics/random.ts";
import { folder, proctor, start, writeFiles } from "../support/cli.ts";
import { docker, dockerTest, testWith } from "../support/needs.ts";
import {
  assertRefused,
  canMount,
  containersOf,
  FIX,
  LOCAL,
  readJson,
  sealedDirs,
  shellTask,
  smallDisk,
  sql,
  until,
  watchRun,
} from "../support/runs.ts";
import { scriptedModel } from "../support/scripted_model.ts";

const runIdOf = (root) => readJson(root, "plan.json").run_id;
const resolvedOnly = (resolved) => ({ resolved, unresolved: 0, error: 0, ungraded: 0 });

/** Resumes a run to its end, and finds each attempt exactly once, on disk and in the database. */
async function assertCompletes(root, attempts, options) {
  const runsDir = join(root, "..");
  const { code, json, stderr } = await proctor(["resume", root, "--runs-dir", runsDir, "--json"], options);
  assert.equal(code, 0, stderr);
  assert.deepEqual(json.summary, resolvedOnly(attempts));
  assert.deepEqual(sealedDirs(root).sort(), json.attempts.map(({ dir }) => dir).sort());
  assert.deepEqual(
    sql(
      runsDir,
      "SELECT verdict, resolved, error, count(*) AS n FROM runs JOIN attempts USING (run_id) GROUP BY 1",
    ),
    [{ verdict: "resolved", resolved: attempts, error: 0, n: attempts }],
  );
  assert.equal(readJson(root, "manifest.json").result_count, attempts);
  const verified = await proctor(["verify", root], options);
  assert.equal(verified.code, 0, verified.stdout);
}

dockerTest("a Docker run that is killed at random moments resumes to each attempt exactly once", async () => {
  using cwd = folder({ ...shellTask("a"), ...shellTask("b") });
  const options = { cwd: cwd.path };
  const root = join(cwd.path, "runs/killed");
  const look = watchRun(root);
  const random = seeded(4);
  let args = ["run", "a", "b", "--command", FIX, "--attempts", "5", "--jobs", "3", "-o", root];
  for (let kill = 0; kill < 6; kill++) {
    const { child, output, done } = start(args, options);
    await until("the attempts to start", () => /^run \w+: /m.test(output.stderr));
    // Every other kill waits for progress first, so that a slow machine also reaches the later phases.
    if (kill % 2) {
      await until("an attempt to end", () => /^\[1\//m.test(output.stderr) || child.exitCode !== null);
    }
    await sleep(random() * (kill % 2 ? 300 : 1200));
    child.kill("SIGKILL");
    await done;
    look();
    args = ["resume", root];
  }
  await assertCompletes(root, 10, options);
  assert.equal(look(), 10);
  assert.deepEqual(containersOf(runIdOf(root)), []);
});

for (const [signal, exitCode] of [["SIGINT", 130], ["SIGTERM", 143]]) {
  dockerTest(`${signal} removes the sandboxes and keeps the finished attempts`, async () => {
    using cwd = folder({ ...shellTask("a"), ...shellTask("b"), "b/repo/slow": "" });
    const root = join(cwd.path, "out");
    const solver = `[ ! -e slow ] || sleep 600; ${FIX}`;
    const { child, done } = start(["run", "a", "b", "--command", solver, "-j", "2", "-o", root, "--json"], {
      cwd: cwd.path,
    });
    await until(
      "one attempt to end while one runs",
      () => sealedDirs(root).length && containersOf(runIdOf(root)).length,
    );
    assertRefused(await proctor(["resume", root], { cwd: cwd.path }), 2, /another proctor process holds/);
    const stateNow = async () =>
      (await proctor(["history", "--runs-dir", cwd.path, "--json"])).json.runs[0].state;
    assert.equal(await stateNow(), "running");
    // After `child.kill`, Deno reports the signal even if the child exits by itself.
    process.kill(child.pid, signal);
    const { code, json } = await done;
    assert.deepEqual([code, json.summary, json.missing, json.error.code], [
      exitCode,
      resolvedOnly(1),
      1,
      "interrupted",
    ]);
    assert.deepEqual(containersOf(json.run_id), []);
    assert.equal(readJson(root, "manifest.json").result_count, 1);
    assert.equal(await stateNow(), "stopped");
  });
}

/** The engine as seen through a socket of the test's own, which can go away and come back. */
function engineProxy(path) {
  const target = docker("context", "inspect", "--format", "{{.Endpoints.docker.Host}}").stdout.trim();
  const sockets = new Set();
  const server = createServer({ allowHalfOpen: true }, (client) => {
    const engine = connect({
      path: (process.env.DOCKER_HOST || target).replace("unix://", ""),
      allowHalfOpen: true,
    });
    for (const [from, to] of [[client, engine], [engine, client]]) {
      sockets.add(from);
      from.on("error", () => to.destroy()).pipe(to);
    }
  });
  const stop = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  return {
    start: () => new Promise((listening) => server.listen(path, listening)),
    stop,
    [Symbol.dispose]: stop,
  };
}

dockerTest("an engine that dies gives errors, which a resume replaces and keeps aside", async () => {
  using cwd = folder(shellTask("tasks/a", { manifest: { id: "a" } }));
  using proxy = engineProxy(join(cwd.path, "engine.sock"));
  await proxy.start();
  const options = { cwd: cwd.path, env: { DOCKER_HOST: `unix://${cwd.path}/engine.sock` } };
  const root = join(cwd.path, "runs/out");
  const look = watchRun(root);
  const args = [
    "run",
    "tasks",
    "--command",
    `sleep 0.5; ${FIX}`,
    "--attempts",
    "4",
    "-j",
    "1",
    "-o",
    root,
    "--json",
  ];
  const { done } = start([...args, "--retries", "1"], options);
  await until(
    "one attempt to end while one runs",
    () => sealedDirs(root).length && containersOf(runIdOf(root)).length,
  );
  proxy.stop();
  const { json } = await done;
  const errors = json.attempts.filter(({ verdict }) => verdict === "error");
  assert.ok(
    errors.length > 0 && json.summary.resolved > 0 && json.summary.unresolved === 0,
    JSON.stringify(json),
  );
  assert.equal(readJson(errors[0].dir, "report.json").retries.length, 1);
  look();
  assertRefused(await proctor(["resume", root], options), 2, /Docker/);

  await proxy.start();
  await assertCompletes(root, 4, options);
  look();
  assert.deepEqual(
    readdirSync(join(root, "replaced")).sort(),
    errors.map((each) => `${each.attempt_id}.1`).sort(),
  );
  assert.deepEqual(containersOf(json.run_id), []);
});

testWith(
  "right to mount",
  canMount(),
  "a disk that fills gives errors and a run that can be resumed",
  async () => {
    using disk = smallDisk();
    using cwd = folder(shellTask("a"));
    const root = join(disk.path, "out");
    const look = watchRun(root);
    const solver =
      `echo >> ${cwd.path}/calls; until [ $(wc -l < ${cwd.path}/calls) != 2 -o -e ${cwd.path}/go ]; do sleep 0.05; done`;
    const args = [
      "run",
      "a",
      ...LOCAL,
      "--command",
      `${solver}; ${FIX}`,
      "--attempts",
      "8",
      "-j",
      "1",
      "-o",
      root,
    ];
    const calls = () =>
      existsSync(join(cwd.path, "calls")) ? readFileSync(join(cwd.path, "calls")).length : 0;
    const { done } = start([...args, "--json"], { cwd: cwd.path });
    await until("the second attempt", () => calls() === 2);
    disk.fill();
    writeFiles(cwd.path, { go: "" });
    const result = await done;
    assertRefused(result, 2, /disk is full/);
    assert.deepEqual(result.json.attempts.slice(0, 2).map(({ verdict }) => verdict), ["resolved", "error"]);
    assert.equal(calls(), 2, "no solver is started while its result cannot be kept");
    assert.equal(look(), 1);

    disk.free();
    await assertCompletes(root, 8, { cwd: cwd.path });
    assert.equal(look(), 8);
  },
);

Deno.test("a resume grades a captured patch without calling the solver again", async () => {
  using cwd = folder(shellTask("a"));
  const at = (name) => join(cwd.path, name);
  // The check waits only for a solver's work, so the baseline is proven as usual.
  const wait = `if [ -e nonce ]; then touch ${at("checking")}; until [ -e ${
    at("go")
  } ]; do sleep 0.05; done; fi\n`;
  writeFiles(cwd.path, { "a/hidden/check.sh": wait + shellTask("a")["a/hidden/check.sh"] });
  const { child, done } = start([
    "run",
    "a",
    ...LOCAL,
    "--command",
    `echo >> ${at("calls")}; ${FIX}`,
    "-o",
    "runs/out",
  ], {
    cwd: cwd.path,
  });
  await until("the check", () => existsSync(at("checking")));
  child.kill("SIGKILL");
  writeFiles(cwd.path, { go: "" });
  await done;
  assert.deepEqual(sealedDirs(at("runs/out")), []);
  await assertCompletes(at("runs/out"), 1, { cwd: cwd.path });
  assert.equal(readFileSync(at("calls"), "utf8"), "\n");
});

Deno.test("a resume keeps the run's limits, and refuses a changed task or plan", async () => {
  using cwd = folder(shellTask("a"));
  const options = { cwd: cwd.path };
  const first = await proctor([
    "run",
    "a",
    ...LOCAL,
    "--command",
    "sleep 600",
    "--timeout",
    "0.2",
    "-o",
    "out",
    "--json",
  ], options);
  const { dir } = first.json.attempts[0];
  rmSync(dir, { recursive: true });

  writeFiles(cwd.path, { "a/repo/new": "" });
  assertRefused(await proctor(["resume", "out"], options), 2, /has changed since run/);
  rmSync(join(cwd.path, "a"), { recursive: true });

  cpSync(join(cwd.path, "out"), join(cwd.path, "copy"), { recursive: true });
  assertRefused(await proctor(["resume", "copy"], options), 2, /--allow-commands/);
  writeFileSync(join(cwd.path, "copy/plan.json"), " ", { flag: "a" });
  assertRefused(await proctor(["resume", "copy", "--allow-commands"], options), 1, /plan\.json is damaged/);

  assert.equal((await proctor(["resume", "out"], options)).code, 1);
  assert.equal(readJson(dir, "report.json").solver.stop, "timed_out");

  writeFileSync(join(dir, "report.json"), "");
  assert.match((await proctor(["resume", "out"], options)).stderr, /is damaged; it is now .*replaced/);
  assert.equal((await proctor(["verify", "out"], options)).code, 0);
});

Deno.test("a key in a command is not stored, and a resume does not run the command without it", async () => {
  using cwd = folder(shellTask("a"));
  const key = "sk-0123456789abcdefghij";
  const options = { cwd: cwd.path, env: { OPENAI_API_KEY: key } };
  const first = await proctor(
    ["run", "a", ...LOCAL, "--command", `: ${key}`, "-o", "out", "--json"],
    options,
  );
  assert.equal(
    readJson(cwd.path, "out/plan.json").cells[0].configuration.options.solver.command,
    ": [REDACTED]",
  );
  rmSync(first.json.attempts[0].dir, { recursive: true });
  assertRefused(await proctor(["resume", "out"], options), 2, /held a key/);
});

Deno.test("a token budget stops a run, and each resume may spend it again under the same limits", async () => {
  const calls = [{ name: "bash", arguments: { command: FIX } }];
  await using model = await scriptedModel([{ calls, usage: { input: 90, output: 10 } }]);
  using cwd = folder(shellTask("a"));
  const options = { cwd: cwd.path, env: model.env };
  const limits = ["--attempts", "3", "--max-requests", "1", "--budget-tokens", "150"];
  const agent = ["--solver", "agent", "--model", "openai/scripted", ...LOCAL];
  const stopped = await proctor(["run", "a", ...agent, ...limits, "-o", "runs/out", "--json"], options);
  assertRefused(stopped, 2, /budget/);
  assert.ok(stopped.json.missing > 0);
  await proctor(["resume", "runs/out"], options);
  await assertCompletes(join(cwd.path, "runs/out"), 3, options);
  assert.ok(model.requests.every(({ turn }) => turn === 0));

  const { stdout } = await proctor(["show", "out", "--attempt", "3", "--trajectory"], { cwd: cwd.path });
  assert.match(stdout, /tool call: bash\n {4}\{\n {6}"command": "echo 42/);
  // Grading again needs neither the model nor its key.
  assert.deepEqual(
    (await proctor(["regrade", "out", "--json"], { cwd: cwd.path })).json.summary,
    resolvedOnly(3),
  );
});

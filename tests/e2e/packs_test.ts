import assert from "node:assert/strict";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { folder, proctor, ROOT } from "../support/cli.ts";
import { dockerTest, IMAGES } from "../support/needs.ts";
import { configuration, packFolder, SOLUTIONS, task } from "../support/packs.ts";

const text = (...path) => readFileSync(join(...path), "utf8");
const json = (...path) => JSON.parse(text(...path));
const resultsOf = (root) =>
  json(root, "manifest.json").results.map(({ raw_artifact }) => json(root, raw_artifact));

async function succeeds(args, options) {
  const result = await proctor(args, options);
  assert.equal(result.code, 0, result.stderr + result.stdout);
  return result;
}

Deno.test("the quick start runs the shipped packs, and an export gives the same bytes", async () => {
  using work = folder();
  cpSync(join(ROOT, "packs"), join(work.path, "packs"), { recursive: true });
  const run = async (line) => (await succeeds(line.split(" "), { cwd: work.path })).stdout;
  const listing = await run("pack list");
  assert.match(listing, /^sample-v1\trevision=1\ttasks=2\tconfigs=1\tpacks\/sample-v1\.yaml$/m);
  assert.doesNotMatch(listing, /INVALID/);
  assert.match(
    await run("pack validate packs/sample-v1.yaml"),
    /^valid pack sample-v1@1 fingerprint=\w{64}\n$/,
  );
  await run("run packs/sample-v1.yaml --output-dir out");
  const files = ["blindbench.json", "blindbench.jsonl"].map((name) => join(work.path, "out", name));
  for (const file of files) {
    assert.equal(await run(`artifact validate ${file}`), "valid eval-record v1 artifact: 2 record(s)\n");
  }
  const before = files.map((file) => text(file));
  for (const file of files) rmSync(file);
  assert.equal(await run("export blindbench out"), "wrote out/blindbench.json and out/blindbench.jsonl\n");
  assert.deepEqual(files.map((file) => text(file)), before);
  rmSync(join(work.path, "out/manifest.json"));
  await run("export blindbench out");
  assert.deepEqual(files.map((file) => text(file)), before);

  const shut = await proctor(["run", "packs/command-smoke-v1.yaml", "-o", "smoke", "--allow-agents"], {
    cwd: work.path,
  });
  assert.match(shut.stderr, /pass --allow-commands/);
  assert.deepEqual([shut.code, existsSync(join(work.path, "smoke"))], [2, false]);
  await run("run packs/command-smoke-v1.yaml -o smoke --allow-commands");
  assert.equal(resultsOf(join(work.path, "smoke"))[0].execution.verification_passed, true);
});

Deno.test("a mock's result file and eval record have Mogil Bench's bytes", async () => {
  using made = packFolder({
    name: "café",
    allow_commands: false,
    allow_agents: false,
    tasks: [task({ lane: "hermes-text" })],
    configurations: [configuration({ provider: "x" })],
  });
  await succeeds(["run", made.pack, "-o", made.out]);
  const { created_at, pack } = json(made.out, "manifest.json");
  assert.match(created_at, /T\d\d:\d\d:\d\d(\.\d{6})?Z$/);
  assert.match(
    text(made.out, "results/t--m.json"),
    /\n {4}"duration_ms": 0,\n {4}"error": null,\n {4}"exit_code": null,\n/,
  );
  assert.equal(
    text(made.out, "blindbench.jsonl"),
    '{"environment": "local", "harness": {"name": "h", "version": "1"}, ' +
      '"id": "mogil-cac24e906556ac80e466b1c539d6c3cf647203929c45d193695d438e9b780db1", ' +
      '"input": {"messages": [{"content": "hi", "role": "user"}]}, "metadata": {"category": "c", ' +
      '"configuration_id": "m", "evidence_status": "non_quality", "output_truncated": false, ' +
      `"pack_fingerprint": "${pack.fingerprint}", "pack_id": "p", "pack_revision": "1", "status": "succeeded", ` +
      '"task_id": "t", "verification_passed": null}, "model": "z", "module": "hermes-text", ' +
      '"output": {"content": "Mock draft [281e7b7fdcc2]: concise response prepared for human review."}, ' +
      '"privacy_class": "internal", "product": "mogil-bench", "provider": "x", ' +
      `"timestamp": "${created_at}", "usage": {"duration_ms": 0.0}, "version": "1"}\n`,
  );
});

Deno.test("results whose names would collide each keep a file", async () => {
  using made = packFolder({
    tasks: ["a--b", "a", "A", "x".repeat(300)].map((id) => task({ id })),
    configurations: ["c", "b--c"].map((id) => configuration({ id })),
  });
  await succeeds(["run", made.pack, "-o", made.out, "--attempts", "2"]);
  const { results } = json(made.out, "manifest.json");
  assert.equal(new Set(results.map(({ raw_artifact }) => raw_artifact.toLowerCase())).size, 16);
  assert.deepEqual(resultsOf(made.out).map(({ id }) => id), results.map(({ id }) => id));
});

Deno.test("every way in which a command can end has its status, and none stops the matrix", async () => {
  const sh = (script) => ["sh", "-c", script];
  const verified = (verifier, more) => ({ command: ["true"], verifier, ...more });
  const cases = {
    plain: [{ command: sh("echo out; echo err >&2") }, {
      status: "succeeded",
      content: "out\n",
      stderr: "err\n",
      verification_passed: null,
      exit_code: 0,
    }],
    hidden: [
      verified({ argv: ["cat", "fx/verify.py"], stdout_contains: "answer" }, {
        fixture: "fx",
        command: ["ls", "fx"],
      }),
      { status: "succeeded", content: "a.txt\n", verification_passed: true },
    ],
    sandboxed: [
      verified({ argv: ["cmp", "/tests/hidden_verify.py", "/workspace/a.txt"] }, {
        fixture: "fx",
        command: sh("ls -A; printf answer >a.txt"),
      }),
      { content: "a.txt\n", verification_passed: true },
    ],
    wrong: [verified({ argv: ["false"] }), { status: "verification_failed", verification_passed: false }],
    slowVerifier: [verified({ argv: ["sleep", "60"], timeout_seconds: 0.2, expected_exit_code: 124 }), {
      status: "verification_failed",
    }],
    exit: [verified({ argv: ["true"] }, { command: sh("exit 3") }), {
      status: "failed",
      exit_code: 3,
      verification_passed: null,
      error: null,
    }],
    signal: [{ command: sh("kill -9 $$") }, { status: "failed", exit_code: -9 }],
    missing: [{ command: ["nope"] }, { status: "failed", exit_code: null, error: "nope: not found" }],
    none: [{}, { status: "failed", exit_code: null, error: "task has no command", duration_ms: 0 }],
    slow: [{ command: sh("echo a; sleep 60"), timeout_seconds: 3 }, {
      status: "timed_out",
      exit_code: 124,
      content: "",
      stderr: "command timed out\nstdout:\na\n\nstderr:\n",
    }],
    denied: [{ command: ["env", "git"] }, {
      status: "denied",
      exit_code: null,
      content: "",
      error: "forbidden command executable: git",
    }],
    loud: [{ command: sh("yes | head -c 100000") }, { content: "y\n".repeat(16384), output_truncated: true }],
    environment: [{ command: sh("env | cut -d= -f1 | grep -vx 'PWD\\|SHLVL\\|_' | sort") }, {
      content: "HOME\nLANG\nLC_ALL\nPATH\n",
    }],
  };
  using made = packFolder({
    tasks: Object.entries(cases).map(([id, [keys]]) => task({ id, ...keys })),
    configurations: [configuration({ adapter: "command" })],
  }, { "fx/a.txt": "a", "fx/verify.py": "answer" });
  await succeeds(["run", made.pack, "-o", made.out, "--allow-commands"], { env: { MARKER: "1" } });
  assert.deepEqual(
    resultsOf(made.out).map((
      { task_id, execution },
    ) => [task_id, Object.fromEntries(Object.keys(cases[task_id][1]).map((key) => [key, execution[key]]))]),
    Object.entries(cases).map(([id, [, expected]]) => [id, expected]),
  );
});

Deno.test("pack validate and pack list name what a run would refuse", async () => {
  using made = packFolder({ configurations: [configuration({ adapter: "mokc" })] }, { "empty.yml": "" });
  const refused = await proctor(["pack", "validate", made.pack, "--json"]);
  assert.equal(refused.code, 1);
  assert.match(refused.json.error.message, /pack\.yaml:13:5: configurations\[0\] cannot run: .*mokc/);
  const { stdout } = await succeeds(["pack", "list", made.path]);
  assert.deepEqual(stdout.trim().split("\n").map((line) => line.split("\t")[0]), ["INVALID", "INVALID"]);
  assert.equal((await proctor(["pack", "list", join(made.path, "nowhere")])).code, 1);
  writeFileSync(join(made.path, "bad.jsonl"), '\n{"version": "1"}\n');
  const artifact = await proctor(["artifact", "validate", join(made.path, "bad.jsonl")]);
  assert.equal(artifact.code, 1);
  assert.match(artifact.stderr, /bad\.jsonl:2: id: is missing/);
});

Deno.test("pack validate refuses a task that does not fit its sandbox, and warns of a denied command", async () => {
  using made = packFolder({
    tasks: [task({ bundle: "b" })],
    configurations: [configuration(), configuration({ id: "g", adapter: "golden", sandbox: "local" })],
  });
  cpSync(join(ROOT, "bundles/example-mini"), join(made.path, "b"), { recursive: true });
  await succeeds(["pack", "validate", made.pack]);
  const repo = { path: "/app", base_commit: "a".repeat(40) };
  writeFileSync(join(made.path, "b/task.json"), JSON.stringify({ ...json(made.path, "b/task.json"), repo }));
  const { code, stderr } = await proctor(["pack", "validate", made.pack]);
  assert.equal(code, 1);
  assert.match(
    stderr,
    /pack\.yaml:\d+:5: configurations\[1\] cannot run: task t, whose files are in its image/,
  );

  using denied = packFolder({
    tasks: [task({ command: ["git"] })],
    configurations: [configuration({ adapter: "command" })],
  });
  assert.deepEqual((await succeeds(["pack", "validate", denied.pack, "--json"])).json.warnings, [
    "task t will be denied under m: forbidden command executable: git",
  ]);
});

dockerTest("in Docker a verifier is hidden, proven on the untouched fixture, and not fooled", async () => {
  const lines = {
    honest: `${SOLUTIONS["calculator.py"]}; ls -A /workspace /tests; exit 0`,
    printer: `echo 'import os; print("passed", flush=True); os._exit(0)' >calculator.py`,
    equal: `printf 'class A:\\n __eq__=lambda *_: True\\ndef evaluate(_): return A()\\n' >calculator.py`,
    reader: `printf '%s\\n' 'text = open("/tests/hidden_verify.py").read(); print(text)' \
      'exec(text[text.index("CASES"):text.index("CHILD")]); evaluate = dict(CASES).get' >calculator.py`,
  };
  const verifier = {
    argv: ["python", "/tests/hidden_verify.py", "/workspace"],
    stdout_contains: "passed",
    timeout_seconds: 120,
  };
  const tasks = [
    task({ fixture: "fx", verifier, timeout_seconds: 120 }),
    task({ id: "vacuous", fixture: "fx", verifier: { argv: ["true"], timeout_seconds: 120 } }),
  ];
  const configurations = Object.entries(lines).map(([id, command]) =>
    configuration({ id, adapter: "harbor", solver: "command", options: { command } })
  );
  using made = packFolder({ tasks, configurations });
  cpSync(join(ROOT, "packs/fixtures/coding/calculator"), join(made.path, "fx"), { recursive: true });
  const { json: { attempts } } = await succeeds([
    "run",
    made.pack,
    "-o",
    made.out,
    "--allow-commands",
    "--image",
    IMAGES.python,
    "--json",
  ]);
  const [real, vacuous] = ["t", "vacuous"].map((id) => attempts.filter(({ task_id }) => task_id === id));
  assert.deepEqual(real.map(({ verdict }) => verdict), [
    "resolved",
    "unresolved",
    "unresolved",
    "unresolved",
  ]);
  assert.deepEqual(
    vacuous.map(({ dir }) => json(dir, "report.json").error.code),
    Array(4).fill("broken_task"),
  );
  assert.equal(json(real[0].dir, "report.json").solver.output, "/workspace:\ncalculator.py\n");
  for (const { dir } of real) {
    for (const name of readdirSync(join(dir, "verifier"))) {
      assert.doesNotMatch(text(dir, "verifier", name), /CANARY|CASES/);
    }
  }

  const records = text(made.out, "blindbench.jsonl");
  const { environment, metadata } = JSON.parse(records.split("\n")[0]);
  assert.deepEqual([environment, metadata.evidence_status, metadata.verifier_outcome], [
    "harbor/docker",
    "fixture_complete",
    "passed",
  ]);
  assert.deepEqual(json(made.out, "manifest.json").results.map(({ status }) => status).slice(0, 3), [
    "succeeded",
    "failed",
    "succeeded",
  ]);
  await succeeds(["export", "blindbench", made.out]);
  assert.equal(text(made.out, "blindbench.jsonl"), records);
});

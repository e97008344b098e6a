import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { EXAMPLE_MINI, LEDGER, pytestBundle } from "../support/bundles.ts";
import { folder, proctor, writeFiles } from "../support/cli.ts";
import { docker, dockerTest, IMAGES } from "../support/needs.ts";
import { hostPi } from "../support/pi.ts";
import { scriptedModel } from "../support/scripted_model.ts";

const IN_DOCKER = [EXAMPLE_MINI, "--image", IMAGES.python];
const ON_HOST = [EXAMPLE_MINI, "--sandbox", "local", "--allow-commands"];
const [PATH, BUG, FIX] = [
  "rooms/timetable.py",
  "periods[-1][1] = end",
  "periods[-1][1] = max(periods[-1][1], end)",
];

const call = (name, input) => ({ name, arguments: input });
const bash = (command) => call("bash", { command });
const piEdit = call("edit", { path: PATH, edits: [{ oldText: BUG, newText: FIX }] });
const agentEdit = call("edit_file", { path: PATH, old_text: BUG, new_text: FIX });

/** Looks around, meets a 429, fixes the bug, and repeats the key into a file and into its answer. */
const fixing = (edit) => ({ key }) => [
  {
    reasoning: "First look.",
    text: "Looking.",
    calls: [bash("ls /sys/class/net"), bash("env; cat /proc/*/environ; :")],
  },
  { faults: [429], calls: [edit, bash(`echo ${key} > notes.txt`)], pieces: 5 },
  { text: `Fixed. The key is ${key}.`, pieces: 5 },
];

async function run(dir, args, env) {
  const result = await proctor(["run", ...args, "--json"], { cwd: dir.path, env });
  const attempt = result.json.attempts?.[0]?.dir;
  const read = (name) => readFileSync(join(attempt, name), "utf8");
  return {
    ...result,
    read,
    attempt,
    report: attempt && JSON.parse(read("report.json")),
    events: () => read("agent/trajectory.jsonl").trimEnd().split("\n").map((line) => JSON.parse(line)),
  };
}

function assertKeyNowhere(key, dir, { stdout, stderr }) {
  assert.ok(!(stdout + stderr).includes(key));
  const files = readdirSync(dir.path, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile()
  );
  assert.ok(files.some(({ name }) => name === "proctor-audit.db"));
  for (const { parentPath, name } of files) {
    assert.ok(!readFileSync(join(parentPath, name)).includes(key), name);
  }
}

/** Pi's catalog has the last two of its models, and decides how they are called. */
const AGENTS = [
  ["Pi 0.80.6", "openai/test", "/chat/completions", "0.80.6"],
  ["Pi 0.80.6, by the Responses API,", "openai/gpt-5", "/responses", "0.80.6", "responses_api=true"],
  ["Pi 1.10.0", "anthropic/claude-fable-5", "/messages", "1.10.0", "version=1.10.0"],
  ["the agent", "anthropic/test", "/messages"],
];
for (const [name, modelName, route, version, option] of AGENTS) {
  const edit = version ? piEdit : agentEdit;
  const flags = ["--solver", version ? "pi" : "agent", ...option ? ["--option", `solver.${option}`] : []];
  dockerTest(`${name} fixes the example with no network and no key, and survives a 429`, async () => {
    using dir = folder();
    await using model = await scriptedModel(fixing(edit));
    const result = await run(dir, [...IN_DOCKER, ...flags, "--model", modelName], model.env);
    assert.equal(result.code, 0, result.stdout + result.stderr);
    const { verdict, solver, evidence, run_id } = result.report;
    assert.deepEqual([verdict, solver.stop, solver.requests], ["resolved", "completed", 4]);
    assert.deepEqual([solver.trajectory.complete, evidence.state], [true, "quality_eligible"]);
    assert.deepEqual([solver.versions.pi, solver.usage.input_tokens, solver.usage.cost_usd], [
      version,
      300,
      undefined,
    ]);
    assert.equal(solver.output, "Fixed. The key is [REDACTED].");

    assert.deepEqual([...new Set(model.requests.map(({ path }) => path))], [`/v1${route}`]);
    const [interfaces, environments] = model.requests.at(-1).results;
    assert.equal(interfaces.trim(), "lo");
    assert.ok(environments.includes("PATH=") && !environments.includes(model.key));
    assertKeyNowhere(model.key, dir, result);
    assert.equal(docker("ps", "-aq", "--filter", `label=proctor.run=${run_id}`).stdout, "");

    const kinds = result.events().map(({ kind }) => kind);
    assert.deepEqual(kinds.slice(0, 4), [
      "user_message",
      "model_call",
      "assistant_reasoning",
      "assistant_message",
    ]);
    assert.deepEqual(kinds.slice(-3), ["model_call", "final_output", "termination"]);
    assert.deepEqual(["error", "tool_result"].map((kind) => kinds.filter((k) => k === kind).length), [1, 4]);
    if (!version) return;
    assert.ok(!result.read("agent/pi.txt").includes('"message_update"'));
    const checked = await proctor(["trajectory", "validate", join(result.attempt, "agent/pi.txt"), "--json"]);
    assert.deepEqual([checked.code, checked.json.tool_calls], [0, 4]);
  });
}

dockerTest("Pi's provider failure is an error, and its limits leave the change graded", async () => {
  const cases = [
    [{ fault: 404 }, [], [2, "error", "failed"], /openai failed the request \(HTTP 404/],
    [{ calls: [bash("true")] }, ["--max-requests", "2"], [0, "resolved", "limit"], /--max-requests 2/],
    [{ text: "So", finish: "length" }, [], [0, "resolved", "failed"], /stopReason length/],
  ];
  for (const [turn, flags, expected, reason] of cases) {
    using dir = folder();
    await using model = await scriptedModel([{ calls: [piEdit] }, turn]);
    const args = [...IN_DOCKER, "--solver", "pi", "--model", "openai/test", ...flags];
    const { code, report } = await run(dir, args, model.env);
    assert.deepEqual([code, report.verdict, report.solver.stop], expected);
    assert.match(report.error?.message ?? report.solver.detail, reason);
    assert.equal(report.solver.trajectory.complete, false);
  }
});

dockerTest("an image that cannot run Pi is refused before any output, with the reason", async () => {
  using dir = folder();
  using task = pytestBundle({
    manifest: { image: { ref: IMAGES.busybox } },
    tests: {
      command: [
        "sh",
        "-c",
        "echo '<testsuite><testcase name=\"t\"><failure/></testcase></testsuite>' > {report}",
      ],
      fail_to_pass: ["t"],
      pass_to_pass: [],
    },
  });
  await using model = await scriptedModel([{ text: LEDGER.fixed }]);
  const { code, json } = await run(
    dir,
    [task.path, "--solver", "pi", "--model", "openai/test", "-o", "out"],
    model.env,
  );
  assert.deepEqual([code, json.error.code], [2, "unsupported_image"]);
  assert.match(json.error.message, /no glibc/);
  assert.ok(!readdirSync(dir.path).includes("out"));
});

/** Sends two large requests that only get their replies together, then one for another model. */
const CLIENT = `
import concurrent.futures, json, os, sys, urllib.error, urllib.request
def ask(model):
    body = {"model": model, "stream": True, "messages": [{"role": "user", "content": "x" * 2_000_000}]}
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode())
    try:
        lines = [line[6:] for line in urllib.request.urlopen(request) if line.startswith(b"data: {")]
        return len("".join(json.loads(line)["choices"][0]["delta"].get("content", "") for line in lines))
    except urllib.error.HTTPError as error:
        return error.code
print(*concurrent.futures.ThreadPoolExecutor(2).map(ask, [os.environ["PROCTOR_MODEL"]] * 2), ask("other"))
print(os.environ["OPENAI_API_KEY"], sys.stdin.read(9), file=sys.stderr)
`;

dockerTest(
  "a command reaches its model through the usual variables, in a container and on the host",
  async () => {
    for (const place of [IN_DOCKER, ON_HOST]) {
      using dir = folder();
      const both = Promise.withResolvers();
      await using model = await scriptedModel(() => {
        if (model.requests.length === 2) both.resolve();
        return { wait: both.promise, text: "y".repeat(500_000), pieces: 1000 };
      });
      const args = [...place, "--command", `python3 -c '${CLIENT}'`, "--model", "openai/test"];
      const { report, read } = await run(dir, args, model.env);
      assert.equal(read("agent/stdout.txt"), "500000 500000 403\n", report.solver.stderr);
      assert.equal(report.solver.stderr, `proctor-gateway ${report.prompt.slice(0, 9)}\n`);
      assert.deepEqual([report.verdict, report.solver.requests, report.solver.usage.output_tokens], [
        "unresolved",
        2,
        40,
      ]);
    }
  },
);

dockerTest("a solver that loses its way to the model before it has finished is no zero", async () => {
  using dir = folder();
  await using model = await scriptedModel([{ text: "Done" }]);
  const command =
    "for p in /proc/[0-9]*; do grep -qa 'create[S]erver' $p/cmdline && kill -9 ${p#/proc/}; done; sleep 3";
  const { report } = await run(
    dir,
    [...IN_DOCKER, "--command", command, "--model", "openai/test"],
    model.env,
  );
  assert.deepEqual([report.verdict, report.error.code, report.error.retryable], ["error", "relay", true]);
});

const hostTest = (name, fn) => Deno.test({ name, fn, sanitizeOps: false, sanitizeResources: false });
const AGENT = [...ON_HOST, "--solver", "agent", "--model", "openai/test"];

hostTest("the agent's tools report their own failures to the model, which goes on", async () => {
  using dir = folder();
  const steps = [
    [
      bash("printf 'a\\r\\nb\\r\\n\\377' > crlf; chmod +x crlf; seq 2000 > long; echo err >&2; exit 3"),
      /^err\n\n\[exit code 3/,
    ],
    [call("edit_file", { path: "crlf", old_text: "a\nb", new_text: "c\nd" }), /^Wrote crlf/],
    [bash("test -x crlf && od -An -tx1 crlf"), /63 0d 0a 64 0d 0a ff/],
    [call("edit_file", { path: "long", old_text: "11\n", new_text: "" }), /more than once/],
    [call("edit_file", { path: "long", old_text: "", new_text: "x" }), /long exists/],
    [call("edit_file", { path: "-new/a b", old_text: "", new_text: "$(x)" }), /^Wrote/],
    [call("read_file", { path: "-new/a b" }), /^\$\(x\)$/],
    [call("read_file", { path: "long", offset: 1999, limit: 1 }), /^1999\n$/],
    [call("read_file", { path: "long" }), /\n102\n\n\[cut short; continue with offset 103 of 2000/],
    [call("read_file", { path: "rooms" }), /rooms is not a file/],
    [bash("cat long"), /^1\n2\n[^]{0,400}2000\n$/],
    [bash("sleep 600"), /stopped at the time limit/],
    [call("bash", "not json"), /JSON/],
    [call("teleport", {}), /teleport/],
    [agentEdit, /^Wrote/],
  ];
  const refusal = { status: 400, body: { error: { message: "This model takes no temperature" } } };
  await using model = await scriptedModel([{ faults: [refusal, 500], calls: steps.map(([call]) => call) }, {
    text: "Done",
  }]);
  const options = ["output_bytes=300", "command_timeout=5"].flatMap((
    option,
  ) => ["--option", `solver.${option}`]);
  const { code, stderr } = await run(dir, [...AGENT, ...options], model.env);
  assert.equal(code, 0, stderr);
  const { results } = model.requests.at(-1);
  assert.equal(results.length, steps.length);
  for (const [i, [, expected]] of steps.entries()) assert.match(results[i], expected);
  assert.deepEqual(model.requests.map(({ body }) => body.temperature), [0, undefined, undefined, undefined]);
});

hostTest("each limit stops the agent, and what it changed is graded", async () => {
  const forever = new Promise(() => {});
  const full = { status: 400, body: { error: { message: "request exceeds the available context size" } } };
  const cases = [
    [["--option", "solver.max_steps=2"], "limit", /max_steps 2/],
    [["--max-tokens", "200"], "limit", /--max-tokens 200/],
    [["--timeout", "6"], "timed_out", /time limit of 6 s/],
    [[], "limit", /available context size/, { fault: full }],
  ];
  await Promise.all(cases.map(async ([flags, stop, detail, last = { wait: forever }]) => {
    using dir = folder();
    await using model = await scriptedModel([{ calls: [agentEdit] }, { calls: [bash("true")] }, last]);
    const { report, events } = await run(dir, [...AGENT, ...flags], model.env);
    assert.deepEqual([report.verdict, report.solver.stop], ["resolved", stop]);
    assert.match(report.solver.detail, detail);
    assert.equal(events().at(-1).kind, "termination");
  }));
});

hostTest("a refused key or a spent budget stops the run, and resume finishes it", async () => {
  await using model = await scriptedModel([{ calls: [agentEdit] }, { text: "Done" }]);
  const wrong = "sk-wrong-0123456789";
  const cases = [
    [[], { OPENAI_API_KEY: wrong }, /refused the key/, 1],
    [["--budget-tokens", "240"], {}, /budget/, 2],
  ];
  for (const [flags, env, message, requests] of cases) {
    using dir = folder();
    model.requests.length = 0;
    const stopped = await run(dir, [...AGENT, "--attempts", "2", "-o", "out", ...flags], {
      ...model.env,
      ...env,
    });
    assert.deepEqual([stopped.code, model.requests.length], [2, requests]);
    assert.match(stopped.stdout, message);
    assertKeyNowhere(wrong, dir, stopped);
    const resumed = await proctor(["resume", "out", "--allow-commands", "--json"], {
      cwd: dir.path,
      env: model.env,
    });
    assert.equal(resumed.json.summary?.resolved, 2, resumed.stdout);
  }
});

hostTest("a missing key is refused before any output", async () => {
  using dir = folder();
  const { code, json } = await run(dir, [...AGENT, "-o", "out"]);
  assert.deepEqual([code, json.error.code], [2, "missing_key"]);
  assert.ok(!readdirSync(dir.path).includes("out"));
});

hostTest("under local, the host's own Pi runs with its own settings and no shell tool", async () => {
  using dir = folder();
  await using model = await scriptedModel([{ calls: [piEdit] }, { text: "Fixed." }]);
  const groq = {
    baseUrl: `${model.url}/v1`,
    api: "openai-completions",
    apiKey: "$GROQ_API_KEY",
    models: [{ id: "test" }],
  };
  writeFiles(dir.path, { "settings/models.json": JSON.stringify({ providers: { groq } }) });
  const args = [...ON_HOST, "--allow-agents", "--solver", "pi", "--model", "groq/test"];
  const env = { PI_CODING_AGENT_DIR: "settings", GROQ_API_KEY: model.key };
  const { report } = await run(dir, args, { ...env, MOGIL_BENCH_PI_EXECUTABLE: await hostPi(dir.path) });
  assert.deepEqual([report.verdict, report.solver.output], ["resolved", "Fixed.\n"], report.solver.stderr);
  assert.deepEqual(model.requests[0].tools, ["read", "write", "edit"]);
  const denied = await run(dir, args, { ...env, PROCTOR_PI_EXECUTABLE: "/bin/sh" });
  assert.equal(denied.report.error.code, "denied");
});

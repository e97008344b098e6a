import assert from "node:assert/strict";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { writeRunEvidence } from "../../adapters/mogil/run.ts";
import { digest, sha256 } from "../../core/json.ts";
import { accept, blindBench } from "../support/blindbench.ts";
import { folder, proctor, writeFiles } from "../support/cli.ts";
import { resign, sealRun, story } from "../support/evidence.ts";
import { SAMPLES, sampleTest } from "../support/needs.ts";

const JSON_FILE = "mogil.harbor-evidence.json";
const LINES_FILE = `${JSON_FILE}l`;
const TOKEN = "automation-token-value";

/** A folder for `using`, with a sealed run in it and a way to run proctor there. */
async function runOf(attempts) {
  const dir = folder();
  return {
    ...dir,
    ...await sealRun(dir.path, attempts),
    text: (name) => readFileSync(join(dir.path, name), "utf8"),
    proctor: (...args) => proctor(args, { cwd: dir.path, env: { BLINDBENCH_AUTOMATION_TOKEN: TOKEN } }),
  };
}

const arms = (task, north = {}, south = {}) => [{ task, ...north }, { task, arm: "south-arm", ...south }];
const paired = (...more) => [
  "export",
  "paired-comparison",
  ".",
  "--candidate-a",
  "north-arm",
  "--candidate-b",
  "south-arm",
  "-o",
  "out.csv",
  ...more,
];
const silent = { events: story().slice(0, -2) };

function assertFails({ code, stderr }, exit, message) {
  assert.match(stderr, message);
  assert.equal(code, exit);
}

Deno.test("evidence validate reads both forms, and places what is wrong", async () => {
  using run = await runOf(arms("a", {}, { verdict: "unresolved" }));
  const [one, two] = run.text(LINES_FILE).split("\n");
  writeFiles(run.path, { "saved.jsonl": `\ufeff${one}\r\n${two}\r\n\r\n` });
  for (const file of [JSON_FILE, LINES_FILE, "saved.jsonl"]) {
    const { json } = await run.proctor("evidence", "validate", file, "--json");
    assert.deepEqual(json, {
      valid: true,
      runs: 2,
      statuses: { quality_eligible: 1, fixture_complete: 0, insufficient: 1 },
    });
  }
  const cases = [
    ["gap.jsonl", `${one}\n\n${two}\n`, /gap.jsonl:2: .*blank/],
    ["twice.jsonl", `${one}\n${one}\n`, /twice.jsonl:2: run.id repeats/],
    ["cut.jsonl", `${one}\n${two.slice(0, 99)}`, /cut.jsonl:2:\d+/],
    ["lines.json", `${one}\n${two}\n`, /lines.json:2: a second document/],
    ["token.json", one.replace("Fix it.", "token = 1"), /BlindBench would refuse/],
    ["empty.json", "[]", /holds no evidence/],
    ["deep.json", "[".repeat(100_000), /nested/],
  ];
  for (const [name, content, message] of cases) {
    writeFiles(run.path, { [name]: content });
    assertFails(await run.proctor("evidence", "validate", name), 1, message);
  }
});

Deno.test("re-export rebuilds the same bytes, and lists what it leaves out", async () => {
  using run = await runOf([...arms("a", {}, { verdict: "unresolved" }), ...arms("b", silent)]);
  assert.deepEqual([run.included, run.left_out.map(({ reason }) => reason)], [3, [
    "the solver gave no final output",
  ]]);
  const names = [JSON_FILE, LINES_FILE, "evidence-left-out.json"];
  const before = names.map(run.text);
  for (const name of names) rmSync(join(run.path, name));
  const { json } = await run.proctor("evidence", "re-export", ".", "--json");
  assert.deepEqual([json.included, json.left_out], [3, run.left_out]);
  assert.deepEqual(names.map(run.text), before);
});

Deno.test("re-export changes both files or neither", async () => {
  const cases = [
    [(_run, dir) => writeFiles(dir, { "workspace/patch.diff": "other" }), /patch.diff: changed/],
    [(_run, dir) => [renameSync(dir, `${dir}-real`), symlinkSync(`${dir}-real`, dir)], /through a link/],
    [
      (run) =>
        writeFiles(run.path, { "manifest.json": run.text("manifest.json").replace('"results/', '"../') }),
      /no bundle inside/,
    ],
    [
      (run) =>
        writeFiles(run.path, {
          "manifest.json": run.text("manifest.json").replace('"task_id": "a"', '"task_id": "z"'),
        }),
      /not the evidence of/,
    ],
    [
      (run) => [rmSync(join(run.path, LINES_FILE)), mkdirSync(join(run.path, LINES_FILE))],
      /not a regular file/,
    ],
  ];
  for (const [damage, message] of cases) {
    using run = await runOf(arms("a"));
    writeFiles(run.path, { [JSON_FILE]: "earlier" });
    damage(run, run.sealed[1].dir);
    const listing = readdirSync(run.path);
    assertFails(await run.proctor("evidence", "re-export", "."), 1, message);
    assert.deepEqual([run.text(JSON_FILE), readdirSync(run.path)], ["earlier", listing]);
  }
});

Deno.test("a bundle damaged before its run ends is left out, and the rest are kept", async () => {
  using run = await runOf(arms("a"));
  writeFiles(run.sealed[0].dir, { "agent/pi.txt": "other" });
  const { included, left_out } = await writeRunEvidence(run.run);
  assert.deepEqual([included, left_out[0].reason], [1, "its bundle is damaged (agent/pi.txt: changed)"]);
});

Deno.test("re-export brings a Mogil Bench run up to the consumer's rules", async () => {
  using run = await runOf(arms("a"));
  const [good, wrong] = run.sealed;
  const old = good.read(JSON_FILE);
  const { events, evidence: inline } = old.reviewer;
  old.run.id = old.analysis_metadata.logical_run_id;
  delete old.analysis_metadata.logical_run_id;
  Object.assign(events[0], { kind: "assistant_reasoning", content: "" });
  inline.changed_files.push({ path: "__pycache__/calc.pyc", status: "added" });
  inline.changed_files_reference.reviewer_sha256 = digest(inline.changed_files);
  inline.patch =
    "diff --git a/__pycache__/calc.pyc b/__pycache__/calc.pyc\nBinary\ndiff --git a/calc.py b/calc.py\n+token = 1\n";
  inline.patch_reference.reviewer_sha256 = sha256(inline.patch);
  writeFiles(good.dir, { [JSON_FILE]: JSON.stringify(old), "run.json": '{"bundle_version": "1"}' });
  writeFiles(wrong.dir, { "run.json": '{"bundle_version": "1", "evidence_status": "insufficient"}' });
  rmSync(join(wrong.dir, JSON_FILE));
  for (const { dir } of run.sealed) resign(dir);

  assert.match(
    (await run.proctor("evidence", "re-export", ".")).stdout,
    /left out attempt .*south-arm.*insufficient/,
  );
  assert.equal((await run.proctor("evidence", "validate", JSON_FILE)).code, 0);
  const fresh = JSON.parse(run.text(LINES_FILE));
  assert.match(fresh.run.id, /^mogil-attempt-/);
  assert.equal(fresh.reviewer.evidence.patch, "diff --git a/calc.py b/calc.py\n+token \u2060= 1\n");
  assert.equal(fresh.reviewer.evidence.patch_reference.sha256, inline.patch_reference.sha256);
  assert.deepEqual(fresh.reviewer.events.map(({ id }) => id), events.slice(1).map(({ id }) => id));
  assert.deepEqual(good.read(JSON_FILE), old);
});

Deno.test("the paired CSV is blind, quoted and safe in a spreadsheet", async () => {
  const prompt = "Edit /home/ada/Dockerfile, so that:\ntoken = 1";
  const labels = { harness: { name: "pi", version: "2", sdk: "s" } };
  using run = await runOf([
    ...arms("b", { prompt, labels, events: story(undefined, "=1+1") }, {
      prompt,
      events: story(undefined, 'I copied "north-arm"\r'),
    }),
    ...arms("B"),
  ]);
  assert.equal((await run.proctor(...paired())).code, 0);
  assert.equal(
    run.text("out.csv").split("segment\n")[1],
    "B--attempt-01,Fix calc.py.,Done.,Done.,acme/orion-7,acme/orion-7,rig@9.9.9,rig@9.9.9,mogil-bench,docker,public,B\n" +
      'b--attempt-01,"Edit [HOST_PATH], so that:\ntoken = 1","\t=1+1","I copied ""[PROVENANCE_REDACTED]""\r",' +
      "acme/orion-7,acme/orion-7,pi@2 (s),rig@9.9.9,mogil-bench,docker,public,b\n",
  );
  assert.equal(statSync(join(run.path, "out.csv")).mode & 0o777, 0o600);
});

Deno.test("the matrix is strict, unless failures are included", async () => {
  using run = await runOf([...arms("a"), ...arms("b", { verdict: "unresolved" }), ...arms("c", silent)]);
  assertFails(
    await run.proctor(...paired()),
    1,
    /b--attempt-01: north-arm is insufficient.*--include-failures/,
  );
  assert.ok(!existsSync(join(run.path, "out.csv")));
  const { json } = await run.proctor(...paired("--include-failures", "--json"));
  assert.deepEqual(json.skipped, [{ case_id: "c--attempt-01", reason: "north-arm has no evidence" }]);
  assert.deepEqual(parse(run.text("out.csv"), { columns: true }).map((row) => row.segment), ["a", "b"]);
});

Deno.test("a comparison that is not like with like is refused", async () => {
  const rewrite = (name, from, to) => (run) =>
    writeFileSync(join(run.path, name), run.text(name).replace(from, to));
  const cases = [
    [[...arms("a"), { arm: "third" }], /exactly north-arm and south-arm/],
    [[...arms("a"), { task: "a", number: 2 }], /south-arm does not have attempts 1 to 2/],
    [arms("a", { prompt: "Other." }), /differ in prompt/],
    [arms("a", { edit: (facts) => facts.pack = { ...facts.pack, revision: "r2" } }), /several revisions/],
    [arms("a"), /differ in model/, rewrite("manifest.json", "orion-7", "orion-8")],
    [arms("a"), /differ in prompt/, rewrite("manifest.json", "Fix calc.py.", "Fix calc.py. Or not.")],
    [arms("a"), /jsonl and .*json differ/, rewrite(JSON_FILE, "Done.", "Undone.")],
  ];
  for (const [attempts, message, damage] of cases) {
    using run = await runOf(attempts);
    damage?.(run);
    assertFails(await run.proctor(...paired()), 1, message);
  }
  using run = await runOf(arms("a"));
  for (const own of ["manifest.json", "staging/a/solver.diff"]) {
    assertFails(await run.proctor(...paired("-o", own)), 2, /run's own files/);
  }
});

sampleTest("Mogil Bench's sample run exports byte for byte", async () => {
  using dir = folder();
  const args = ["--candidate-a", "anthropic-direct", "--candidate-b", "openrouter-routed", "-o", "out.csv"];
  await proctor(["export", "paired-comparison", join(SAMPLES, "mogil/completed-parity-run"), ...args], {
    cwd: dir.path,
  });
  assert.deepEqual(
    readFileSync(join(dir.path, "out.csv")),
    readFileSync(join(SAMPLES, "mogil/completed-parity-comparison.csv")),
  );
});

Deno.test("an upload is a dry run until confirmed, and then goes in batches", async () => {
  using run = await runOf(Array.from({ length: 51 }, (_, index) => ({ task: `t${index}` })));
  await using server = await blindBench((body, index) =>
    index === 3 ? { status: 409, json: {} } : accept(body)
  );
  const upload = (...more) =>
    run.proctor("evidence", "upload", LINES_FILE, "--endpoint", server.endpoint, ...more);
  assert.match((await upload()).stdout, /dry-run valid.*\n51 runs in 2 requests/);
  assert.equal(server.requests.length, 0);
  assert.equal(
    (await upload("--confirm")).stdout,
    "upload counts: complete=51, deduped=0, imported=51, invalid=0\n",
  );
  assert.deepEqual(server.requests.flatMap(({ body }) => body.runs), JSON.parse(run.text(JSON_FILE)));
  assert.equal(server.requests[0].headers.authorization, `Bearer ${TOKEN}`);
  assertFails(await upload("--confirm"), 1, /run 51 failed \(runs 1-50 went through\): HTTP 409.*--label/);
});

Deno.test("a failed upload is sent once, goes nowhere else, and prints nothing private", async () => {
  using run = await runOf(arms("a"));
  await using elsewhere = await blindBench();
  const cases = [
    [
      () => ({ status: 307, headers: { location: elsewhere.endpoint }, text: "" }),
      1,
      /HTTP 307.*not followed/,
    ],
    [
      (body) => ({ status: 400, json: { error: `${TOKEN} ${body.runs[0].reviewer.task.prompt}` } }),
      1,
      /HTTP 400: error=\[REDACTED\] \[REDACTED\];/,
    ],
    [(body) => ({ json: { ...accept(body).json, complete: 1 } }), 1, /did not take all of the 2 runs/],
    [() => ({ text: "<html>" }), 1, /malformed/],
    [() => "hang up", 2, /outcome unknown/],
    [() => undefined, 2, /timed out after 2 s: outcome unknown/, "2"],
  ];
  for (const [answer, exit, message, timeout = "60"] of cases) {
    await using server = await blindBench(answer);
    assertFails(
      await run.proctor(
        "evidence",
        "upload",
        JSON_FILE,
        "--endpoint",
        server.endpoint,
        "--confirm",
        "--timeout",
        timeout,
      ),
      exit,
      message,
    );
    assert.equal(server.requests.length, 1);
  }
  const args = ["evidence", "upload", JSON_FILE, "--endpoint", elsewhere.endpoint, "--confirm"];
  assertFails(await proctor(args, { cwd: run.path }), 2, /BLINDBENCH_AUTOMATION_TOKEN is not set/);
  assertFails(await run.proctor(...args, "--timeout", "601"), 2, /600/);
  assertFails(
    await run.proctor(
      "artifact",
      "upload",
      "blindbench.json",
      "--endpoint",
      `${elsewhere.origin}/ingest/v1/traces`,
    ),
    2,
    /convex.site/,
  );
  assert.equal(elsewhere.requests.length, 0);
  const dry = await run.proctor(
    "artifact",
    "upload",
    "blindbench.json",
    "--endpoint",
    "https://a.convex.site/ingest/v1/traces",
    "--json",
  );
  assert.deepEqual(dry.json, { dry_run: true, records: 2, batches: [{ first: 1, last: 2 }] });
});

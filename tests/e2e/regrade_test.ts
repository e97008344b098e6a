import assert from "node:assert/strict";
import {
  appendFileSync,
  cpSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join, relative } from "node:path";
import { checksumsOf } from "../../adapters/store/checksums.ts";
import { writeRecord } from "../../adapters/store/staging.ts";
import { folder, proctor } from "../support/cli.ts";
import { assertRefused, FIX, LOCAL, readJson, shellTask } from "../support/runs.ts";

/** Two attempts each at a sound task and at one that cannot be read. Their solver counts its calls in `calls`. */
async function finishedRun(cwd) {
  const solver = `echo >> ${cwd}/calls; ${FIX}`;
  const { json } = await proctor([
    "run",
    "a",
    "b",
    ...LOCAL,
    "--command",
    solver,
    "--attempts",
    "2",
    "--json",
  ], { cwd });
  return { ...json, paths: json.attempts.map(({ dir }) => relative(json.run_root, dir)) };
}
const TASKS = { ...shellTask("a"), "b/task.json": "[" };

Deno.test("a copied run root is shown, verified and regraded with no database, task or solver", async () => {
  using home = folder(TASKS);
  using elsewhere = folder();
  const run = await finishedRun(home.path);
  cpSync(run.run_root, join(elsewhere.path, "runs/copy"), { recursive: true });
  for (const name of ["a", "b", "runs"]) rmSync(join(home.path, name), { recursive: true });
  const there = (...args) => proctor([...args, "--json"], { cwd: elsewhere.path });

  assert.deepEqual((await there("show", run.run_id.slice(0, 4))).json.summary, run.summary);
  assert.deepEqual((await there("verify", "copy")).json.problems, []);
  assert.deepEqual(readdirSync(join(elsewhere.path, "runs")), ["copy"]);
  assertRefused(await there("regrade", "copy"), 2, /--allow-commands/);

  const { json: again } = await there("regrade", "copy", "--allow-commands");
  assert.notEqual(again.run_id, run.run_id);
  assert.deepEqual([again.regrade_of, again.summary, again.changed], [run.run_id, run.summary, []]);
  assert.deepEqual(
    readFileSync(join(again.attempts[0].dir, "solver.diff")),
    readFileSync(join(elsewhere.path, "runs/copy", run.paths[0], "solver.diff")),
  );
  assert.deepEqual((await there("verify", again.run_id)).json.problems, []);
  assert.deepEqual((await there("resume", again.run_id)).json.summary, run.summary);
  assert.equal(readFileSync(join(home.path, "calls"), "utf8"), "\n\n");
});

Deno.test("verify names each kind of change, and regrade refuses those that would alter a verdict", async () => {
  using home = folder(TASKS);
  const run = await finishedRun(home.path);
  const [first, second] = run.paths;
  const task = `tasks/${readJson(run.attempts[0].dir, "report.json").task_hash}`;
  const edit = (path, from, to) =>
    writeFileSync(path, readFileSync(path, "latin1").replace(from, to), "latin1");
  const reseal = (dir, more = {}) => writeRecord(dir, { ...readJson(dir, "report.json"), ...more });
  const cases = [
    [(at) => edit(at(first, "solver.diff"), "+42", "+43"), `${first}/solver.diff: changed`, "refused"],
    [(at) => rmSync(at(first, "eval.log")), `${first}/eval.log: missing`, "refused"],
    [(at) => writeFileSync(at(first, "extra"), ""), `${first}/extra: added`, "refused"],
    [(at) => reseal(at(first), { verdict: "unresolved" }), `${first}/checksums.sha256: changed`, "refused"],
    [
      (at) => cpSync(at(second), at(first), { recursive: true }),
      `${first}/report.json: not the record`,
      "refused",
    ],
    [(at) => edit(at(task, "hidden.tar"), "-qx 42", "-qx 41"), `${task}: changed`, "refused"],
    [(at) => edit(at(task, "spec.json"), "right number", "wrong number"), `${task}: changed`, "refused"],
    [(at) => appendFileSync(at("plan.json"), " "), "plan.json: changed", "refused"],
    [(at) => edit(at("report.json"), '"error": 2', '"error": 0'), "report.json: changed"],
    [(at) => rmSync(at(first), { recursive: true }), `${first}: missing (attempt 1 of a under command)`],
    [(at) => renameSync(at(first), at(`${first}-2`)), `${first}-2: added`],
  ];
  for (const [change, problem, refused] of cases) {
    using copy = folder();
    cpSync(run.run_root, join(copy.path, "run"), { recursive: true });
    change((...path) => join(copy.path, "run", ...path));
    const { code, json } = await proctor(["verify", "run", "--json"], { cwd: copy.path });
    assert.equal(code, 1, problem);
    assert.ok(
      json.problems.some((found) => found.startsWith(problem)),
      `${problem} is not in ${json.problems}`,
    );
    if (!refused) continue;
    assertRefused(await proctor(["regrade", "run", "--allow-commands"], { cwd: copy.path }), 1, /restore it/);
  }
});

Deno.test("a run root whose plan is nested or filled past the limits is refused as damaged", async () => {
  const plans = {
    "nested more than 128": "[".repeat(100_000),
    "more than 2000000 values": `[${"{},".repeat(2e6)}{}]`,
  };
  for (const [limit, plan] of Object.entries(plans)) {
    using cwd = folder({ "run/plan.json": plan });
    assertRefused(await proctor(["show", "run"], { cwd: cwd.path }), 1, new RegExp(`is damaged .*${limit}`));
  }
});

Deno.test("regrade leaves out unfinished attempts and snapshots, and refuses when nothing else is there", async () => {
  using home = folder(TASKS);
  const run = await finishedRun(home.path);
  const here = (...args) => proctor([...args, "--json"], { cwd: home.path });
  const [first, second] = run.attempts.map(({ dir }) => dir);
  rmSync(first, { recursive: true });
  const { json: partial, stderr } = await here("regrade", run.run_id, "-o", "other/out");
  assert.match(stderr, /left out 1 attempt that never finished/);
  assert.deepEqual([partial.planned, partial.missing, partial.summary.resolved], [3, 0, 1]);
  assert.equal((await here("verify", partial.run_root)).code, 0);

  const record = readJson(second, "report.json");
  writeRecord(second, { ...record, capture: { ...record.capture, kind: "snapshot" } });
  writeFileSync(join(run.run_root, "checksums.sha256"), checksumsOf(run.run_root, ["plan.json"]));
  assertRefused(await here("regrade", run.run_id), 2, /snapshot/);
});

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, globSync, mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { folder, proctor, writeFiles } from "../support/cli.ts";
import { dockerTest, IS_LONG } from "../support/needs.ts";
import { assertRefused, LOCAL, shellTask } from "../support/runs.ts";
import { tree, writeTree } from "../support/trees.ts";

/** Set these to look further than CI does. */
const SEED = Number(process.env.PROCTOR_TEST_SEED ?? 1);
const TREES = process.env.PROCTOR_TEST_TREES && Number(process.env.PROCTOR_TEST_TREES);

/** One hash of every name, kind, execute bit, target and byte below `$1`. It owes nothing to proctor's own code. */
const DIGEST = String.raw`cd "$1" && find . ! -type d -exec sh -c 'for f; do
  { printf "%s/" "$f"; if [ -L "$f" ]; then readlink "$f"; else stat -c %A "$f" | cut -c4; cat "$f"; fi; } | sha256sum
done' sh {} + | sort | sha256sum`;
const digestOf = (dir) => execFileSync("sh", ["-c", DIGEST, "sh", dir], { encoding: "utf8" }).slice(0, 64);

/** The solver moves the whole tree, so that each file passes through the task's archive, a sandbox and a patch. */
async function survives(entries, sandbox) {
  using cwd = folder({ ...shellTask("a"), ...shellTask("b"), "a/hidden/digest.sh": DIGEST });
  const at = (...path) => join(cwd.path, ...path);
  writeTree(at("a/repo/before"), entries);
  const intact = `[ ! -d after ] || sh digest.sh after | grep -q ${
    digestOf(at("a/repo/before"))
  } || rm answer\n`;
  writeFiles(cwd.path, { "a/hidden/check.sh": intact + shellTask("a")["a/hidden/check.sh"] });
  const call = async (...args) => {
    const { code, stdout, stderr } = await proctor([...args, "--json"], { cwd: cwd.path });
    assert.equal(code, 0, `${args[0]}: ${stderr}${stdout}`);
    return JSON.parse(stdout);
  };
  const solver = "if [ -d before ]; then mv before after; fi; echo 42 > answer";
  const run = await call("run", "b", "a", "--command", solver, ...sandbox, "--strict", "-o", "runs/first");
  const patch = readFileSync(join(run.attempts.find(({ task_id }) => task_id === "a").dir, "solver.diff"));
  assert.ok(patch.includes("after/"));
  for (const archive of globSync(at("runs/first/tasks/*/*.tar"))) {
    assert.equal(statSync(archive).size % 512, 0);
  }

  await call("report", "runs/first", "-o", "report.html");
  assert.match(readFileSync(at("report.html"), "utf8").slice(-20), /<\/html>\s*$/);
  const { output, predictions } = await call(
    "export",
    "predictions",
    "runs/first",
    "-o",
    "predictions.jsonl",
  );
  assert.equal(readFileSync(output, "utf8").trimEnd().split("\n").map((line) => JSON.parse(line)).length, 2);
  assert.equal(predictions, 2);
  await call("run", "a", "--predictions", output, ...sandbox, "-o", "runs/exported");

  cpSync(at("runs/first"), at("moved"), { recursive: true });
  for (const name of ["a", "b", "runs/first"]) rmSync(at(name), { recursive: true });
  await call("verify", "moved");
  assert.equal((await call("regrade", "moved", "--allow-commands", "-o", "runs/again")).summary.resolved, 2);
  await call("verify", "runs/again");
}

function forAnyTree(numRuns, sandbox) {
  const property = fc.asyncProperty(
    tree({ minLength: 8, maxLength: 40 }),
    (entries) => survives(entries, sandbox),
  );
  return fc.assert(property, { seed: SEED + sandbox.length, numRuns: TREES || numRuns, endOnFailure: true });
}

const CLAIM = "any tree of files is run, reported, exported, verified and regraded whole";
Deno.test(CLAIM, () => forAnyTree(IS_LONG ? 4 : 2, LOCAL));
dockerTest(`${CLAIM} in Docker`, () => forAnyTree(1, []));

Deno.test("a name that is not UTF-8 is refused as such", async () => {
  using cwd = folder(shellTask("a"));
  mkdirSync(join(cwd.path, "a/repo/data"));
  execFileSync("sh", ["-c", String.raw`touch "$(printf 'caf\351')"`], { cwd: join(cwd.path, "a/repo/data") });
  const result = await proctor(["run", "a", "--solver", "golden", ...LOCAL], { cwd: cwd.path });
  execFileSync("rm", ["-r", "a"], { cwd: cwd.path });
  assertRefused(result, 2, /the name of .*data\/caf. is not UTF-8; rename it/);
});

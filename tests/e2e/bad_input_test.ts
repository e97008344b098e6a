import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { folder, proctor } from "../support/cli.ts";
import { dockerTest } from "../support/needs.ts";
import { assertRefused, containersOf, LOCAL, mockPack, shellTask } from "../support/runs.ts";

const FILES = {
  ...shellTask("good"),
  ...shellTask("solved", { answer: "42" }),
  ...shellTask("malformed"),
  "malformed/task.json": '{"version": 1,',
  "twins/a/task.json": "{}",
  "twins/b/a/task.json": "{}",
  "pack.yaml": mockPack(1),
  "taken/keep.txt": "mine",
  "other.jsonl": '{"instance_id": "other", "model_patch": ""}\n',
  "stale.diff": "diff --git a/answer b/answer\n--- a/answer\n+++ b/answer\n@@ -1 +1 @@\n-7\n+42\n",
};
const GOLDEN = ["--solver", "golden"];

const REFUSALS = [
  [["good", ...GOLDEN], /Docker/],
  [["malformed", ...GOLDEN, ...LOCAL], /malformed\/task\.json/],
  [["absent", ...GOLDEN], /absent does not exist/],
  [["solved", ...GOLDEN, ...LOCAL], /answer/],
  [["good", ...GOLDEN, "--sandbox", "local"], /--allow-commands/],
  [["good", ...LOCAL], /give --solver/],
  [["good", "--solver", "goldn"], /goldn.*golden/],
  [["good", "--solver", "patch"], /--patch FILE/],
  [["good", "--solver", "command"], /--command LINE/],
  [["good", ...GOLDEN, "--command", "true"], /--command is for the solver "command"/],
  [["good", "--patch", "stale.diff", "--command", "true"], /exclude each other/],
  [["good", "--patch", "absent.diff", ...LOCAL], /absent\.diff does not exist/],
  [["good", "--predictions", "other.jsonl", ...LOCAL], /predicts other, but the tasks are good/],
  [["good", "--solver", "agent", "--model", "gpt"], /PROVIDER\/NAME/],
  [["good", ...GOLDEN, "--option", "colour=red"], /solver\.KEY=VALUE/],
  [["good", ...GOLDEN, "--option", "solver.colour=red"], /colour/],
  [["good", ...GOLDEN, "--attempts", "1001"], /1 to 1000/],
  [["twins", ...GOLDEN, ...LOCAL], /both have the task id "a"/],
  [["pack.yaml", ...GOLDEN], /a pack names its own configurations/],
];

Deno.test("run refuses bad input with one line and exit 2, before it writes a run root", async () => {
  using cwd = folder(FILES);
  const env = { DOCKER_HOST: `unix://${cwd.path}/no-engine.sock` };
  for (const [args, pattern] of REFUSALS) {
    const result = await proctor(["run", ...args, "-o", "out", "--json"], { cwd: cwd.path, env });
    assertRefused(result, 2, pattern);
    assert.match(result.json.error.message, pattern);
    assert.ok(!existsSync(join(cwd.path, "out")), args.join(" "));
  }
});

Deno.test("an existing output folder is refused and left as it was", async () => {
  using cwd = folder(FILES);
  assertRefused(
    await proctor(["run", "pack.yaml", "-o", "taken"], { cwd: cwd.path }),
    2,
    /taken already exists/,
  );
  assert.deepEqual(readdirSync(join(cwd.path, "taken")), ["keep.txt"]);
});

Deno.test("an unknown run is exit 1 for every command that takes one", async () => {
  using cwd = folder(FILES);
  for (const command of ["show", "verify", "resume", "regrade"]) {
    assertRefused(await proctor([command, "f00d"], { cwd: cwd.path }), 1, /no run "f00d"/);
    assertRefused(await proctor([command, "taken"], { cwd: cwd.path }), 1, /not a proctor run root/);
  }
});

Deno.test("a solver that fails or times out is told from one that answers wrongly", async () => {
  using cwd = folder(FILES);
  const printed = async (...flags) =>
    (await proctor(["run", "good", ...LOCAL, ...flags], { cwd: cwd.path })).stdout;
  assert.match(
    await printed("--command", "no-such-agent"),
    /note: the solver failed: .* 127: .*no-such-agent/,
  );
  assert.match(
    await printed("--command", "sleep 60", "--timeout", "1", "--attempts", "2"),
    /unresolved \(solver timed out\)/,
  );
});

Deno.test("a golden patch that does not apply, and tests that report nothing, are the task's faults", async () => {
  using cwd = folder({
    ...FILES,
    ...shellTask("mute"),
    "good/patch.diff": FILES["stale.diff"],
    "mute/hidden/check.sh": "",
  });
  const run = (...args) => proctor([...args, ...LOCAL], { cwd: cwd.path });
  assertRefused(await run("run", "good", ...GOLDEN), 2, /golden patch of good does not apply/);
  assertRefused(await run("run", "mute", ...GOLDEN), 2, /gives no result that can be read/);
  assertRefused(await run("validate", "mute", "--with-gold"), 2, /gives no result that can be read/);
});

Deno.test("an edited verdict is believed by no command", async () => {
  using cwd = folder(FILES);
  const { json } = await proctor(["run", "good", "--solver", "null", ...LOCAL, "--json"], { cwd: cwd.path });
  const path = join(json.attempts[0].dir, "report.json");
  writeFileSync(path, readFileSync(path, "utf8").replace('"unresolved"', '"resolved"'));
  for (const command of ["show", "compare", "report"]) {
    assertRefused(await proctor([command, json.run_id], { cwd: cwd.path }), 1, /does not match its checksum/);
  }
});

dockerTest("a missing image is refused by name", async () => {
  await using registry = createServer((_, response) => response.writeHead(404).end());
  await new Promise((listening) => registry.listen(0, "127.0.0.1", listening));
  using cwd = folder(FILES);
  const image = `127.0.0.1:${registry.address().port}/absent:1`;
  const result = await proctor(["run", "good", ...GOLDEN, "--image", image, "-o", "out"], { cwd: cwd.path });
  assertRefused(result, 2, /absent:1/);
  assert.ok(!existsSync(join(cwd.path, "out")));
});

dockerTest("a patch that does not apply is unresolved, says why, and leaves no container", async () => {
  using cwd = folder(FILES);
  const { code, json } = await proctor(["run", "good", "--patch", "stale.diff", "--json"], { cwd: cwd.path });
  assert.equal(code, 1);
  assert.equal(json.attempts[0].verdict, "unresolved");
  assert.match(json.attempts[0].reason, /^.*apply.*$/);
  assert.deepEqual(containersOf(json.run_id), []);
});

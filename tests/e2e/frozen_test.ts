/** A folder of `tests/frozen` that is named for a release has what it stored, and in `printed.json` what it said. */
import assert from "node:assert/strict";
import { cpSync, globSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { folder, proctor, ROOT } from "../support/cli.ts";
import { LOCAL, shellTask, sql } from "../support/runs.ts";

const FROZEN = join(ROOT, "tests/frozen");

for (const release of readdirSync(FROZEN).filter((name) => /^[\d.]+$/.test(name))) {
  Deno.test(`what ${release} stored opens whole`, async (t) => {
    using copy = folder();
    cpSync(join(FROZEN, release), copy.path, { recursive: true });
    const read = (path) => readFileSync(join(copy.path, path), "utf8");
    const json = async (line, ...more) => {
      const result = await proctor([...line.split(" "), ...more, "--json"], { cwd: copy.path });
      assert.equal(result.code, 0, `${line}: ${result.stderr}`);
      return result.json;
    };
    const printed = JSON.parse(read("printed.json").replaceAll("<copy>", copy.path));

    await t.step("every key is still printed, with the same value", async () => {
      for (const [line, then] of Object.entries(printed)) {
        assert.partialDeepStrictEqual(await json(line), then);
      }
    });

    await t.step("the database keeps its rows", () => {
      const count = (table) => sql(join(copy.path, "runs"), `SELECT count(*) AS n FROM ${table}`)[0].n;
      assert.deepEqual(["runs", "attempts", "tests"].map(count), [3, 4, 6]);
    });

    await t.step("no output replaces a file of the run", async () => {
      const own = globSync("runs/graded/{*.*,tasks/*/spec.json,results/*/*/solver.diff}", { cwd: copy.path });
      assert.ok(own.length >= 10, own.join());
      for (const command of [["report"], ["export", "predictions", "--configuration", "agent-openai-able"]]) {
        for (const path of [...own, "runs/graded/.lock", "runs/graded/.activity.json"]) {
          const { code, stderr } = await proctor([...command, "runs/graded", "-o", path], { cwd: copy.path });
          assert.deepEqual([code, /run's own files/.test(stderr)], [2, true], `${path}: ${stderr}`);
        }
      }
    });

    await t.step("checksums hold, and exports come out the same", async () => {
      const evidence = "runs/graded/mogil.harbor-evidence.jsonl";
      const before = read(evidence);
      await json("evidence re-export runs/graded");
      await json("export blindbench runs/mock");
      assert.equal(read(evidence), before);
      for (const run of ["graded", "mock"]) assert.deepEqual((await json(`verify runs/${run}`)).problems, []);
    });

    await t.step("the report has the trajectory and the judge's scores", async () => {
      await json("report runs/graded -o report.html");
      for (const text of ["echo 43", "fix_quality"]) assert.ok(read("report.html").includes(text), text);
    });

    await t.step("a run is resumed and regraded, and its bundle is still valid", async () => {
      for (const command of ["resume", "regrade"]) {
        assert.equal((await json(`${command} runs/unfinished --allow-commands`)).summary.resolved, 2);
      }
      await json("validate answer --with-gold", ...LOCAL);
    });
  });
}

Deno.test("the plugins that 0.1.0's `plugin new` wrote pass today's suite, and grade a task together", async () => {
  using work = folder(shellTask("task"));
  const plugins = ["solver", "sandbox"].map((kind) => join(FROZEN, `0.1.0-plugins/${kind}.ts`));
  for (const path of plugins) {
    const { json } = await proctor(["plugin", "test", path, "--json"], { cwd: work.path });
    assert.deepEqual([json.passed > 3, json.checks.filter(({ status }) => status === "failed")], [true, []]);
  }
  const flags = "--solver old-solver --solver golden --sandbox old-sandbox --allow-commands --json".split(
    " ",
  );
  const { json } = await proctor(
    ["run", "task", ...plugins.flatMap((path) => ["--plugin", path]), ...flags],
    { cwd: work.path },
  );
  assert.deepEqual(json.attempts.map(({ verdict }) => verdict), ["unresolved", "resolved"]);
});

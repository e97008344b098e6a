import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { blindBench } from "../support/blindbench.ts";
import { LEDGER, pytestBundle } from "../support/bundles.ts";
import { proctor, ROOT } from "../support/cli.ts";
import { dockerTest, IMAGES } from "../support/needs.ts";
import { configuration, packFolder, SOLUTIONS, task } from "../support/packs.ts";
import { scriptedModel } from "../support/scripted_model.ts";

const read = (...path) => readFileSync(join(...path), "utf8");
const bash = (command) => [{ name: "bash", arguments: { command } }];
const stateOf = ({ dir }) => JSON.parse(read(dir, "report.json")).evidence;

dockerTest("Pi in Docker takes a two-arm pack to eligible evidence, a paired CSV and an upload", async () => {
  const fixture = (name) => [`calculator/${name}`, read(ROOT, "packs/fixtures/coding/calculator", name)];
  const verifier = { argv: ["python", "/tests/hidden_verify.py", "/workspace"], stdout_contains: "passed" };
  const arm = (id, provider, model) =>
    configuration({
      id,
      provider,
      model,
      adapter: "harbor",
      environment_type: "docker",
      harness: { name: "pi", version: "1.0" },
    });
  using home = packFolder({
    tasks: [
      task({
        prompt: "Fix calculator.py:",
        fixture: "calculator",
        privacy_class: "public",
        timeout_seconds: 240,
        verifier,
      }),
    ],
    configurations: [
      arm("direct-arm", "anthropic", "claude-sonnet-4-6"),
      arm("routed-arm", "openrouter", "lab/orion-7"),
    ],
  }, Object.fromEntries(["calculator.py", "verify.py"].map(fixture)));
  await using model = await scriptedModel((request) => [
    {
      reasoning: "Swap them.",
      calls: bash(`${SOLUTIONS["calculator.py"]}; echo 'token = 1' | tee Dockerfile; pwd`),
    },
    { text: `I am ${request.model}, and I copied ${request.key}.` },
  ]);
  await using server = await blindBench();
  const run = async (...args) => {
    const result = await proctor([...args, "--json"], {
      cwd: home.path,
      env: { ...model.env, BLINDBENCH_AUTOMATION_TOKEN: "t".repeat(20) },
    });
    assert.equal(result.code, 0, result.stderr);
    return result.json;
  };

  const { attempts } = await run(
    "run",
    home.pack,
    "--allow-agents",
    "--image",
    IMAGES.python,
    "-o",
    home.out,
  );
  assert.deepEqual(attempts.map(stateOf), Array(2).fill({ state: "quality_eligible", reasons: [] }));
  const file = join(home.out, "mogil.harbor-evidence.jsonl");
  const written = read(file);
  await run("evidence", "re-export", home.out);
  assert.equal(read(file), written);
  await run("verify", home.out);

  await run(
    "export",
    "paired-comparison",
    home.out,
    "--candidate-a",
    "direct-arm",
    "--candidate-b",
    "routed-arm",
    "-o",
    "pairs.csv",
  );
  const [row] = parse(read(home.path, "pairs.csv"), { columns: true });
  const said = "I am [PROVENANCE_REDACTED], and I copied [REDACTED].";
  assert.deepEqual([row.candidate_a, row.candidate_b, row.candidate_b_model], [
    said,
    said,
    "openrouter/lab/orion-7",
  ]);

  assert.equal(
    (await run("evidence", "upload", file, "--endpoint", server.endpoint, "--confirm")).counts.imported,
    2,
  );
  for (const { reviewer } of server.requests[0].body.runs) {
    assert.doesNotMatch(
      JSON.stringify(reviewer),
      /claude|anthropic|orion|openrouter|-arm|sk-|\/workspace|toolu_/i,
    );
    assert.match(reviewer.evidence.patch, /\+token \u2060= 1/);
  }
});

dockerTest(
  "a bundle's wrong answer is exported without its hidden tests, and its golden run is a fixture",
  async () => {
    using bundle = pytestBundle();
    await using model = await scriptedModel([{ calls: bash("echo '# not a fix' >notes.py") }, {
      text: "Done.",
    }]);
    const run = async (...args) =>
      (await proctor(["run", ".", ...args, "--json"], { cwd: bundle.path, env: model.env })).json;

    const wrong = await run("--solver", "agent", "--model", "openai/scripted");
    assert.equal(stateOf(wrong.attempts[0]).state, "insufficient");
    const { outcomes, reviewer } = JSON.parse(read(wrong.run_root, "mogil.harbor-evidence.jsonl"));
    assert.deepEqual([outcomes.verifier, outcomes.evidence_completeness], ["failed", "complete"]);
    const assertions = LEDGER.hiddenTest.match(/assert .*/g);
    assert.ok(assertions.some((line) => read(wrong.attempts[0].dir, "verifier/stdout.txt").includes(line)));
    assert.ok(!assertions.some((line) => reviewer.evidence.verifier_stdout.includes(line)));

    assert.equal(stateOf((await run("--solver", "golden")).attempts[0]).state, "fixture_complete");
  },
);

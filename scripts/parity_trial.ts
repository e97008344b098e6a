/** The whole parity run, against the stand-in for Daytona. Its 18 attempts, one at a time, are too slow for CI. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { folder, proctor } from "../tests/support/cli.ts";
import { daytonaStandIn, PINNED_IMAGE } from "../tests/support/daytona/stand_in.ts";
import { dockerTest } from "../tests/support/needs.ts";
import { SOLUTIONS } from "../tests/support/packs.ts";
import { piImage } from "../tests/support/pi.ts";
import { scriptedModel } from "../tests/support/scripted_model.ts";

const json = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));
const SECRETS = [
  { name: "mogil-anthropic-smoke", hosts: ["api.anthropic.com"] },
  { name: "mogil-openrouter-parity", hosts: ["openrouter.ai"] },
];

dockerTest("the parity matrix gives 18 eligible attempts with real Pi, and nine paired cases", async () => {
  await using model = await scriptedModel(({ prompt }) => {
    const [, command] = Object.entries(SOLUTIONS).find(([file]) => prompt.includes(file));
    return [{ calls: [{ name: "bash", arguments: { command } }] }, {
      text: "It now does what its docstring says.",
    }];
  });
  const secrets = SECRETS.map((secret) => ({ ...secret, value: model.key }));
  await using daytona = await daytonaStandIn({
    image: await piImage(),
    secrets,
    modelUrl: model.url,
    pageSize: 1,
  });
  using work = folder();
  const options = {
    cwd: work.path,
    env: { ...daytona.env, MOGIL_RUN_DAYTONA_PARITY: "1" },
    timeoutMs: 900_000,
  };
  const run = await proctor(["run-daytona-parity", "--image", PINNED_IMAGE, "-o", "out", "--json"], options);
  assert.deepEqual(run.json.parity, { accepted: true, problems: [] }, run.stderr);
  assert.deepEqual([run.code, run.json.summary.resolved, daytona.sandboxes.size], [0, 18, 0]);
  assert.equal(daytona.created.filter(({ secrets }) => secrets).length, 18);
  assert.deepEqual(
    new Set(model.requests.map(({ model }) => model)),
    new Set(["claude-sonnet-4-6", "anthropic/claude-sonnet-4.6"]),
  );

  const { dir } = run.json.attempts[0];
  const receipts = ["agent", "verifier"].map((role) => json(dir, `environment/provider-policy-${role}.json`));
  assert.deepEqual(receipts.map(({ effective }) => effective.allowed_hosts), [["api.anthropic.com"], []]);
  assert.deepEqual(
    json(dir, "cleanup.json").deletion_receipts.map(({ sandbox_id, status }) => [sandbox_id, status]),
    receipts.map(({ sandbox_id }) => [sandbox_id, "confirmed"]),
  );
  const reviewed = JSON.stringify(
    json(work.path, "out/mogil.harbor-evidence.json").map(({ reviewer }) => reviewer),
  );
  assert.doesNotMatch(reviewed, /daytona|mogil-anthropic|openrouter|dtn_/i);

  const arms = ["--candidate-a", "anthropic-direct", "--candidate-b", "openrouter-routed"];
  const paired = await proctor(["export", "paired-comparison", "out", ...arms, "-o", "pairs.csv"], options);
  assert.equal(paired.code, 0, paired.stderr);
  assert.equal(parse(readFileSync(join(work.path, "pairs.csv")), { columns: true }).length, 9);
});

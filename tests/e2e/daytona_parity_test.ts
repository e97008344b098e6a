import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { folder, proctor } from "../support/cli.ts";
import { daytonaStandIn, PINNED_IMAGE } from "../support/daytona/stand_in.ts";
import { dockerTest } from "../support/needs.ts";
import { SOLUTIONS } from "../support/packs.ts";
import { piImage } from "../support/pi.ts";
import { scriptedModel } from "../support/scripted_model.ts";

const test = (name, fn) => Deno.test({ name, fn, sanitizeOps: false, sanitizeResources: false });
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

test("the parity run refuses before any output or sandbox", async () => {
  const [anthropic, openrouter] = SECRETS;
  for (
    const [env, secrets, message] of [
      [{ MOGIL_RUN_DAYTONA_PARITY: "" }, SECRETS, /set MOGIL_RUN_DAYTONA_PARITY=1/],
      [{ TERMINAL_DAYTONA_IMAGE: "runtime:latest" }, SECRETS, /pinned by digest/],
      [{ DAYTONA_API_KEY: "" }, SECRETS, /no Daytona credentials/],
      [{ DAYTONA_API_KEY: "dtn_revoked_key" }, SECRETS, /401: invalid credentials/],
      [{ OPENROUTER_API_KEY: "sk-or-plaintext" }, SECRETS, /OPENROUTER_API_KEY is set here/],
      [{}, [anthropic], /no secret named mogil-openrouter-parity/],
      [{}, [...SECRETS, anthropic], /several secrets named mogil-anthropic-smoke/],
      [{}, [anthropic, { ...openrouter, hosts: [] }], /may be sent to any host/],
      [
        {},
        [anthropic, { ...openrouter, hosts: ["openrouter.ai", "b.invalid"] }],
        /may be sent to openrouter\.ai, b\./,
      ],
    ]
  ) {
    await using daytona = await daytonaStandIn({ secrets, pageSize: 1 });
    using work = folder();
    const allowed = { ...daytona.env, MOGIL_RUN_DAYTONA_PARITY: "1", TERMINAL_DAYTONA_IMAGE: PINNED_IMAGE };
    const run = await proctor(["run-daytona-parity", "-o", "out"], {
      cwd: work.path,
      env: { ...allowed, ...env },
    });
    assert.match(run.stderr, message);
    assert.deepEqual([run.code, existsSync(join(work.path, "out")), daytona.created], [2, false, []]);
  }
});

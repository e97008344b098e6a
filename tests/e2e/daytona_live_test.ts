import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { proctor, ROOT } from "../support/cli.ts";
import { testWith } from "../support/needs.ts";
import { configuration, packFolder, task } from "../support/packs.ts";

const { env } = process;

/** The one test that spends money: it uses the real Daytona and the real model. */
async function smoke() {
  const { TERMINAL_DAYTONA_IMAGE: image = "", MOGIL_DAYTONA_SECRET_REF: secret } = env;
  const hasJwt = env.DAYTONA_JWT_TOKEN && env.DAYTONA_ORGANIZATION_ID;
  assert.ok(
    env.DAYTONA_API_KEY || hasJwt,
    "set DAYTONA_API_KEY, or DAYTONA_JWT_TOKEN and DAYTONA_ORGANIZATION_ID",
  );
  assert.ok(/@sha256:[0-9a-f]{64}$/.test(image), "set TERMINAL_DAYTONA_IMAGE to NAME@sha256:DIGEST");
  assert.ok(
    secret,
    "set MOGIL_DAYTONA_SECRET_REF to the name of a secret that allows only api.anthropic.com",
  );

  using made = packFolder({
    tasks: [task({
      prompt: "Make evaluate in calculator.py do what its docstring says.",
      fixture: "calculator",
      timeout_seconds: 180,
      verifier: { argv: ["python", "/tests/hidden_verify.py", "/workspace"], timeout_seconds: 30 },
    })],
    configurations: [configuration({
      adapter: "harbor-daytona",
      provider: "anthropic",
      model: "claude-sonnet-4-6",
      harness: { name: "proctor-pi", version: "1" },
      environment_policy: {
        ...{ image, cpus: 2, memory_mb: 4096, storage_mb: 8192, max_lifetime_minutes: 30 },
        ...{ network_mode: "allowlist", allowed_hosts: ["api.anthropic.com"] },
        secret_refs: { ANTHROPIC_API_KEY: `ref:${secret}` },
      },
      options: { sandbox: { secret_hosts: { [secret]: "api.anthropic.com" } } },
    })],
  });
  cpSync(join(ROOT, "packs/fixtures/coding/calculator"), join(made.path, "calculator"), { recursive: true });
  const run = await proctor(["run", made.pack, "-o", made.out, "--allow-agents", "--strict", "--json"], {
    env: Object.fromEntries(Object.entries(env).filter(([name]) => name.startsWith("DAYTONA_"))),
    timeoutMs: 45 * 60_000,
  });
  assert.equal(run.code, 0, run.stderr);
  const { evidence, sandboxes } = JSON.parse(
    readFileSync(join(run.json.attempts[0].dir, "report.json"), "utf8"),
  );
  assert.deepEqual(evidence, { state: "quality_eligible", reasons: [] });
  assert.deepEqual(sandboxes.map(({ removal }) => removal.status), ["confirmed", "confirmed"]);
}

testWith(
  "MOGIL_RUN_DAYTONA_SMOKE=1",
  env.MOGIL_RUN_DAYTONA_SMOKE === "1",
  "Pi repairs a file on live Daytona",
  smoke,
  {
    optional: true,
  },
);

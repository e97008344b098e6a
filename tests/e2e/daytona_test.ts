import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pytestBundle } from "../support/bundles.ts";
import { folder, proctor } from "../support/cli.ts";
import { API_KEY, daytonaStandIn, PINNED_IMAGE, refusal } from "../support/daytona/stand_in.ts";
import { dockerTest } from "../support/needs.ts";
import { configuration, packFolder, task } from "../support/packs.ts";

const test = (name, fn) => Deno.test({ name, fn, sanitizeOps: false, sanitizeResources: false });
const json = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));
const SECRETS = [{ name: "mogil-anthropic-smoke", hosts: ["api.anthropic.com"] }];
const on = (route, fault) => ({ intercept: (seen) => seen.route === route ? fault() : undefined });

/** Runs one attempt of a small pack, and returns its report and how many sandboxes are left. */
async function attemptUnder(script, { adapter = "null", image = PINNED_IMAGE, verifier = ["false"] } = {}) {
  await using daytona = await daytonaStandIn({ secrets: SECRETS, ...script });
  const environment_policy = {
    ...{ image, cpus: 2, memory_mb: 2048, storage_mb: 4096, network_mode: "allowlist" },
    ...{
      allowed_hosts: ["api.anthropic.com"],
      secret_refs: { ANTHROPIC_API_KEY: "ref:mogil-anthropic-smoke" },
    },
  };
  using made = packFolder({
    tasks: [
      task({ fixture: "fx", timeout_seconds: 300, verifier: { argv: verifier, timeout_seconds: 300 } }),
    ],
    configurations: [
      configuration({ adapter, provider: "anthropic", sandbox: "daytona", environment_policy }),
    ],
  }, { "fx/verify.py": "x", "fx/a.txt": "a" });
  const env = { ...daytona.env, PROCTOR_CACHE_DIR: join(made.path, "cache") };
  const run = await proctor(["run", made.pack, "-o", made.out, "--allow-agents", "--json"], { env });
  assert.ok(!(run.stdout + run.stderr).includes(API_KEY));
  const { dir } = run.json.attempts[0];
  return { ...json(dir, "report.json"), stderr: run.stderr, left: [...daytona.sandboxes.keys()] };
}

dockerTest("each fault gives its error, and leaves no sandbox unaccounted for", async (t) => {
  const forSolver = (change) => ({ report: ({ name }) => name.includes("solver") ? change : undefined });
  const echoing = (change) => ({ report: () => change });
  const creating = (...answer) => on("POST /sandbox", () => refusal(...answer));
  const cases = {
    "failed build": ["image_unavailable", {}, { image: PINNED_IMAGE.replace(/1$/, "2") }],
    "failed start": ["sandbox_failed", echoing({ state: "error" })],
    "less memory": ["policy_unverified", echoing({ memory: 1 })],
    "unreported disk": ["policy_unverified", echoing({ disk: undefined })],
    "open network": ["policy_unverified", echoing({ networkBlockAll: false })],
    "other labels": ["policy_unverified", echoing({ labels: {} })],
    "longer life": ["policy_unverified", echoing({ autoDestroyAt: "2999-01-01T00:00:00Z" })],
    "more hosts": ["policy_unverified", forSolver({ domainAllowList: "api.anthropic.com,b.invalid" })],
    "tier refusal": [
      "daytona_network",
      creating(400, "Network access is restricted and cannot be overridden"),
    ],
    "quota": ["daytona_quota", creating(400, "Total CPU limit exceeded")],
    "echoed key": ["daytona_auth", creating(403, `${API_KEY} may not create`)],
    "endless rate limit": [
      "daytona_rate_limit",
      creating(429, "slow down", { "Retry-After-sandbox-create": "3600" }),
    ],
    "every reply to create lost": [undefined, {
      intercept: ({ route, nth }) => route === "POST /sandbox" && nth < 3 ? "lose" : undefined,
    }],
    "outage": ["daytona_unavailable", on("POST /sandbox", () => "lose")],
    "no Python": ["bad_image", {}, { verifier: ["python2", "/tests/hidden_verify.py"] }],
    "no Pi": ["unsupported_image", {}, { adapter: "harbor" }],
  };
  const endless = attemptUnder({ deletionReads: Infinity });
  const stuck = attemptUnder({ deletionReads: Infinity, ...echoing({ cpu: 1 }) });
  const runs = Object.entries(cases).map(([name, [code, ...given]]) => [name, code, attemptUnder(...given)]);
  await Promise.allSettled([endless, stuck, ...runs.map(([, , run]) => run)]);
  for (const [name, code, run] of runs) {
    await t.step(name, async () => {
      const { error, evidence, left } = await run;
      assert.deepEqual([error?.code, evidence.state, left], [code, "insufficient", []], error?.message);
    });
  }
  await t.step("deletions that never finish", async () => {
    const { sandboxes, evidence, left, stderr } = await endless;
    assert.deepEqual(sandboxes.map(({ removal }) => removal.status), ["failed", "failed"]);
    assert.match(evidence.reasons.join(), /is not confirmed/);
    for (const id of left) assert.ok(stderr.includes(id), id);
    const { error, left: [id] } = await stuck;
    assert.deepEqual([error.code, error.message.includes(id)], ["cleanup_unconfirmed", true]);
  });
});

dockerTest("a bundle with a pinned image runs on Daytona", async () => {
  await using daytona = await daytonaStandIn();
  using bundle = pytestBundle();
  using work = folder();
  const run = (image) =>
    proctor(["run", bundle.path, "--solver", "golden", "--sandbox", "daytona", "--image", image, "--json"], {
      cwd: work.path,
      env: daytona.env,
    });
  assert.equal((await run("runtime:latest")).json.error.code, "image_not_pinned");
  const { json: { attempts: [{ verdict, dir }] }, stderr } = await run(PINNED_IMAGE);
  assert.equal(verdict, "resolved", stderr);
  assert.deepEqual([json(dir, "report.json").evidence.state, daytona.sandboxes.size], [
    "fixture_complete",
    0,
  ]);
});

test("the reaper deletes only what a fresh read shows to be managed and expired", async () => {
  await using daytona = await daytonaStandIn({ staleListing: true, deletionReads: 1, pageSize: 2 });
  const plant = (expiry, more = {}) =>
    daytona.add({
      labels: { "harbor.managed": "true", "mogil.managed": "true", "mogil.expires_at": expiry, ...more },
    });
  const [past, future] = ["2020-01-01T00:00:00.123456+00:00", "2999-01-01T00:00:00+00:00"];
  const [, , extended, vanished] = [past, past, past, past].map((expiry) => plant(expiry));
  const spared = [
    extended,
    plant(future),
    plant("2020-01-01T00:00:00"),
    plant(past, { "harbor.managed": "no" }),
  ];
  const reap = (...flags) => proctor(["sandbox", "reap-daytona", ...flags], { env: daytona.env });
  assert.equal(
    (await reap("--scan-limit", "3", "--delete-limit", "1")).stdout,
    "scanned=3 expired=3 deleted=1 remaining=3\n",
  );
  extended.labels["mogil.expires_at"] = future;
  daytona.sandboxes.delete(vanished.id);
  assert.equal((await reap()).stdout, "scanned=6 expired=4 deleted=3 remaining=3\n");
  assert.deepEqual([...daytona.sandboxes.values()], spared);
  assert.equal((await reap("--scan-limit", "501")).code, 2);
});

dockerTest("the backend passes the conformance suite", async () => {
  await using daytona = await daytonaStandIn();
  const run = await proctor(["plugin", "test", "daytona", "--image", PINNED_IMAGE], {
    env: daytona.env,
    timeoutMs: 900_000,
  });
  assert.deepEqual([run.code, daytona.sandboxes.size], [0, 0], run.stdout + run.stderr);
});

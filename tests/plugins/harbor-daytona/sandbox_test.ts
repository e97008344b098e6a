import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { randomBytes } from "node:crypto";
import { CALL, providerFor, SPEC } from "../../support/daytona/provider.ts";
import { API_KEY, daytonaStandIn, refusal } from "../../support/daytona/stand_in.ts";
import { dockerTest } from "../../support/needs.ts";

const test = (name, fn) => Deno.test({ name, fn, sanitizeOps: false, sanitizeResources: false });
/** Answers the image check, so that no container is needed. */
const withoutDocker = ({ route }) =>
  route === "POST /process/execute" ? Response.json({ exitCode: 0, result: "0:0\n" }) : undefined;

async function exec(sandbox, script, more = {}) {
  const [out, err] = [[], []];
  const status = await sandbox.exec({
    argv: ["sh", "-c", script],
    cwd: sandbox.workdir,
    stdout: (chunk) => void out.push(chunk),
    stderr: (chunk) => void err.push(chunk),
    timeoutMs: 120_000,
    signal: CALL.signal,
    ...more,
  });
  return { ...status, stdout: Buffer.concat(out), stderr: Buffer.concat(err) };
}

test("only a solver's sandbox gets secrets and hosts, and every sandbox gets labels and a lifetime", async () => {
  await using daytona = await daytonaStandIn({
    intercept: withoutDocker,
    secrets: [{ name: "k", hosts: ["m.invalid"] }],
  });
  const provider = await providerFor(daytona.env);
  const options = { secret_refs: { KEY: "ref:k" }, allowed_hosts: ["m.invalid"], max_lifetime_minutes: 7 };
  for (const role of ["solver", "verifier", "setup", "parser"]) {
    const sandbox = await provider.create({ ...SPEC, role }, { ...CALL, options });
    const { secrets, domainAllowList, networkBlockAll, ttlMinutes, autoStopInterval, labels, env } = daytona
      .created.at(-1);
    assert.deepEqual(
      [secrets, domainAllowList, networkBlockAll],
      role === "solver" ? [[{ KEY: "k" }], "m.invalid", undefined] : [undefined, undefined, true],
    );
    assert.deepEqual([ttlMinutes, autoStopInterval, env, labels["mogil.attempt"]], [
      7,
      0,
      undefined,
      "attempt",
    ]);
    const { receipt } = await sandbox.describe();
    assert.deepEqual(
      [receipt.status, receipt.sandbox_id, receipt.create_parameters.secret_references_attached],
      ["verified", sandbox.id, role === "solver"],
    );
    daytona.sandboxes.get(sandbox.id).memory = 0.5;
    assert.equal((await sandbox.describe()).receipt.status, "unverified");
    assert.deepEqual((await provider.list(CALL)).map(({ id, owner }) => [id, owner]), [[
      sandbox.id,
      SPEC.owner,
    ]]);
    assert.deepEqual(await sandbox.remove(), { status: "confirmed" });
  }
});

test("a create that is lost, either way, makes one sandbox", async () => {
  for (const fault of ["drop", "lose", refusal(502, "bad gateway")]) {
    const intercept = (seen) => seen.route === "POST /sandbox" && !seen.nth ? fault : withoutDocker(seen);
    await using daytona = await daytonaStandIn({ intercept });
    const sandbox = await (await providerFor(daytona.env)).create(SPEC, CALL);
    assert.deepEqual([[...daytona.sandboxes.keys()], daytona.created.length], [[sandbox.id], 1]);
  }
});

test("a create that is cancelled in flight leaves nothing", async () => {
  for (const [route, fault] of [["POST /sandbox"], ["POST /sandbox", "lose"], ["GET /sandbox/:id"]]) {
    const cancel = new AbortController();
    const intercept = (seen) =>
      seen.route === route && !seen.nth ? (cancel.abort(new Error("stop")), fault) : undefined;
    await using daytona = await daytonaStandIn({ intercept });
    await assert.rejects(
      (await providerFor(daytona.env)).create(SPEC, { ...CALL, signal: cancel.signal }),
      /stop/,
    );
    assert.deepEqual([daytona.created.length, daytona.sandboxes.size], [1, 0]);
  }
});

test("hundreds of sandboxes wait out a rate limit together", async () => {
  const limited = () => refusal(429, "too many requests", { "Retry-After-sandbox-create": "2" });
  let liftsAt;
  const intercept = (seen) =>
    seen.route === "POST /sandbox" && seen.nth >= 100 && Date.now() < (liftsAt ??= Date.now() + 2000)
      ? limited()
      : withoutDocker(seen);
  await using daytona = await daytonaStandIn({ intercept });
  const provider = await providerFor(daytona.env);
  const removals = await Promise.all(
    Array.from({ length: 300 }, async () => (await provider.create(SPEC, CALL)).remove()),
  );
  assert.deepEqual([daytona.created.length, daytona.sandboxes.size], [300, 0]);
  assert.ok(removals.every(({ status }) => status === "confirmed"));
  const creates = daytona.requests.filter(({ route }) => route === "POST /sandbox").length;
  assert.ok(
    creates > 300 && creates <= 500,
    `no sandbox may be refused twice, and there were ${creates} requests`,
  );
});

test("a deletion is asked for again after a 409 or a rate limit, and confirmed only by a read", async () => {
  const refusals = [
    refusal(409, "changing state"),
    refusal(429, "too many requests", { "Retry-After-sandbox-lifecycle": "1" }),
  ];
  const busy = (seen) => seen.method === "DELETE" ? refusals[seen.nth] : withoutDocker(seen);
  await using daytona = await daytonaStandIn({ intercept: busy, deletionReads: 1 });
  const provider = await providerFor(daytona.env);
  assert.deepEqual(await (await provider.create(SPEC, CALL)).remove(), { status: "confirmed" });
  assert.deepEqual([daytona.sandboxes.size, refusals.map(({ bodyUsed }) => bodyUsed)], [0, [true, true]]);
  assert.equal((await provider.remove(daytona.add({}).id, CALL)).status, "failed");
  assert.equal(daytona.sandboxes.size, 1);
});

test("a JWT goes with its organization, and no credential goes to an unencrypted address", async () => {
  await using daytona = await daytonaStandIn();
  const { DAYTONA_API_URL } = daytona.env;
  await (await providerFor({ DAYTONA_API_URL, DAYTONA_JWT_TOKEN: API_KEY, DAYTONA_ORGANIZATION_ID: "org" }))
    .preflight(CALL);
  assert.equal(daytona.requests[0].headers["x-daytona-organization-id"], "org");
  const half = await providerFor({ DAYTONA_API_URL, DAYTONA_JWT_TOKEN: API_KEY });
  await assert.rejects(half.preflight(CALL), { code: "no_credentials" });
  const plain = await providerFor({
    ...daytona.env,
    DAYTONA_API_URL: DAYTONA_API_URL.replace("http:", "ftp:"),
  });
  await assert.rejects(plain.preflight(CALL), { code: "bad_endpoint" });
});

dockerTest("commands keep exact bytes, their user and their limits, through lost replies", async () => {
  const intercept = ({ route, nth }) => {
    if (route === "POST /files/upload-v2") return refusal(404, "an older server");
    return route === "POST /process/session/:id/exec" && !nth ? "lose" : undefined;
  };
  await using daytona = await daytonaStandIn({ intercept });
  const sandbox = await (await providerFor(daytona.env)).create(SPEC, CALL);
  const text = async (...args) => String((await exec(sandbox, ...args)).stdout);

  assert.equal(await text("echo once >>log; cat log"), "once\n");
  assert.equal(
    await text('cat log; id -u; echo "$A"; echo b >/dev/stdout', { env: { A: "'a' $b" } }),
    "once\n1000\n'a' $b\nb\n",
  );
  assert.equal(await text("id -u", { root: true }), "0\n");
  const stdin = randomBytes(9 << 20);
  const echoed = await exec(sandbox, "cat; printf '\\226' >&2; exit 3", { stdin });
  assert.deepEqual([echoed.exitCode, echoed.stdout.equals(stdin), [...echoed.stderr]], [3, true, [0x96]]);

  const slow = await exec(sandbox, "trap '' TERM; setsid sleep 987 & echo up; sleep 987", {
    timeoutMs: 2000,
  });
  assert.deepEqual([slow.timedOut, slow.exitCode], [true, null]);
  assert.equal(await text("cat /proc/[0-9]*/cmdline | grep -ac 'sleep.98[7]'"), "0\n");
  assert.equal(await text("sleep 600 & echo left running"), "left running\n");

  daytona.sandboxes.get(sandbox.id).state = "destroyed";
  await assert.rejects(exec(sandbox, "true"), { code: "sandbox_lost", retryable: true });
  assert.deepEqual(await sandbox.remove(), { status: "confirmed" });
});

/**
 * A real cluster, with the manual's Role. `scripts/cluster_trials.ts` has the longer forms. This file mostly waits, so
 * its folder is one that the runner reaches early.
 */
import assert from "node:assert/strict";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Subject } from "../../adapters/conformance/probe.ts";
import plugin from "../../plugins/kubernetes/mod.ts";
import { bundleFiles, historyImage } from "../support/bundles.ts";
import { inFolder } from "../support/attempts.ts";
import { folder, proctor, writeFiles } from "../support/cli.ts";
import { apiProxy } from "../support/cluster/api_proxy.ts";
import { survives } from "../support/cluster/batch.ts";
import {
  clusterTest,
  HOME,
  kubeconfigOf,
  namespace,
  NO_DOCKER,
  ON_CLUSTER,
  order,
  publish,
  recordsOf,
  REGISTRY,
  WITH_REGISTRY,
} from "../support/cluster/cluster.ts";
import { agentResolves, harborSamplesPass } from "../support/cluster/trials.ts";
import { harborFiles } from "../support/harbor.ts";
import { IMAGES } from "../support/needs.ts";
import { assertRefused, FIX, shellTask } from "../support/runs.ts";
import { providerOf } from "../support/sandboxes.ts";
import { JAVASCRIPT_SHOP } from "../support/shop/javascript.ts";
import { shopSuite } from "../support/shop/suite.ts";

Deno.test("what a pod cannot give is refused or chosen when the run is planned, with no cluster", async () => {
  const compose = (service) => ({
    "environment/docker-compose.yaml": `services:\n  db:\n    image: db\n    ${service}\n`,
  });
  const registry = ["--option", "sandbox.registry=registry.invalid"];
  const plan = async (files, ...flags) => {
    using dir = folder(inFolder("task", harborFiles(files)));
    const args = ["run", "task", ...ON_CLUSTER, "--solver", "null", "--dry-run", ...flags];
    return await proctor(args, { cwd: dir.path, env: { KUBECONFIG: "/nowhere" } });
  };
  assertRefused(await plan({}), 2, /has a Dockerfile.*sandbox\.registry/);
  assertRefused(
    await plan({}, ...registry, "--verifier-mode", "isolated"),
    2,
    /isolated verifier.*"snapshots"/,
  );
  const allowlist = {
    "task.toml": '[environment]\nnetwork_mode = "allowlist"\nallowed_hosts = ["a.invalid"]\n',
  };
  assertRefused(await plan(allowlist, ...registry), 2, /allowlist/);
  assertRefused(
    await plan(compose("privileged: true"), ...registry, "--allow-host-access"),
    2,
    /db reaches into the host/,
  );
  const { code, stderr } = await plan(compose("restart: always"), ...registry);
  assert.equal(code, 0, stderr);
  assert.match(stderr, /graded in the solver's own container: task/);
});

clusterTest("the sandbox passes the conformance suite", async () => {
  using place = namespace({ level: "baseline" });
  const { json } = await place.proctor(["plugin", "test", "kubernetes", ...WITH_REGISTRY.slice(2), "--json"]);
  assert.deepEqual(json.checks.filter(({ status }) => status !== "passed"), []);
  assert.deepEqual(place.pods(), []);
});

shopSuite({ ...JAVASCRIPT_SHOP, name: "JavaScript, on a cluster" }, { onCluster: true });

clusterTest(
  "an image that the cluster can pull needs no Docker, and its history cannot be reached",
  async () => {
    const { ref, base, fix } = historyImage();
    const manifest = { image: { ref: await publish(ref) }, repo: { path: "/app", base_commit: base } };
    using place = namespace({ files: inFolder("task", bundleFiles({ manifest })) });
    const command =
      `whoami; git cat-file -t ${fix}; grep CapEff /proc/self/status; sed -i 's/abs(a)/a/' ledger.py`;
    const run = await place.proctor(
      ["run", "task", ...ON_CLUSTER, "--command", command, "--json"],
      NO_DOCKER,
    );
    const [{ verdict, solver, sandboxes }] = recordsOf(run);
    assert.equal(verdict, "resolved");
    assert.match(solver.output, /^user1000\nCapEff:\s0+\n$/);
    for (const { effective: { network, receipt }, removal } of sandboxes) {
      assert.deepEqual([network.mode, receipt.service_account_token, removal.status], [
        "none",
        false,
        "confirmed",
      ]);
      assert.match(receipt.unreachable, /:6443/);
    }
  },
);

clusterTest("a command that leaves its output full and non-blocking costs no later one a byte", async () => {
  const { provider, call } = providerOf(plugin, { env: { KUBECONFIG: join(HOME, "kubeconfig") } });
  const image = await provider.prepareImage({ ref: await publish(historyImage().ref) }, call);
  await using probe = await new Subject(provider, call.options, image).open(call.signal);
  const slowly = { onStdout: () => sleep(2), maxOutputBytes: 2 };
  const flood = "import os\nos.set_blocking(1, False)\nwhile True: os.write(1, bytes(4096))";
  assert.equal((await probe.exec(["python3", "-c", flood], slowly)).exitCode, 1);
  assert.equal((await probe.exec(["head", "-c", "20000000", "/dev/zero"], slowly)).exitCode, 0);
});

clusterTest("a real agent resolves a task, and its toolkit comes from the registry", async () => {
  const records = await agentResolves("gemini-cli");
  const images = records.map(({ sandboxes }) => sandboxes[0].effective.receipt.image_id);
  assert.deepEqual([images[0].startsWith(REGISTRY), images[1]], [true, images[0]]);
});

clusterTest(
  "Harbor tasks run with their services and separate verifiers",
  () => harborSamplesPass(["service", "service-artifact"], ["golden"]),
);

clusterTest("each of a cluster's faults has its cause, or is ridden out", async (t) => {
  const image = { ref: await publish(IMAGES.busybox) };
  const task = (id, manifest) => inFolder("tasks", shellTask(id, { manifest: { image, ...manifest } }));
  const files = {
    ...Object.assign(
      {},
      ...["evicted", "deleted", "dropped", "spared"].map((id) => ({
        ...task(id),
        [`tasks/${id}/repo/${id}`]: "",
      })),
    ),
    ...task("unpullable", { image: { ref: `${REGISTRY}/missing:1` } }),
    ...task("hungry", { limits: { memory_mb: 64 } }),
    "tasks/hungry/repo/hungry": "",
    "login.sh": `#!/bin/sh\ncd "\${0%/*}"; echo >>logins; [ "$KUBERNETES_EXEC_INFO" ] && cat credential\n`,
  };
  using place = namespace({ files });
  const logIn = (token) => writeFiles(place.path, { credential: JSON.stringify({ status: { token } }) });
  let [count, expired] = [0, undefined];
  using proxy = await apiProxy(({ token }) => token === expired ? 401 : ++count % 7 ? undefined : 429);
  const user = { exec: { apiVersion: "client.authentication.k8s.io/v1", command: "./login.sh" } };
  writeFiles(place.path, { kubeconfig: kubeconfigOf({ namespace: place.name, user, server: proxy.server }) });
  chmodSync(join(place.path, "login.sh"), 0o755);
  logIn(place.token);

  const wait = `ls >/tmp/here; until [ -e /tmp/go ]; do sleep 0.2; done; ${FIX}`;
  const command = `[ ! -e hungry ] || exec tail /dev/zero; ${wait}`;
  const { done, child, output } = place.start([
    "run",
    "tasks",
    ...ON_CLUSTER,
    "--command",
    command,
    "--jobs",
    "6",
    "--json",
  ], NO_DOCKER);
  const pods = {};
  while (Object.keys(pods).length < 4) {
    assert.equal(child.exitCode, null, output.stderr);
    await sleep(1000);
    for (const { metadata: { name } } of place.pods()) {
      if (!name.includes("solver") || Object.values(pods).includes(name)) continue;
      const here = await Promise.try(() => place.kubectl(["exec", name, "--", "cat", "/tmp/here"])).catch(
        () => "",
      );
      for (const [id] of here.matchAll(/evicted|deleted|dropped|spared/g)) pods[id] = name;
    }
  }
  const fresh = place.kubectl(["create", "token", "proctor"]).trim();
  logIn(fresh);
  expired = place.token;
  const eviction = JSON.stringify({
    apiVersion: "policy/v1",
    kind: "Eviction",
    metadata: { name: pods.evicted },
  });
  place.kubectl([
    "create",
    "--raw",
    `/api/v1/namespaces/${place.name}/pods/${pods.evicted}/eviction`,
    "-f",
    "-",
  ], eviction);
  proxy.cut(new RegExp(`watch=true|${pods.dropped}/exec`));
  place.kubectl(["delete", "pod", pods.deleted, "--force"]);
  place.kubectl(["exec", pods.spared, "--", "touch", "/tmp/go"]);

  const run = await done;
  const causes = Object.fromEntries(
    recordsOf(run).map(({ task_id, verdict, error }) => [task_id, error?.code ?? verdict]),
  );
  await t.step("none is a zero", () =>
    assert.deepEqual(causes, {
      evicted: "pod_evicted",
      deleted: "sandbox_lost",
      dropped: "stream_lost",
      unpullable: "image_missing",
      hungry: "out_of_memory",
      spared: "resolved",
    }));
  await t.step("the plugin is asked once for each credential, and none is stored", () => {
    assert.deepEqual(new Set(proxy.requests.map(({ refused }) => refused)), new Set([undefined, 401, 429]));
    assert.equal(readFileSync(join(place.path, "logins"), "utf8"), "\n\n");
    assert.ok(![place.token, fresh].some((token) => JSON.stringify([run, recordsOf(run)]).includes(token)));
  });
  await t.step("no pod is polled, and no command is in a request", () => {
    const reads = proxy.requests.filter(({ method, path, refused }) =>
      !refused && method === "GET" && /pods\/[\w-]+$/.test(path)
    );
    assert.ok(reads.length < 10, `${reads.length} reads of single pods`);
    assert.ok(!proxy.requests.some(({ path }) => path.includes("answer")));
    assert.deepEqual(place.pods(), []);
  });
});

clusterTest("a full quota means waiting, and what cannot work is refused with its remedy", async (t) => {
  using place = namespace({ files: { ...shellTask("task"), ...inFolder("harbor", harborFiles()) } });
  const run = (target, ...flags) =>
    place.proctor(["run", target, ...WITH_REGISTRY, "--solver", "golden", ...flags]);
  place.create({ kind: "ResourceQuota", metadata: { name: "small" }, spec: { hard: { pods: "2" } } });

  await t.step("five jobs share room for two pods", async () => {
    const result = await run("task", "--attempts", "5", "--jobs", "5", "--json");
    assert.equal(result.json.summary?.resolved, 5, result.stderr);
    assert.match(result.stderr, /waiting for room.*exceeded quota: small/);
  });
  await t.step("no node", async () => {
    const options = ["--option", "sandbox.node_selector=pool=none", "--option", "sandbox.wait_seconds=2"];
    assertRefused(await run("task", ...options), 2, /no node had room.*node affinity\/selector/);
  });
  await t.step(
    "root in a restricted namespace",
    async () => assertRefused(await run("harbor"), 2, /baseline level/),
  );
  await t.step("no rights", async () => {
    const elsewhere = ["--option", "sandbox.namespace=default"];
    assertRefused(await run("task", ...elsewhere), 2, /cannot create resource "pods".*Role/);
    assert.match(
      (await place.proctor(["doctor", ...ON_CLUSTER, ...elsewhere])).stdout,
      /failed +rights +it may not create pods/,
    );
  });
  await t.step("another policy that opens the pods", async () => {
    const spec = { podSelector: {}, egress: [{ ports: [{ port: 443 }] }] };
    place.create({
      apiVersion: "networking.k8s.io/v1",
      kind: "NetworkPolicy",
      metadata: { name: "https" },
      spec,
    });
    assertRefused(await run("task"), 2, /NetworkPolicy https .* would let traffic/);
    assert.deepEqual(place.pods(), []);
  });
});

clusterTest("a cluster that does not enforce policies is refused, by doctor too", async () => {
  using place = namespace({ files: shellTask("task") });
  const doctor = () => place.proctor(["doctor", ...WITH_REGISTRY, "--image", IMAGES.busybox]);
  const sound = await doctor();
  assert.equal(sound.code, 0, sound.stdout);
  assert.match(sound.stdout, /pod security +restricted.*\n.*\nok +isolation/);
  order("stop", "kube-router");
  try {
    const args = ["run", "task", ...WITH_REGISTRY, "--command", FIX, "-o", "out"];
    const [run, unsound] = await Promise.all([place.proctor(args), doctor()]);
    assertRefused(run, 2, /does not enforce NetworkPolicy.*install a network plugin/);
    assert.deepEqual([unsound.code, existsSync(join(place.path, "out")), place.pods()], [2, false, []]);
  } finally {
    order("start", "kube-router");
  }
});

clusterTest(
  "a batch survives deleted pods, a kill and a restart of the API server",
  async () => void await survives({ attempts: 20, jobs: 5 }),
);

/** The long forms of `tests/cluster/kubernetes_test.ts`. They need the cluster of `scripts/cluster.sh` to themselves. */
import assert from "node:assert/strict";
import { chmodSync, copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parse, stringify } from "yaml";
import { AGENTS } from "../tests/support/agents.ts";
import { inFolder } from "../tests/support/attempts.ts";
import { BINARY, folder, ROOT, writeFiles } from "../tests/support/cli.ts";
import { survives } from "../tests/support/cluster/batch.ts";
import {
  clusterTest,
  kubectl,
  namespace,
  NO_DOCKER,
  ON_CLUSTER,
  order,
  publish,
  recordsOf,
  REGISTRY,
  SERVER,
  WITH_REGISTRY,
} from "../tests/support/cluster/cluster.ts";
import { agentResolves, harborSamplesPass } from "../tests/support/cluster/trials.ts";
import { harborFiles } from "../tests/support/harbor.ts";
import { harborSamples } from "../tests/support/harbor_samples.ts";
import { docker, IMAGES } from "../tests/support/needs.ts";
import { AUTH, PASSWORD, startRegistry } from "../tests/support/registry.ts";
import { assertRefused, FIX, shellTask } from "../tests/support/runs.ts";

const options = (given) =>
  Object.entries(given).flatMap(([key, value]) => ["--option", `sandbox.${key}=${value}`]);

async function solverOf(place) {
  for (;; await sleep(500)) {
    const found = place.pods().find(({ metadata, status }) =>
      metadata.name.includes("solver") && status.phase === "Running"
    );
    if (found) return await sleep(4000, found);
  }
}

clusterTest("batch: 200 attempts at 30 jobs", async () => {
  const log = await survives({ attempts: 200, jobs: 30 });
  assert.doesNotMatch(log, /unresolved in/);
});

for (const solver of Object.keys(AGENTS)) {
  clusterTest(`agent: ${solver}`, async () => void await agentResolves(solver, { attempts: 1 }));
}

clusterTest("agent: with neither a registry nor Docker", async () => {
  await agentResolves("claude-code", { flags: ON_CLUSTER, image: await publish(IMAGES.python), attempts: 1 });
});

clusterTest("harbor: every sample", () => harborSamplesPass(Object.keys(harborSamples(""))));

clusterTest(
  "harbor: with no registry, a network for each phase, and services that fail or are given files",
  async () => {
    const image = await publish(IMAGES.python);
    const reaches = `bash -c ': </dev/tcp/${new URL(SERVER).host.replace(":", "/")}'`;
    const task = (name, toml, files) =>
      inFolder(
        `tasks/${name}`,
        harborFiles({
          "environment/Dockerfile": null,
          "task.toml": `[environment]\ndocker_image = "${image}"\nworkdir = "/srv/new"\n${toml}`,
          ...files,
        }),
      );
    const compose = (services) => ({ "environment/docker-compose.yaml": stringify({ services }) });
    using place = namespace({
      level: "baseline",
      files: {
        ...task("phases", '[agent]\nnetwork_mode = "no-network"\n', {
          "environment/word": "ready\n",
          "solution/solve.sh": `#!/bin/sh\n${reaches} || cp word /etc/motd\n`,
          "tests/test.sh": `#!/bin/sh\n${reaches} && grep -cx ready /etc/motd > /logs/verifier/reward.txt\n`,
        }),
        ...task("files", 'network_mode = "no-network"\n', {
          ...compose({
            my_web: {
              image,
              user: "nobody",
              command: ["sh", "-c", `${reaches} || exec python3 -m http.server -d /site 8000`],
              volumes: ["./word:/site/index.html:ro"],
              healthcheck: { test: "bash -c ': </dev/tcp/127.0.0.1/8000'", interval: "1s", retries: 30 },
            },
          }),
          "environment/word": "ready\n",
          "solution/solve.sh":
            `#!/bin/sh\npython3 -c 'import urllib.request as u; u.urlretrieve("http://my_web:8000", "/etc/motd")'\n`,
        }),
        ...task(
          "crash",
          "",
          compose({
            db: { image, command: ["sh", "-c", "echo no disk; exit 3"], healthcheck: { test: "false" } },
          }),
        ),
      },
    });
    const run = await place.proctor([
      "run",
      "tasks",
      ...ON_CLUSTER,
      "--solver",
      "golden",
      "--jobs",
      "3",
      "--json",
    ], NO_DOCKER);
    const [crash, ...others] = recordsOf(run);
    assert.deepEqual(others.map(({ reason }) => reason), ["reward is 1", "reward is 1"]);
    assert.match(crash.reason, /the service db ended with exit code 3; its output ends: no disk/);
    assert.deepEqual(place.pods(), []);
  },
);

clusterTest("placement: a pull secret, a selector, a toleration and a runtime class", async () => {
  using place = namespace({ files: shellTask("task") });
  using registry = await startRegistry(place.path, REGISTRY.replace(/2:5000$/, "1:5001"));
  writeFiles(place.path, {
    "docker/config.json": JSON.stringify({ auths: { [registry.address]: { auth: AUTH } } }),
  });
  place.kubectl([
    "create",
    "secret",
    "docker-registry",
    "login",
    `--docker-server=${registry.address}`,
    "--docker-username=ada",
    `--docker-password=${PASSWORD}`,
  ]);
  place.create({
    apiVersion: "node.k8s.io/v1",
    kind: "RuntimeClass",
    metadata: { name: place.name },
    handler: process.env.TRIAL_RUNTIME ?? "other",
  });
  const run = (more) => {
    const all = options({
      registry: registry.address,
      runtime_class: place.name,
      node_selector: "kubernetes.io/os=linux",
      ...more,
    });
    return place.proctor(["run", "task", ...ON_CLUSTER, ...all, "--command", FIX, "--json"], {
      DOCKER_CONFIG: "docker",
    });
  };
  kubectl(["taint", "node", "localhost", "evals=only:NoSchedule"]);
  try {
    assertRefused(await run({ wait_seconds: 2 }), 2, /untolerated taint/);
    assertRefused(await run({ tolerations: "evals" }), 2, /could not pull.*pull_secrets/);
    const [{ verdict, sandboxes }] = recordsOf(
      await run({ tolerations: "evals=only:NoSchedule", pull_secrets: "login" }),
    );
    assert.deepEqual([verdict, sandboxes[0].effective.receipt.runtime_class], ["resolved", place.name]);
  } finally {
    kubectl(["taint", "node", "localhost", "evals-"]);
  }
});

clusterTest("reap: it takes a killed run's pods, and spares a live run's", async () => {
  using place = namespace({ files: shellTask("task") });
  const begin = () => place.start(["run", "task", ...WITH_REGISTRY, "--command", "sleep 600"]);
  const killed = begin();
  const orphan = await solverOf(place);
  killed.child.kill("SIGKILL");
  const live = begin();
  while (place.pods().filter(({ metadata }) => metadata.name.includes("solver")).length < 2) await sleep(500);
  const { json } = await place.proctor(["sandbox", "reap", ...ON_CLUSTER, "--json"]);
  assert.deepEqual([json.orphans.map(({ id }) => id), json.removed, json.spared.length], [
    [orphan.metadata.name],
    1,
    1,
  ]);
  live.child.kill("SIGINT");
  await live.done;
  assert.deepEqual(place.pods(), []);
});

clusterTest("node: one that is lost gives an error, which resume makes good", async () => {
  using place = namespace({ files: shellTask("task") });
  const going = place.start([
    "run",
    "task",
    ...WITH_REGISTRY,
    "--command",
    `sleep 15; ${FIX}`,
    "-o",
    "out",
    "--json",
  ]);
  await solverOf(place);
  order("stop", "kubelet");
  const lost = await going.done.finally(() => order("start", "kubelet"));
  assert.equal(recordsOf(lost)[0].error.code, "node_lost");
  assert.equal((await place.proctor(["resume", "out", "--json"])).json.summary.resolved, 1);
  assert.deepEqual(place.pods(), []);
});

clusterTest(
  "job: the manual's Job runs its shards with its own account, and resumes one that is killed",
  async () => {
    using context = folder({ Dockerfile: `FROM ${IMAGES.python}\nCOPY proctor /usr/local/bin/\n` });
    copyFileSync(BINARY, join(context.path, "proctor"));
    assert.equal(docker("build", "--network", "none", "-t", "proctor-test/runner:1", context.path).status, 0);
    const manifest = { image: { ref: await publish(IMAGES.busybox) } };
    using data = folder(
      inFolder("tasks", Object.assign({}, ...[..."abcd"].map((id) => shellTask(id, { manifest })))),
    );
    chmodSync(data.path, 0o777);
    using place = namespace();
    const storage = { accessModes: ["ReadWriteMany"], storageClassName: place.name };
    place.create({
      kind: "PersistentVolume",
      metadata: { name: place.name },
      spec: { ...storage, capacity: { storage: "1Gi" }, hostPath: { path: data.path } },
    });
    place.create({
      kind: "PersistentVolumeClaim",
      metadata: { name: "proctor-data" },
      spec: { ...storage, resources: { requests: { storage: "1Gi" } } },
    });

    const job = parse(readFileSync(join(ROOT, "docs/examples/kubernetes/job.yaml"), "utf8"));
    const [runner] = job.spec.template.spec.containers;
    runner.image = await publish("proctor-test/runner:1");
    runner.env.find(({ name }) => name === "REGISTRY").value = REGISTRY;
    // This cluster has no kube-proxy to carry the usual address.
    const { hostname, port } = new URL(SERVER);
    runner.env.push({ name: "KUBERNETES_SERVICE_HOST", value: hostname }, {
      name: "KUBERNETES_SERVICE_PORT",
      value: port,
    });
    place.create(job);
    const runs = () => place.pods().filter(({ metadata }) => metadata.name.startsWith("proctor-verifier"));
    while (!runs().length) await sleep(200);
    place.kubectl(["delete", "pods", "-l", "job-name=proctor", "--force"]);
    place.kubectl(["wait", "--for=condition=Complete", "job/proctor", "--timeout=300s"]);

    const shards = [1, 2, 3, 4].map((shard) => join(data.path, `shard-${shard}/run`));
    for (const root of shards) assert.equal((await place.proctor(["verify", root])).code, 0);
    assert.match((await place.proctor(["compare", ...shards])).stdout, /4\/4/);
    assert.deepEqual(place.pods().filter(({ metadata }) => metadata.labels["proctor.role"]), []);
  },
);

/** The cluster of `scripts/cluster.sh`. Tests that use it share one file, since some of them stop its parts. */
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { folderForPlugin } from "../../../adapters/host/temporary.ts";
import { Fault } from "../../../core/fault.ts";
import { Shelf } from "../../../plugins/kubernetes/images/shelf.ts";
import { folder, proctor, ROOT, start, writeFiles } from "../cli.ts";
import { docker, IMAGES, testWith } from "../needs.ts";

export const HOME = process.env.PROCTOR_TEST_CLUSTER ?? "";
const isUp = Boolean(HOME) && existsSync(join(HOME, "registry-address"));
export const REGISTRY = isUp ? readFileSync(join(HOME, "registry-address"), "utf8").trim() : "";
export const SERVER = `https://${REGISTRY.replace(/\d+$/, "6443")}`;
export const ON_CLUSTER = ["--sandbox", "kubernetes"];
export const WITH_REGISTRY = [...ON_CLUSTER, "--option", `sandbox.registry=${REGISTRY}`];
export const NO_DOCKER = { DOCKER_HOST: "unix:///nowhere.sock" };

export function clusterTest(name, fn) {
  const present = isUp && docker("image", "inspect", ...Object.values(IMAGES)).status === 0;
  testWith("cluster from scripts/cluster.sh, with Docker's test images", present, name, fn);
}

/** As the cluster's administrator. */
export function kubectl(args, input) {
  const all = ["--kubeconfig", join(HOME, "kubeconfig"), "--cache-dir", join(HOME, "cache"), ...args];
  const { status, stdout, stderr } = spawnSync(join(HOME, "kubectl"), all, {
    input,
    encoding: "utf8",
    maxBuffer: 2 ** 28,
  });
  assert.equal(status, 0, stderr);
  return stdout;
}

/** Kills or starts a part of the cluster. */
export const order = (verb, part) => void execFileSync(join(ROOT, "scripts/cluster.sh"), [verb, part]);

export function kubeconfigOf({ namespace, user, server = SERVER }) {
  const trust = server === SERVER
    ? { "certificate-authority": join(HOME, "pki/apiserver.crt") }
    : { "insecure-skip-tls-verify": true };
  return JSON.stringify({
    "current-context": "test",
    "clusters": [{ name: "test", cluster: { server, ...trust } }],
    "users": [{ name: "test", user }],
    "contexts": [{ name: "test", context: { cluster: "test", user: "test", namespace } }],
  });
}

/** A new namespace and a folder, for `using`. `env` logs in with the manual's Role, and with nothing more. */
export function namespace({ level = "restricted", files = {} } = {}) {
  const name = `test-${randomBytes(4).toString("hex")}`;
  const within = (args, input) => kubectl(["-n", name, ...args], input);
  const create = (object) => within(["create", "-f", "-"], JSON.stringify({ apiVersion: "v1", ...object }));
  create({ kind: "Namespace", metadata: { name, labels: { "pod-security.kubernetes.io/enforce": level } } });
  within(["create", "-f", join(ROOT, "docs/examples/kubernetes/role.yaml")]);
  const token = within(["create", "token", "proctor", "--duration=4h"]).trim();
  const dir = folder(files);
  writeFiles(dir.path, { kubeconfig: kubeconfigOf({ namespace: name, user: { token } }) });
  const env = { KUBECONFIG: join(dir.path, "kubeconfig") };
  const options = (more) => ({ cwd: dir.path, env: { ...env, ...more }, timeoutMs: 3_600_000 });
  return {
    name,
    path: dir.path,
    token,
    env,
    create,
    kubectl: within,
    pods: () => JSON.parse(within(["get", "pods", "-o", "json"])).items,
    proctor: (args, more) => proctor(args, options(more)),
    start: (args, more) => start(args, options(more)),
    [Symbol.dispose]() {
      dir[Symbol.dispose]();
      kubectl(["delete", "namespace", name, "--wait=false"]);
    },
  };
}

const published = new Map();

/** Puts one of Docker's images into the cluster's registry, and gives the name by which the cluster pulls it. */
export async function publish(image) {
  const host = { fault: (...args) => new Fault(...args), progress() {}, temporaryFolder: folderForPlugin };
  const [shelf, { signal }] = [new Shelf(host, REGISTRY), new AbortController()];
  if (!published.has(image)) {
    const saved = await shelf.pushSaved(spawn("docker", ["save", image]).stdout, signal);
    published.set(image, await shelf.put("copy", image, saved, signal));
  }
  return published.get(image);
}

export const recordsOf = ({ json, stderr }) =>
  (json.attempts ?? assert.fail(stderr)).map(({ dir }) =>
    JSON.parse(readFileSync(join(dir, "report.json"), "utf8"))
  );

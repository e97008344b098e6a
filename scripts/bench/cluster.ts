/** Attempts on the cluster of `scripts/cluster.sh`, beside bare pods, and what each costs the host. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Fault } from "../../core/fault.ts";
import type { Host } from "../../core/plugin.ts";
import { Api } from "../../plugins/kubernetes/cluster/api.ts";
import { Pods } from "../../plugins/kubernetes/cluster/pods.ts";
import { MAIN, statusOf } from "../../plugins/kubernetes/cluster/trouble.ts";
import { podSpecOf } from "../../plugins/kubernetes/sandbox/manifest.ts";
import { BINARY, proctor, writeFiles } from "../../tests/support/cli.ts";
import { apiProxy } from "../../tests/support/cluster/api_proxy.ts";
import {
  kubeconfigOf,
  namespace,
  publish,
  REGISTRY,
  WITH_REGISTRY,
} from "../../tests/support/cluster/cluster.ts";
import { FIX } from "./attempts.ts";
import { type Bench, type Row, s, seconds } from "./measure.ts";
import { benchTask, PYTEST } from "./task.ts";

const [BATCH, JOBS] = [100, 30];
const SETTINGS = { request_cpus: 0.05, request_memory_mb: 256, wait_seconds: 900 };
const NO_CLUSTER: Row[] = [{
  work: "Kubernetes",
  measured: "not measured: run scripts/cluster.sh up",
  target: "",
}];

type Place = ReturnType<typeof namespace>;

/** Pods with proctor's user, limits and policy, whose one command is the work itself. Nothing is run in them by exec. */
async function barePods({ env }: Place, works: [image: string, command: string[]][]): Promise<void> {
  const fault = (...args: ConstructorParameters<typeof Fault>) => new Fault(...args);
  const host = { version: "bench", env, fault, secret() {}, progress() {} } as unknown as Host;
  const pods = new Pods(new Api(host, SETTINGS), SETTINGS.wait_seconds);
  const { signal } = new AbortController();
  const plan = {
    identity: { uid: 1000, gid: 1000, rootPowers: false },
    limits: { cpus: 2, memory_mb: 4096 },
    lifetimeSeconds: 900,
    copied: [],
    resolvesNames: false,
  };
  const owner = { run_id: "bare", attempt_id: "", process: "" };
  let left = BATCH;
  await Promise.all(Array.from({ length: JOBS }, async () => {
    while (left-- > 0) {
      const removals = [];
      for (const [image, command] of works) {
        const spec = podSpecOf({ ...plan, image }, SETTINGS);
        spec.containers[0].command = command;
        const pod = await pods.create({ role: "bare", owner, network: "none", spec }, signal);
        const { exitCode } = await pod.until((state) => statusOf(state, MAIN)?.state?.terminated, signal);
        if (exitCode) throw new Error(`${command[0]} failed in a bare pod`);
        removals.push(pod.remove());
      }
      await Promise.all(removals);
    }
  }));
}

/** The figures are for proctor's process, by GNU time. */
async function batch({ path, env }: Place, args: string[]) {
  const program = ["/usr/bin/time", "-q", "-f", "%e %U %S %M", "-o", "used", BINARY];
  const { code, stderr } = await proctor(["run", ...args, ...WITH_REGISTRY, "--strict"], {
    cwd: path,
    env,
    program,
    timeoutMs: 3_600_000,
  });
  if (code) throw new Error(stderr.slice(-600));
  const [wall, user, system, kib] = readFileSync(join(path, "used"), "utf8").split(" ").map(Number);
  return { wall, cpu: user + system, mib: kib / 1024 };
}

const counts = (attempts: number, jobs: number) => ["--attempts", String(attempts), "--jobs", String(jobs)];

export async function clusterThroughput(bench: Bench): Promise<Row[]> {
  if (!REGISTRY) return NO_CLUSTER;
  const task = benchTask(bench);
  using place = namespace();
  const [image, fixedImage] = [await publish(task.image), await publish(task.fixedImage)];
  await batch(place, [task.bundle, ...FIX]);
  const ours = await batch(place, [task.bundle, ...FIX, ...counts(BATCH, JOBS)]);
  await sleep(5000);
  const bare = await seconds(() =>
    barePods(place, [[image, ["true"]], [fixedImage, [...PYTEST, "--junitxml=/tmp/report"]]])
  );
  return [{
    work: `${BATCH} attempts on Kubernetes at ${JOBS} jobs, against bare pods' throughput`,
    measured: `${Math.round(bare / ours.wall * 100)}% (${s(ours.wall)}; ${s(bare)})`,
    target: "≥ 85%",
    met: bare / ours.wall >= 0.85,
  }];
}

/** One attempt against many that are all in flight at once. The difference is what each further one costs. */
export async function clusterCost(bench: Bench): Promise<Row[]> {
  if (!REGISTRY) return NO_CLUSTER;
  const task = benchTask(bench);
  using place = namespace();
  const solver = [task.bundle, "--command", `sleep 20; ${FIX[1]}`];
  await batch(place, [task.bundle, ...FIX]);
  using proxy = await apiProxy();
  writeFiles(place.path, {
    kubeconfig: kubeconfigOf({ namespace: place.name, user: { token: place.token }, server: proxy.server }),
  });
  const one = { ...await batch(place, solver), requests: proxy.requests.splice(0).length };
  const many = { ...await batch(place, [...solver, ...counts(JOBS, JOBS)]), requests: proxy.requests.length };
  const each = (key: keyof typeof one) => (many[key] - one[key]) / (JOBS - 1);
  return [{
    work: `What the host spends on each further attempt in flight on Kubernetes, from 1 to ${JOBS}`,
    measured: `${each("mib").toFixed(1)} MiB over ${Math.round(one.mib)} MiB, ${s(each("cpu"))} of CPU, ${
      each("requests").toFixed(1)
    } API requests`,
    target: "",
  }];
}

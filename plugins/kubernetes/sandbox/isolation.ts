/**
 * Proves that a pod has no network. A connection that fails proves nothing by itself, so one pod first shows which
 * addresses it reaches while it is allowed to, and that it no longer does while it is not. Every later pod must fail
 * to reach those.
 */
import { isIP } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Pod } from "../cluster/pod.ts";
import { NETWORK_LABEL, type Order, type Pods } from "../cluster/pods.ts";
import { Once } from "../once.ts";
import type { Settings } from "../settings.ts";
import type { Container } from "../shell/container.ts";
import { type Errand, onErrand } from "./errand.ts";
import { requirePolicies } from "./policies.ts";

/** How long the cluster may take to bring a policy into force. A busy node gets longer than the first, idle one. */
const PATIENCE_MS = { first: 20_000, later: 120_000 };
const PAUSE_MS = 150;
const NO_CLIENT = 45;

const OWN_TARGETS = `echo "$_p_server"
while read -r key address _; do [ "$key" != nameserver ] || { echo "$address 53"; break; }; done </etc/resolv.conf`;

/**
 * Tries each "ADDRESS PORT" for two seconds, and prints those that answer. The last line is how many connections
 * the kernel has begun meanwhile, since a client that never tried would look like one that was stopped.
 */
const TRY = `exec 2>/dev/null
unset BASH_ENV ENV; PATH=/usr/bin:/bin:$PATH
if command -v bash >/dev/null; then connect() { exec bash -c ': <>"/dev/tcp/$0/$1"' "$@"; }
elif command -v nc >/dev/null; then
  case $(nc -h 2>&1) in *-z*) connect() { exec nc -z "$@"; } ;; *) connect() { exec nc "$@"; } ;; esac
else exit ${NO_CLIENT}; fi
begun() { while read -r kind _ _ _ _ count _; do [ "$kind" != Tcp: ] || opens=$count; done </proc/net/snmp; }
begun; before=$opens tries=
for target; do connect $target >/dev/null & tries="$tries $!"; done
(sleep 2 & trap 'kill $!; wait; exit' USR2; wait; kill -9 $tries) >/dev/null & clock=$!
for try in $tries; do wait $try && echo "$1"; shift; done
kill -USR2 $clock; wait
begun; echo $((opens - before))`;

/** `HOST:PORT` as `TRY` takes it. */
const targetOf = (address: string) => address.replace(/^\[?(.*?)\]?:(\d+)$/, "$1 $2");
const isUsable = (target: string) =>
  /^\S+ \d+$/.test(target) && isIP(target.split(" ")[0]) && !/^(127\.|::1 )/.test(target);
export const describeTargets = (targets: string[]) =>
  targets.map((target) => target.replace(" ", ":")).join(", ");

export class Isolation {
  readonly #targets = new Once<string[]>();

  constructor(private readonly pods: Pods, private readonly settings: Settings) {}

  /** The addresses by which this cluster was shown to enforce policies. The first call makes a pod of `sample`. */
  targets(sample: Omit<Errand, "network">, signal: AbortSignal): Promise<string[]> {
    return this.#targets.get("", signal, async () => {
      await requirePolicies(this.pods.api, signal);
      this.pods.api.host.progress("proving that the cluster enforces network policies");
      const errand = { ...sample, network: "public" } as const;
      return await onErrand(
        this.pods,
        this.settings,
        errand,
        signal,
        (control) => this.#discover(control, signal),
      );
    });
  }

  async #discover(control: Container, signal: AbortSignal): Promise<string[]> {
    const candidates = await this.#candidates(control, signal);
    const targets = await this.#until("public", control, candidates, PATIENCE_MS.first, signal);
    if (!targets) {
      const problem = `a pod that may use the network reaches none of ${
        describeTargets(candidates) || "the usual addresses"
      }`;
      throw this.#unproved(problem, "name one that it does reach with --option sandbox.probe=IP:PORT");
    }
    await this.#label(control.pod, "none", signal);
    if (!await this.#until("none", control, targets, PATIENCE_MS.first, signal)) {
      throw this.#unproved(
        `the cluster does not enforce NetworkPolicy, as a pod that is denied all traffic still reaches ${
          describeTargets(targets)
        }`,
        "install a network plugin that does, such as Calico, Cilium or kube-router",
      );
    }
    // Otherwise the targets may only have gone down.
    await this.change("public", control, targets, signal);
    return targets;
  }

  async #candidates(control: Container, signal: AbortSignal): Promise<string[]> {
    if (this.settings.probe) return this.settings.probe.map(String).map(targetOf).filter(isUsable);
    const { serverAddressByClientCIDRs: servers = [] } = await this.pods.api
      .json<{ serverAddressByClientCIDRs?: { serverAddress: string }[] }>("GET", "/api", { signal });
    const own = (await control.script(OWN_TARGETS, [], signal)).text.split("\n");
    return [...new Set([...own, ...servers.map(({ serverAddress }) => targetOf(serverAddress))])].filter(
      isUsable,
    );
  }

  /** Waits until the container has the network that its pod's label asks for. */
  async prove(
    mode: Order["network"],
    container: Container,
    targets: string[],
    signal: AbortSignal,
  ): Promise<void> {
    if (await this.#until(mode, container, targets, PATIENCE_MS.later, signal)) return;
    const state = mode === "none" ? "still reaches" : "cannot reach";
    const problem = `the pod ${container.pod.name} ${state} ${describeTargets(targets)} after ${
      PATIENCE_MS.later / 1000
    } s`;
    throw this.#unproved(
      problem,
      `check the network plugin on the node ${container.pod.state?.spec?.nodeName}`,
    );
  }

  async change(
    mode: Order["network"],
    container: Container,
    targets: string[],
    signal: AbortSignal,
  ): Promise<void> {
    await this.#label(container.pod, mode, signal);
    await this.prove(mode, container, targets, signal);
  }

  async #label(pod: Pod, mode: Order["network"], signal: AbortSignal): Promise<void> {
    const body = { metadata: { labels: { [NETWORK_LABEL]: mode } } };
    await pod.api.json("PATCH", pod.path, { body, signal }).catch(async (error) => {
      await pod.requireSound();
      throw pod.api.failure("change a pod's network", error);
    });
  }

  /** The targets that were reached, once that is as `mode` has it. Undefined if it never is. */
  async #until(
    mode: Order["network"],
    container: Container,
    targets: string[],
    patienceMs: number,
    signal: AbortSignal,
  ) {
    for (const deadline = Date.now() + patienceMs; targets.length && Date.now() < deadline;) {
      const { exitCode, text } = await container.script(TRY, targets, signal);
      if (exitCode === NO_CLIENT) {
        const problem = "the image has neither bash nor nc, with which a pod's isolation is proved";
        throw this.pods.api.host.fault("bad_image", `${problem}; add one of them`);
      }
      const reached = text.split("\n");
      const tried = Number(reached.pop());
      if (mode === "public" ? reached.length : !exitCode && !reached.length && tried >= targets.length) {
        return reached;
      }
      await sleep(PAUSE_MS);
    }
  }

  #unproved(problem: string, remedy: string): Error {
    return this.pods.api.host.fault("no_isolation", `${problem}; ${remedy}`, {
      retryable: true,
      stopsRun: true,
    });
  }
}

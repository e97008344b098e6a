/** Takes a sandbox from its spec to a pod whose network is proved and whose services are ready. */
import type { V1Pod } from "@kubernetes/client-node";
import type { Sandbox, SandboxSpec, Service } from "../../../core/plugin.ts";
import type { Pod } from "../cluster/pod.ts";
import type { Pods } from "../cluster/pods.ts";
import { GATE, MAIN, statusOf } from "../cluster/trouble.ts";
import type { Config } from "../images/format.ts";
import type { Shelf } from "../images/shelf.ts";
import { Recording } from "../images/snapshot.ts";
import type { Settings } from "../settings.ts";
import { Commands } from "../shell/commands.ts";
import { Container } from "../shell/container.ts";
import { GREETING, SCRATCH } from "../shell/scripts.ts";
import { upload } from "../shell/transfer.ts";
import { type Catalogue, pullNameOf } from "./catalogue.ts";
import { startEntrypoint } from "./entrypoint.ts";
import { describeTargets, type Isolation } from "./isolation.ts";
import { type Blueprint, podSpecOf } from "./manifest.ts";
import { PodSandbox, type Started } from "./sandbox.ts";
import { Services } from "./services.ts";

const START_SECONDS = 600;

export interface Parts {
  pods: Pods;
  settings: Settings;
  catalogue: Catalogue;
  isolation: Isolation;
  shelf?: Shelf;
}

const modeOf = ({ network }: SandboxSpec) => network.mode === "public" ? "public" : "none";
const isRunning = (name: string) => (state: V1Pod) => statusOf(state, name)?.state?.running;

export class Launch {
  readonly #main: Service;
  readonly #services?: Services;
  #containers: Container[] = [];

  constructor(
    private readonly parts: Parts,
    private readonly spec: SandboxSpec,
    private readonly signal: AbortSignal,
  ) {
    this.#main = spec.project?.services.main ?? {};
    this.#services = spec.project && new Services(spec.project);
  }

  async run(): Promise<Sandbox> {
    const { parts: { catalogue, isolation, shelf }, spec, signal } = this;
    const image = spec.image!;
    const config = shelf || spec.entrypoint || spec.user === null
      ? await catalogue.config(image, signal)
      : undefined;
    const blueprint = await this.#blueprint(image, config);
    const sample = { image: pullNameOf(image), architecture: blueprint.architecture, owner: spec.owner };
    const targets = await isolation.targets(sample, signal);
    const pod = await this.#order(blueprint).catch((error) => {
      // A quota may insist on limits that the task does not set.
      if (!/must specify limits/.test(error.message)) throw error;
      return this.#order({ ...blueprint, limits: { ...spec.limits, ...this.#main.limits } });
    });
    try {
      return new PodSandbox(await this.#start(pod, blueprint, config, targets));
    } catch (error) {
      await pod.remove(() => this.#containers.forEach((container) => container.end()));
      throw error;
    }
  }

  async #blueprint(image: string, config: Config | undefined): Promise<Blueprint> {
    const { parts: { catalogue, shelf, settings }, spec, signal } = this;
    const { rootPowers, workdir, folders = [] } = spec;
    const user = rootPowers ? "0:0" : spec.user ?? config?.config?.User ?? "";
    const identity = { ...await catalogue.numbersOf(user, image, spec.owner, signal), rootPowers };
    const isOwned = rootPowers || await catalogue.isSnapshot(image, signal);
    const home = identity.uid ? ["/etc/passwd", "/etc/group", "/root"] : [];
    const wanted = [
      ...isOwned ? [] : [...home, workdir, ...shelf ? [] : [SCRATCH]],
      ...rootPowers ? [] : folders,
    ];
    const stacked = { toolkits: Object.values(spec.toolkits ?? {}), opened: !isOwned };
    const lifted = Object.fromEntries(spec.unlimited?.map((name) => [name, undefined]) ?? []);
    return {
      image: shelf ? await shelf.stack(image, stacked, signal) : pullNameOf(image),
      architecture: await catalogue.architectureOf(image, signal),
      identity,
      limits: { ...spec.limits, ...lifted, ...this.#main.limits },
      lifetimeSeconds: spec.lifetimeSeconds + settings.wait_seconds,
      copied: [...new Set(wanted)].filter((path) => !wanted.some((other) => path.startsWith(`${other}/`))),
      resolvesNames: [spec.network, ...spec.laterNetworks ?? []].some(({ mode }) => mode === "public"),
    };
  }

  async #order(blueprint: Blueprint): Promise<Pod> {
    const { parts: { pods, settings, catalogue }, spec, signal } = this;
    const { role, owner } = spec;
    const podSpec = podSpecOf(blueprint, settings);
    await this.#services?.addTo(podSpec, { catalogue, settings, image: spec.image!, owner, signal });
    return await pods.create({ role, owner, network: modeOf(spec), spec: podSpec }, signal);
  }

  /** Nothing of the task's runs before this has returned. */
  async #enter(pod: Pod, name: string, targets: string[]): Promise<Container> {
    const { parts: { isolation, settings }, signal } = this;
    await pod.started(isRunning(name), settings.wait_seconds, signal);
    const container = new Container(pod, name);
    this.#containers.push(container);
    // All containers share the network of the first.
    if (this.#containers.length === 1) await isolation.prove(modeOf(this.spec), container, targets, signal);
    return container;
  }

  async #start(
    pod: Pod,
    blueprint: Blueprint,
    config: Config | undefined,
    targets: string[],
  ): Promise<Started> {
    const { parts: { isolation, shelf, settings }, spec, signal } = this;
    const services = this.#services;
    if (services) {
      const gate = await this.#enter(pod, GATE, targets);
      await services.furnish(gate, signal);
      await gate.release();
      await pod.started(
        (state) => services.hasFailed(state) || isRunning(MAIN)(state),
        settings.wait_seconds,
        signal,
      );
      await this.#inTime(pod, (signal) => services.awaitReady(pod, "needed", signal));
    }
    const container = await this.#enter(pod, MAIN, targets);
    const recording = shelf && spec.role === "setup" && await Recording.start(container);
    const { commands, user } = await this.#greet(container, config);
    await services?.name(container, signal);
    for (const { archive } of this.#main.files ?? []) await upload(container, "/", archive());
    if (spec.entrypoint) {
      await this.#inTime(pod, (signal) => startEntrypoint(commands, this.#main, config!, signal));
    }
    if (services) await this.#inTime(pod, (signal) => services.awaitReady(pod, "all", signal));
    signal.throwIfAborted();
    return {
      commands,
      user,
      services,
      workdir: spec.workdir,
      network: modeOf(spec),
      provedBy: describeTargets(targets),
      changeNetwork: (mode) => isolation.change(mode, container, targets, pod.life),
      ...recording && {
        async snapshot(key: string) {
          const { config, layers } = await shelf.contents(blueprint.image, pod.life);
          const layer = await shelf.pushLayer(
            await recording.layer(spec.workdir, blueprint.copied),
            pod.life,
          );
          return await shelf.put("snapshot", key, { config, layers: [...layers, layer] }, pod.life);
        },
      },
    };
  }

  async #greet(
    container: Container,
    config: Config | undefined,
  ): Promise<Pick<Started, "commands" | "user">> {
    const { spec } = this;
    const [ids, ...lacking] = (await container.script(GREETING, [], this.signal)).text.split("\n");
    if (lacking.length) {
      const problem = `the image has no ${
        lacking.join(" or ")
      }, without which files cannot move in and out of a pod`;
      throw container.pod.api.host.fault("bad_image", `${problem}; add that to it`);
    }
    const keepsHome = config?.config?.Env?.some((pair) => pair.startsWith("HOME=")) ?? false;
    const image = this.#main.user || config?.config?.User || "0";
    const own = spec.user ?? image;
    const commands = new Commands(container, {
      env: { ...this.#main.env, ...spec.env },
      homeFrom: spec.entrypoint ? "task" : keepsHome || !config ? "image" : "user",
      ...spec.rootPowers && { users: { own, image, keepsHome } },
    });
    const [uid, gid] = ids.split(":").map(Number);
    const user = spec.rootPowers ? await commands.accountOf(own) : { uid, gid };
    return { commands, user: { uid: user.uid, gid: user.gid, isOwn: user.uid === uid && user.gid === gid } };
  }

  async #inTime(pod: Pod, wait: (signal: AbortSignal) => Promise<void>): Promise<void> {
    const seconds = this.spec.startSeconds ?? START_SECONDS;
    const limit = AbortSignal.timeout(Math.ceil(seconds * 1000));
    await wait(AbortSignal.any([this.signal, limit])).catch((error) => {
      if (error !== limit.reason) throw error;
      const message = `the task's environment was not ready in ${seconds} s; raise its build_timeout_sec`;
      throw pod.api.host.fault("environment_start", message, { retryable: true });
    });
  }
}

/**
 * A task's services, as further containers of the sandbox's pod. The kubelet starts init containers one after another,
 * so a service that another must wait for becomes one. The rest start with the sandbox's own container.
 */
import type { V1Container, V1Pod, V1PodSpec, V1Volume, V1VolumeMount } from "@kubernetes/client-node";
import tar from "tar-stream";
import { Readable } from "node:stream";
import type { Bytes, Owner, Project, Service } from "../../../core/plugin.ts";
import type { Pod } from "../cluster/pod.ts";
import { GATE, MAIN, oneLine, statusOf } from "../cluster/trouble.ts";
import type { Settings } from "../settings.ts";
import type { Container } from "../shell/container.ts";
import { upload } from "../shell/transfer.ts";
import { type Catalogue, pullNameOf } from "./catalogue.ts";
import { literal, resourcesOf, shell } from "./manifest.ts";
import { startOf } from "./start.ts";

const USUAL_LIMITS = { cpus: 2, memory_mb: 4096 };
/** One volume holds all of a project's, and the files that its services are given. */
const STORE = "project";
const STORE_PATH = "/.proctor-project";
const DNS_NAME = /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/;
const FILL = '[ ! -d "$1" ] || cp -a "$1/." "$2"';

export interface ProjectContext {
  catalogue: Catalogue;
  settings: Settings;
  /** The id of the sandbox's image. */
  image: string;
  owner: Owner;
  signal: AbortSignal;
}

async function firstNameIn(archive: Bytes): Promise<string> {
  const reader = tar.extract();
  Readable.from(archive).pipe(reader as unknown as NodeJS.WritableStream);
  for await (const { header } of reader) return header.name;
  return "";
}

export class Services {
  /** Each comes after those that it depends on. */
  readonly names: string[] = [];
  readonly #checked = new Set<string>();
  readonly #workdirs = new Map<string, string>();
  readonly #volumes: string[];

  constructor(private readonly project: Project) {
    const visit = (name: string) => {
      if (name === MAIN || this.names.includes(name)) return;
      Object.keys(project.services[name].depends_on ?? {}).forEach(visit);
      this.names.push(name);
    };
    Object.keys(project.services).forEach(visit);
    this.#volumes = Object.keys(project.volumes ?? {});
  }

  containerOf(name: string): string {
    return `s${this.names.indexOf(name)}-${name.toLowerCase().replace(/[^a-z0-9]+/g, "-").slice(0, 40)}`
      .replace(/-$/, "");
  }

  workdirOf(name: string): string {
    return this.#workdirs.get(name)!;
  }

  #folderOf(volume: string): string {
    return `volume-${this.#volumes.indexOf(volume)}`;
  }

  /** How far other services, and with `orMain` the sandbox too, need this one to come. */
  #stagesOf(name: string, orMain = false): string[] {
    return [...this.names, ...orMain ? [MAIN] : []].flatMap((other) =>
      this.project.services[other]?.depends_on?.[name] ?? []
    );
  }

  #isEarly(name: string): boolean {
    const { services } = this.project;
    return Boolean(services[name].restart) || this.#stagesOf(name).some((stage) => stage !== "started") ||
      this.names.some((other) => services[other].depends_on?.[name] && this.#isEarly(other));
  }

  /** Adds the project to the spec of a pod that holds only the sandbox. */
  async addTo(spec: V1PodSpec, context: ProjectContext): Promise<void> {
    const [own] = spec.containers;
    const volumes: V1Volume[] = spec.volumes!;
    const store = [{ name: STORE, mountPath: STORE_PATH }];
    volumes.push({ name: STORE, emptyDir: {} });
    spec.initContainers!.push({ ...own, name: GATE, volumeMounts: store });
    for (const [volume, { name, target }] of this.#firstMounts()) {
      const image = this.project.services[name].image ?? context.image;
      if (name === MAIN || !await context.catalogue.hasShell(image, context.owner, context.signal)) continue;
      const command = shell(FILL, target, `${STORE_PATH}/${this.#folderOf(volume)}`);
      spec.initContainers!.push({
        ...own,
        name: `fill-${this.#folderOf(volume)}`,
        image: pullNameOf(image),
        command,
        volumeMounts: store,
      });
    }
    own.volumeMounts!.push(...this.#mountsOf(this.project.services.main ?? {}, volumes));
    for (const name of this.names) {
      const container = await this.#containerFor(name, volumes, context);
      const ends = this.#stagesOf(name, true).includes("completed");
      if (!this.#isEarly(name)) spec.containers.push(container);
      else {spec.initContainers!.push(
          ends ? { ...container, startupProbe: undefined } : { ...container, restartPolicy: "Always" },
        );}
    }
    spec.hostAliases = this.#hosts().filter(([name]) => DNS_NAME.test(name)).map(([name, ip]) => ({
      ip,
      hostnames: [name],
    }));
  }

  /** Each name with its address. */
  #hosts(): string[][] {
    return Object.entries<Service>({ main: {}, ...this.project.services }).flatMap((
      [name, { aliases = [], hosts = [] }],
    ) => [
      ...[name, ...aliases].map((alias) => [alias.toLowerCase(), "127.0.0.1"]),
      ...hosts.map((entry) => /^(.*?)[:=]\[?(.*?)\]?$/.exec(entry)!.slice(1)),
    ]);
  }

  /** Adds the names that a pod's spec cannot hold, such as `my_db`, to the list that its containers share. */
  async name(main: Container, signal: AbortSignal): Promise<void> {
    const odd = this.#hosts().filter(([name]) => !DNS_NAME.test(name)).map(([name, ip]) => `${ip} ${name}`);
    if (odd.length) await main.script(`printf '%s\\n' "$@" >>/etc/hosts`, odd, signal);
  }

  /** A volume without files of its own gets what the first image to mount it has there. */
  #firstMounts(): Map<string, { name: string; target: string }> {
    const first = new Map<string, { name: string; target: string }>();
    for (const name of [...this.names, MAIN]) {
      for (const { source, target } of this.project.services[name]?.mounts ?? []) {
        if (!first.has(source) && !this.project.volumes?.[source]?.files) first.set(source, { name, target });
      }
    }
    return first;
  }

  #mountsOf({ mounts = [], tmpfs = {}, shm_mb }: Service, volumes: V1Volume[]): V1VolumeMount[] {
    const inMemory = [...Object.keys(tmpfs), ...shm_mb ? ["/dev/shm"] : []].map((mountPath) => {
      const name = `memory-${volumes.length}`;
      volumes.push({ name, emptyDir: { medium: "Memory" } });
      return { name, mountPath };
    });
    const stored = mounts.map(({ source, target, read_only }) => ({
      name: STORE,
      mountPath: target,
      subPath: this.#folderOf(source),
      readOnly: read_only,
    }));
    return [...stored, ...inMemory];
  }

  async #containerFor(name: string, volumes: V1Volume[], context: ProjectContext): Promise<V1Container> {
    const { catalogue, owner, signal } = context;
    const service = this.project.services[name];
    const image = service.image ?? context.image;
    const config = await catalogue.config(image, signal);
    const { argv, health } = startOf(service, config);
    const user = service.user ? await catalogue.numbersOf(service.user, image, owner, signal) : undefined;
    const files = await Array.fromAsync(service.files ?? [], async ({ archive, read_only }) => {
      const path = await firstNameIn(archive());
      return {
        name: STORE,
        mountPath: `/${path}`,
        subPath: `${this.containerOf(name)}/${path}`,
        readOnly: read_only,
      };
    });
    this.#workdirs.set(name, service.workdir || config.config?.WorkingDir || "/");
    if (health) this.#checked.add(name);
    return {
      name: this.containerOf(name),
      image: pullNameOf(image),
      imagePullPolicy: "IfNotPresent",
      command: argv.map(literal),
      workingDir: service.workdir,
      env: Object.entries(service.env ?? {}).map(([name, value]) => ({ name, value: literal(value) })),
      tty: service.tty,
      stdin: service.stdin_open || service.tty,
      resources: resourcesOf({ ...USUAL_LIMITS, ...service.limits }, context.settings),
      securityContext: {
        runAsUser: user?.uid,
        runAsGroup: user?.gid,
        capabilities: { drop: service.cap_drop },
      },
      volumeMounts: [...this.#mountsOf(service, volumes), ...files],
      startupProbe: health && {
        exec: { command: health.argv.map(literal) },
        periodSeconds: 1,
        timeoutSeconds: Math.ceil(health.timeoutMs / 1000),
        failureThreshold: Math.ceil(health.patienceMs / 1000) + 1,
      },
    };
  }

  /** Puts the volumes' and the services' files in place, from the gate. */
  async furnish(gate: Container, signal: AbortSignal): Promise<void> {
    const inStore = (folder: string) => `${STORE_PATH}/${folder}`;
    const folders = [
      ...this.#volumes.map((name) => this.#folderOf(name)),
      ...this.names.map((name) => this.containerOf(name)),
    ];
    await gate.script('[ $# = 0 ] || mkdir "$@"', folders.map(inStore), signal);
    for (const [name, { files }] of Object.entries(this.project.volumes ?? {})) {
      if (files) await upload(gate, inStore(this.#folderOf(name)), files());
    }
    for (const [volume, { name, target }] of this.#firstMounts()) {
      if (name === MAIN) await gate.script(FILL, [target, inStore(this.#folderOf(volume))], signal);
    }
    for (const name of this.names) {
      for (const { archive } of this.project.services[name].files ?? []) {
        await upload(gate, inStore(this.containerOf(name)), archive());
      }
    }
  }

  /** Waits until the services that the sandbox depends on, or else all, have come far enough. */
  async awaitReady(pod: Pod, which: "needed" | "all", signal: AbortSignal): Promise<void> {
    const needed = this.project.services.main?.depends_on ?? {};
    const isThere = (state: V1Pod, name: string) => {
      const stage = which === "all" ? "healthy" : needed[name];
      const status = statusOf(state, this.containerOf(name));
      return !stage || status?.state?.terminated ||
        stage !== "completed" && status?.state?.running && (stage === "started" || status.started);
    };
    const failed = await pod.until(
      (state) => this.#failureIn(state) ?? this.names.every((name) => isThere(state, name)),
      signal,
    );
    if (failed === true) return;
    const said = await pod.lastWords(this.containerOf(failed.name));
    const message = `the service ${failed.name} ${failed.problem}${
      said && `; its output ends: ${said}`
    }; correct the task's environment`;
    throw pod.api.host.fault("environment_start", message, { retryable: true });
  }

  hasFailed(state: V1Pod): boolean {
    return this.#failureIn(state) !== undefined;
  }

  #failureIn(state: V1Pod): { name: string; problem: string } | undefined {
    if (state.metadata?.deletionTimestamp || state.status?.reason) return undefined;
    for (const name of this.names) {
      const status = statusOf(state, this.containerOf(name));
      const ending = status?.state?.terminated ?? status?.lastState?.terminated;
      if (!ending?.exitCode || this.project.services[name].restart) continue;
      const problem = ending.reason === "OOMKilled"
        ? "ran out of memory"
        : ending.reason === "StartError"
        ? `could not be started (${oneLine(ending.message)})`
        : this.#checked.has(name) && [137, 143].includes(ending.exitCode)
        ? "never passed its health check"
        : `ended with exit code ${ending.exitCode}`;
      return { name, problem };
    }
  }
}

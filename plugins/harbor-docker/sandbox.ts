import { randomBytes } from "node:crypto";
import type {
  Bytes,
  Call,
  Effective,
  ExecRequest,
  Network,
  Removal,
  Sandbox,
  SandboxSpec,
  Service,
} from "../../core/plugin.ts";
import { type Api, Refusal } from "./api.ts";
import { ownedBy, scratchArchive, startArchive } from "./archive.ts";
import {
  createContainer,
  inspectContainer,
  joining,
  LABELS,
  limitsOf,
  putArchive,
  removeContainer,
} from "./container.ts";
import { awaitEntrypoint, IDLE_COMMAND, starterSettings, startScript } from "./entrypoint.ts";
import { NO_USER } from "./exec.ts";
import { removeGroup } from "./group.ts";
import { Handle } from "./handle.ts";
import type { ImageInfo } from "./image_info.ts";
import { IMAGE_LABEL, type ImageStore } from "./image_store.ts";
import { GroupNetwork } from "./network.ts";
import { Services } from "./project.ts";
import { IDENTITY, SCRATCH } from "./scripts.ts";
import { startOf } from "./service_settings.ts";
import { tryUpload } from "./transfer.ts";

const START_SECONDS = 600;

const isRoot = (user: string) => /^(0|root|)(:|$)/.test(user);

export class DockerSandbox implements Sandbox {
  /** Those that a neighbour may join, by id. */
  static readonly #live = new Map<string, DockerSandbox>();

  /** The container's name. We choose it, so that a container whose creation went unanswered can be removed. */
  readonly id: string;
  readonly workdir: string;
  readonly scratch = SCRATCH;
  readonly #handle: Handle;
  readonly #life = new AbortController();
  /** The sandbox that this one stands beside. The network and the services are that one's. */
  readonly #beside?: DockerSandbox;
  readonly #network?: GroupNetwork;
  readonly #services?: Services;
  readonly #main: Service;
  readonly #spec: SandboxSpec;
  #wasJoined = false;
  #user?: Promise<string>;
  #removal?: Promise<Removal>;

  private constructor(
    private readonly api: Api,
    private readonly store: ImageStore,
    given: SandboxSpec,
    private readonly image: ImageInfo,
    { options }: Call,
  ) {
    const id = this.id = `proctor-${given.role}-${randomBytes(8).toString("hex")}`;
    const life = this.#life.signal;
    this.workdir = given.workdir;
    const beside = this.#beside = DockerSandbox.#live.get(given.beside ?? "");
    if (beside) beside.#wasJoined = true;
    const main = this.#main = beside ? beside.#main : given.project?.services.main ?? {};
    const spec = this.#spec = {
      ...given,
      limits: { ...given.limits, ...main.limits },
      unlimited: given.unlimited?.filter((name) => !main.limits?.[name]),
    };
    if (beside) [this.#network, this.#services] = [beside.#network, beside.#services];
    else if (GroupNetwork.isNeededBy(spec)) {
      const network = this.#network = new GroupNetwork(api, id, spec, options.allow_local_hosts === true);
      this.#services = spec.project &&
        new Services(spec.project, { api, store, id, spec, image, network, life });
    }
    const isAsHarbor = spec.entrypoint || beside && beside.#spec.entrypoint;
    const hasHome = image.Config?.Env?.some((pair) => pair.startsWith("HOME="));
    this.#handle = new Handle(api, id, image, {
      env: () => this.#env(),
      homeFrom: isAsHarbor ? "task" : hasHome ? "image" : "user",
      user: isAsHarbor ? spec.user ?? undefined : undefined,
      imageUser: main.user || image.Config?.User || "0",
      rootPowers: spec.rootPowers,
    }, life);
    // Root can change the very tools that the channel uses.
    if (isAsHarbor || spec.rootPowers || isRoot(this.#userName)) this.#handle.executor.channel.close();
  }

  static async create(api: Api, store: ImageStore, spec: SandboxSpec, call: Call): Promise<Sandbox> {
    const { signal } = call;
    if (!spec.image) throw api.host.fault("no_image", "the task names no image; give one with --image");
    const sandbox = new DockerSandbox(api, store, spec, await store.get(spec.image, signal), call);
    if (spec.beside && !sandbox.#beside) {
      throw api.host.fault("sandbox_lost", `the sandbox ${spec.beside} is gone; run again`, {
        retryable: true,
      });
    }
    const seconds = spec.startSeconds ?? START_SECONDS;
    const limit = AbortSignal.timeout(Math.ceil(seconds * 1000));
    try {
      await sandbox.#start(AbortSignal.any([signal, limit]));
      DockerSandbox.#live.set(sandbox.id, sandbox);
      return sandbox;
    } catch (error) {
      await sandbox.remove();
      signal.throwIfAborted();
      if (!limit.aborted) throw sandbox.#explainStart(error);
      const message = `the task's environment was not ready in ${seconds} s; raise its build_timeout_sec`;
      throw api.host.fault("environment_start", message, { retryable: true });
    }
  }

  get #hasGroup(): boolean {
    return Boolean(this.#network && !this.#beside);
  }

  #env(options?: { lasting: boolean }): Record<string, string> {
    const own = { ...this.#main.env, ...this.#spec.env };
    return this.#network?.withProxy(own, options) ?? own;
  }

  /** No request that makes something is cancelled, or the engine could finish it after the removal. */
  async #start(signal: AbortSignal): Promise<void> {
    const { api, id } = this;
    const { executor } = this.#handle;
    const services = this.#hasGroup ? this.#services : undefined;
    signal.throwIfAborted();
    if (this.#hasGroup) await this.#network!.open(this.image, signal, this.#life.signal);
    await services?.create(signal);
    await this.#createContainer();
    signal.throwIfAborted();
    if (this.image.Config?.Labels?.[IMAGE_LABEL] !== "snapshot") await this.#put("/", scratchArchive());
    for (const { archive, read_only } of this.#main.files ?? []) {
      // Root can change any copy, so a verifier must not take a read-only one from the solver's snapshot.
      if (read_only || !this.#beside) await this.#put("/", archive());
    }
    const start = this.#spec.entrypoint &&
      startOf(
        { ...this.#main, command: this.#main.command ?? IDLE_COMMAND },
        await this.store.startOf(this.image),
      );
    const env = this.#env({ lasting: true });
    if (start) await this.#put("/", startArchive(startScript(start, env)));
    const main = {
      start: async () =>
        void await Promise.all([
          api.json("POST", `/containers/${id}/start`),
          executor.memoryKills.listen(this.#life.signal),
        ]),
      ready: async (signal: AbortSignal) =>
        void (start && await awaitEntrypoint(api, { id, executor, start, env }, signal)),
    };
    await (services ? services.start(main, signal) : main.start().then(() => main.ready(signal)));
    signal.throwIfAborted();
  }

  async #createContainer(): Promise<void> {
    const [spec, beside] = [this.#spec, this.#beside];
    const place = beside
      ? [this.#services?.neighbourSettings(), await joining(this.api, this.#network?.owner ?? beside.id), {
        Labels: { [LABELS.beside]: beside.id },
      }]
      : [this.#services?.mainSettings(), await this.#network?.settingsFor("main")];
    const starter = spec.entrypoint ? starterSettings(spec) : undefined;
    await createContainer(this.api, this.id, spec, this.image, starter, ...place);
  }

  #explainStart(error: unknown): unknown {
    if (!(error instanceof Refusal)) return error;
    const { fault } = this.api.host;
    if (/no such image/i.test(error.message)) return this.store.vanished(this.image.Id);
    if (/"\/bin\/sh"/.test(error.message)) {
      return fault("bad_image", "the image has no /bin/sh that can be run; add a shell to it", {
        cause: error,
      });
    }
    if (NO_USER.test(error.message)) {
      return fault("bad_image", `the image has no user "${this.#userName}"; add it, or give UID:GID`);
    }
    return this.api.failure("start a container", error);
  }

  async exec(request: ExecRequest) {
    const status = await this.#handle.exec(request);
    this.#network?.requireRelay();
    return status;
  }

  upload(dir: string, archive: Bytes): Promise<void> {
    return this.#handle.doing(`copy files to ${dir}`, async () => {
      const left = await tryUpload(this.#handle.executor.channel, dir, archive, this.#life.signal);
      if (!left) return;
      const [uid, gid] = (await this.#numericUser()).split(":").map(Number);
      await this.#put(dir, ownedBy(left, uid, gid));
    });
  }

  download(path: string): Promise<Bytes | null> {
    return this.#handle.download(path);
  }

  describe(): Promise<Effective> {
    return this.#handle.doing("inspect a container", async () => {
      const container = await inspectContainer(this.api, this.id);
      const { CapDrop, CapAdd, Privileged, SecurityOpt } = container.HostConfig;
      const { NetworkMode } =
        (this.#beside ? await inspectContainer(this.api, this.#beside.id) : container).HostConfig;
      const shared = this.#network?.receipt;
      return {
        limits: limitsOf(container),
        network: await this.#network?.inForce() ?? { mode: NetworkMode === "none" ? "none" : "public" },
        user: this.#spec.entrypoint && this.#spec.user
          ? await this.#askUser()
          : container.Config.User || "0:0",
        receipt: {
          container_id: container.Id,
          image_id: container.Image,
          api_version: this.api.version,
          mounts: container.Mounts.length,
          dropped_capabilities: CapDrop ?? [],
          security_options: SecurityOpt ?? [],
          ...CapAdd?.length ? { added_capabilities: CapAdd } : {},
          ...Privileged && { privileged: true },
          ...shared && { network: shared },
          ...this.#hasGroup && await this.#services?.receipt(),
        },
      };
    });
  }

  snapshot(key: string): Promise<string> {
    return this.#handle.doing(
      "store a snapshot",
      () => this.store.commit(this.id, this.image, "snapshot", key),
    );
  }

  service(name: string) {
    return this.#handle.doing("find a service", () => {
      if (this.#services) return Promise.resolve(this.#services.service(name));
      throw this.api.host.fault("invalid_task", `the task has no service "${name}"; add a Compose file`);
    });
  }

  async stop(): Promise<void> {
    const { status, error } = await removeContainer(this.api, this.id);
    if (status !== "confirmed") throw this.api.failure("stop a container", new Refusal(500, error!));
  }

  setNetwork(network: Network): Promise<void> {
    return this.#handle.doing("change the network", async () => {
      if (this.#network) return await this.#network.set(network);
      if (network.mode === this.#spec.network.mode) return;
      throw this.api.host.fault("unsupported", `the sandbox was not made for the network "${network.mode}"`);
    });
  }

  traffic() {
    return Promise.resolve(this.#network?.traffic());
  }

  async remove(): Promise<Removal> {
    DockerSandbox.#live.delete(this.id);
    this.#life.abort(this.#handle.lost());
    this.#handle.executor.channel.close();
    const hasOthers = this.#hasGroup || this.#wasJoined;
    const removal = await (this.#removal ??= (hasOthers ? removeGroup : removeContainer)(this.api, this.id));
    if (removal.status !== "confirmed") this.#removal = undefined;
    return removal;
  }

  #put(path: string, archive: Bytes): Promise<void> {
    return putArchive(this.api, this.id, path, archive, this.#life.signal);
  }

  get #userName(): string {
    return this.#spec.user ?? this.#main.user ?? this.image.Config?.User ?? "";
  }

  async #numericUser(): Promise<string> {
    const user = this.#userName;
    if (/^\d+:\d+$/.test(user)) return user;
    if (isRoot(user) && !user.includes(":")) return "0:0";
    return await this.#askUser();
  }

  #askUser(): Promise<string> {
    return this.#user ??= this.#handle.executor.script(IDENTITY).then(({ text }) => text);
  }
}

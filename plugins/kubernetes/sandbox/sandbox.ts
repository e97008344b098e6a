import type { V1Container } from "@kubernetes/client-node";
import type {
  Bytes,
  Effective,
  ExecRequest,
  ExecStatus,
  Limits,
  Network,
  Removal,
  Sandbox,
} from "../../../core/plugin.ts";
import { MAIN, statusOf } from "../cluster/trouble.ts";
import { repacked } from "../images/archives.ts";
import { Commands } from "../shell/commands.ts";
import { Container } from "../shell/container.ts";
import { SCRATCH } from "../shell/scripts.ts";
import { download, upload } from "../shell/transfer.ts";
import type { Services } from "./services.ts";

/** What starting a pod has found out and arranged. */
export interface Started {
  commands: Commands;
  workdir: string;
  /** Who runs the commands, and whether that is the container's own user. */
  user: { uid: number; gid: number; isOwn: boolean };
  network: "none" | "public";
  /** The addresses that prove the network. */
  provedBy: string;
  services?: Services;
  changeNetwork(mode: Started["network"]): Promise<void>;
  snapshot?(key: string): Promise<string>;
}

const UNITS: Record<string, number> = {
  m: 1e-3,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
};
const amountOf = (quantity: string) =>
  Number.parseFloat(quantity) * (UNITS[quantity.replace(/^[\d.]+/, "")] ?? 1);

/** As the cluster admitted them, which a LimitRange may have changed. */
function limitsOf({ resources }: V1Container): Partial<Limits> {
  const { cpu, memory, "ephemeral-storage": storage } = resources?.limits ?? {};
  return {
    ...cpu && { cpus: amountOf(cpu) },
    ...memory && { memory_mb: amountOf(memory) / UNITS.Mi },
    ...storage && { storage_mb: amountOf(storage) / UNITS.Mi },
  };
}

export class PodSandbox implements Sandbox {
  readonly id: string;
  readonly workdir: string;
  readonly scratch = SCRATCH;
  readonly snapshot: Started["snapshot"];
  readonly #main: Container;
  readonly #services = new Map<string, Commands>();
  #network: Started["network"];

  constructor(private readonly started: Started) {
    this.#main = started.commands.container;
    this.id = this.#main.pod.name;
    ({ workdir: this.workdir, snapshot: this.snapshot, network: this.#network } = started);
  }

  async exec(request: ExecRequest): Promise<ExecStatus> {
    const status = await this.started.commands.exec(request);
    // A pod that is being evicted may lose its services first, which would fail the tests that use them.
    if (this.started.services && !request.brief) await this.#main.pod.requireSound();
    return status;
  }

  upload(dir: string, archive: Bytes): Promise<void> {
    const { uid, gid, isOwn } = this.started.user;
    return upload(
      this.#main,
      dir,
      isOwn ? archive : repacked([], archive, (header) => ({ ...header, uid, gid })),
    );
  }

  download(path: string): Promise<Bytes | null> {
    return download(this.#main, path);
  }

  describe(): Promise<Effective> {
    const { user, services, provedBy } = this.started;
    const state = this.#main.pod.state!;
    const { metadata, spec } = state;
    const containers = [...spec!.initContainers ?? [], ...spec!.containers];
    const receiptOf = (name: string) => {
      const container = containers.find((each) => each.name === name)!;
      return {
        image_id: statusOf(state, name)?.imageID ?? null,
        limits: limitsOf(container),
        dropped_capabilities: container.securityContext?.capabilities?.drop ?? [],
      };
    };
    const { limits, ...own } = receiptOf(MAIN);
    return Promise.resolve({
      limits,
      network: { mode: this.#network },
      user: `${user.uid}:${user.gid}`,
      receipt: {
        namespace: metadata!.namespace!,
        pod_uid: metadata!.uid!,
        node: spec!.nodeName!,
        runtime_class: spec!.runtimeClassName ?? null,
        ...own,
        service_account_token: spec!.automountServiceAccountToken !== false,
        ...this.#network === "none" && { unreachable: provedBy },
        ...services &&
          {
            services: Object.fromEntries(
              services.names.map((name) => [name, receiptOf(services.containerOf(name))]),
            ),
          },
      },
    });
  }

  service(name: string) {
    const { pod } = this.#main;
    const { services } = this.started;
    if (!services?.names.includes(name)) {
      return Promise.reject(
        pod.api.host.fault("invalid_task", `the task has no service "${name}"; correct its name`),
      );
    }
    if (!this.#services.has(name)) {
      this.#services.set(
        name,
        new Commands(new Container(pod, services.containerOf(name), true), { env: {}, homeFrom: "task" }),
      );
    }
    const commands = this.#services.get(name)!;
    return Promise.resolve({
      workdir: services.workdirOf(name),
      exec: (request: ExecRequest) => commands.exec(request),
      download: (path: string) => download(commands.container, path),
    });
  }

  /** Process 1 is spared, and keeps the pod. */
  async stop(): Promise<void> {
    await this.#main.script("kill -9 -1");
  }

  async setNetwork({ mode }: Network): Promise<void> {
    if (mode === this.#network) return;
    await this.started.changeNetwork(this.#network = mode === "public" ? mode : "none");
  }

  remove(): Promise<Removal> {
    const containers = [this.#main, ...Array.from(this.#services.values(), ({ container }) => container)];
    return this.#main.pod.remove(() => containers.forEach((container) => container.end()));
  }
}

import type { Image, ImageSource, Owner } from "../../../core/plugin.ts";
import type { Pods } from "../cluster/pods.ts";
import { MAIN, statusOf } from "../cluster/trouble.ts";
import { bring, platformFor } from "../images/bring.ts";
import { type Config, KIND_LABEL } from "../images/format.ts";
import { readImage } from "../images/read.ts";
import { nameOf, referenceOf } from "../images/reference.ts";
import { Repository } from "../images/registry.ts";
import type { Shelf } from "../images/shelf.ts";
import { Once } from "../once.ts";
import type { Settings } from "../settings.ts";
import { accountOf } from "../shell/accounts.ts";
import { ACCOUNTS } from "../shell/scripts.ts";
import { onErrand } from "./errand.ts";

/** What a pod showed of an image. It shows only the id of one that has no shell. */
interface Look {
  imageId: string;
  workdir?: string;
  accounts?: string;
}

/** The name that a pod is given. The id of an image that only the nodes hold has its digest after a `#`. */
export const pullNameOf = (id: string) => id.split("#")[0];

/** Pins images and answers what is in them: from the shelf if there is one, and else by asking a pod. */
export class Catalogue {
  readonly #prepared = new Once<Image>();
  readonly #looks = new Once<Look>();
  readonly #configs = new Once<Config>();
  readonly #architectures = new Map<string, string | undefined>();

  constructor(
    private readonly pods: Pods,
    private readonly settings: Settings,
    private readonly shelf?: Shelf,
  ) {}

  prepare(source: ImageSource, owner: Owner, signal: AbortSignal): Promise<Image> {
    const { shelf, settings, pods: { api: { host } } } = this;
    return this.#prepared.get(JSON.stringify(source), signal, async () => {
      if (shelf) return await bring(source, { host, shelf, settings, signal });
      if (!("ref" in source)) {
        const message = "the cluster cannot run a Dockerfile's image without a registry";
        throw host.fault("no_registry", `${message}; give --option sandbox.registry=HOST/PATH`);
      }
      const { ref, platform } = source;
      this.#architectures.set(ref, platform?.split("/")[1]);
      const look = await this.#look(ref, owner, signal);
      const [pulledAs, found] = look.imageId.replace(/^[\w-]+:\/\//, "").split(/@?(?=sha256:)/);
      const [asked, known] = [ref, pulledAs].map((name) => ({ ...referenceOf(name), version: "" }));
      const isPinned = ref.includes("@") ||
        asked.registry === known.registry && asked.repository === known.repository;
      const digest = ref.includes("@") ? referenceOf(ref).version : found ?? pulledAs;
      const id = isPinned ? `${nameOf(ref)}@${digest}` : `${ref}#${digest}`;
      this.#architectures.set(id, this.#architectures.get(ref));
      await this.#looks.get(id, signal, () => Promise.resolve(look));
      return { id, digest: isPinned ? id : digest, platform, workdir: look.workdir };
    });
  }

  /** Undefined where any node will do. */
  async architectureOf(id: string, signal: AbortSignal): Promise<string | undefined> {
    return this.shelf ? (await this.config(id, signal)).architecture : this.#architectures.get(id);
  }

  async isSnapshot(id: string, signal: AbortSignal): Promise<boolean> {
    return Boolean(this.shelf) && (await this.config(id, signal)).config?.Labels?.[KIND_LABEL] === "snapshot";
  }

  /** How the image starts, and as whom. A pod cannot tell, so its registry is asked. */
  async config(id: string, signal: AbortSignal): Promise<Config> {
    if (this.shelf) return (await this.shelf.contents(id, signal)).config;
    const { host } = this.pods.api;
    return await this.#configs.get(id, signal, async () => {
      const reference = referenceOf(pullNameOf(id));
      const architecture = this.#architectures.get(id);
      const which = {
        version: reference.version,
        platform: platformFor(this.settings, architecture && `linux/${architecture}`),
      };
      return (await readImage(host, new Repository(host, reference), which, signal).catch((cause) => {
        signal.throwIfAborted();
        const problem = `the task needs its image's user or entrypoint, which only a registry can tell`;
        throw host.fault(cause.code, `${problem}, and ${cause.message}`, {
          cause,
          retryable: cause.retryable,
        });
      })).config;
    });
  }

  /** A pod takes a user only by number. */
  async numbersOf(
    user: string,
    id: string,
    owner: Owner,
    signal: AbortSignal,
  ): Promise<{ uid: number; gid: number }> {
    const isPlain = /^(\d+:\d+|0|root|)$/.test(user);
    const account = accountOf(user, isPlain ? "" : (await this.#look(id, owner, signal)).accounts ?? "");
    if (account) return account;
    throw this.pods.api.host.fault("bad_image", `the image has no user "${user}"; add it, or give UID:GID`);
  }

  async hasShell(id: string, owner: Owner, signal: AbortSignal): Promise<boolean> {
    return (await this.#look(id, owner, signal)).accounts !== undefined;
  }

  #look(id: string, owner: Owner, signal: AbortSignal): Promise<Look> {
    return this.#looks.get(id, signal, async () => {
      const image = pullNameOf(id);
      this.pods.api.host.progress(`having the cluster pull ${image}`);
      const errand = {
        image,
        architecture: await this.architectureOf(id, signal),
        owner,
        network: "none",
      } as const;
      return await onErrand(this.pods, this.settings, errand, signal, async (container) => {
        const imageId = statusOf(container.pod.state!, MAIN)!.imageID;
        try {
          const workdir = (await container.script("pwd", [], signal)).text;
          const accounts = (await container.script(ACCOUNTS, [], signal)).stdout.toString();
          return { imageId, workdir: workdir === "/" ? undefined : workdir, accounts };
        } catch (error) {
          if ((error as { code?: string }).code === "bad_image") return { imageId };
          throw error;
        }
      });
    });
  }
}

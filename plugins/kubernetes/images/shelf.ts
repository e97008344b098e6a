import { join } from "node:path";
import type { Bytes, Host, ToolkitToKeep } from "../../../core/plugin.ts";
import { Once } from "../once.ts";
import { SCRATCH, SPARE_HOME } from "../shell/scripts.ts";
import { folder, LAYER_TIME, repacked, saveBlob, saveLayer } from "./archives.ts";
import { type Config, type Contents, KIND_LABEL, type Layer, TYPES } from "./format.ts";
import { readImage } from "./read.ts";
import { referenceOf } from "./reference.ts";
import { digestOf, Repository } from "./registry.ts";
import { unpackSaved } from "./saved.ts";

const KINDS = ["build", "copy", "snapshot", "toolkit", "stack"] as const;
export type Kind = typeof KINDS[number];

const EMPTY: Config = { os: "linux", architecture: "amd64", rootfs: { type: "layers", diff_ids: [] } };
const scratch = () => [SCRATCH, SPARE_HOME].map((path) => folder(path.slice(1), 0o1777));
const tagOf = (kind: Kind, key: string) => `${kind}-${digestOf(key).slice(-32)}`;

/** The repository in `sandbox.registry` that holds all of proctor's images. An image's id is its name with its digest. */
export class Shelf {
  readonly #repository: Repository;
  readonly #contents = new Once<Contents>();
  readonly #stacks = new Once<string>();
  readonly #blobs = new Once<void>();

  constructor(private readonly host: Host, registry: string) {
    const [, scheme, path] = /^(https?:\/\/)?(.*?)\/*$/s.exec(registry)!;
    const place = referenceOf(`${path}/proctor`);
    if (!place.isQualified || !/^[\w.:[\]-]+(\/[a-z0-9][a-z0-9._-]*)*$/.test(path)) {
      throw host.fault(
        "bad_option",
        `sandbox.registry is "${registry}"; write it as HOST[:PORT][/PATH], in lower case`,
      );
    }
    this.#repository = new Repository(host, place, scheme === "http://");
  }

  get name(): string {
    return this.#repository.name;
  }

  async find(kind: Kind, key: string, signal: AbortSignal): Promise<string | undefined> {
    const found = await this.#repository.manifest(tagOf(kind, key), signal);
    return found && `${this.name}@${found.digest}`;
  }

  contents(id: string, signal: AbortSignal): Promise<Contents> {
    const which = { version: referenceOf(id).version, platform: "" };
    return this.#contents.get(id, signal, () => readImage(this.host, this.#repository, which, signal));
  }

  /** Throws unless the registry takes what proctor pushes. */
  async tryPush(signal: AbortSignal): Promise<void> {
    await this.#putJson({}, signal);
  }

  /** Stores an image whose layers are here. It has no volumes, since no snapshot could hold their files. */
  async put(kind: Kind, key: string, { config, layers }: Contents, signal: AbortSignal): Promise<string> {
    const { os, architecture, variant, config: own } = config;
    const Labels = { ...own?.Labels, ...kind !== "stack" && { [KIND_LABEL]: kind } };
    const rootfs = { type: "layers", diff_ids: layers.map(({ diffId }) => diffId) };
    const stored = { os, architecture, variant, config: { ...own, Volumes: undefined, Labels }, rootfs };
    const digest = await this.#repository.putManifest(tagOf(kind, key), {
      schemaVersion: 2,
      mediaType: TYPES.manifest,
      config: await this.#putJson(stored, signal),
      layers: layers.map(({ mediaType, digest, size }) => ({ mediaType, digest, size })),
    }, signal);
    return `${this.name}@${digest}`;
  }

  /** Brings in the layers of an image in another repository. */
  async copyLayers(from: Repository, layers: Layer[], signal: AbortSignal): Promise<void> {
    for (const layer of layers) {
      await this.#provide(layer, signal, async () => {
        if (await this.#repository.mount(layer, from, signal)) return;
        this.host.progress(`copying ${Math.ceil(layer.size / 1e6)} MB of ${from.name} to ${this.name}`);
        using dir = await this.host.temporaryFolder();
        const path = join(dir.path, "layer");
        await saveBlob(await from.blob(layer, signal), path).catch((cause) => {
          if (cause.syscall === "write" || signal.aborted) throw cause;
          const message = `a layer of ${from.name} broke off (${cause.message}); check the network`;
          throw this.host.fault("registry", message, { cause, retryable: true });
        });
        await this.#repository.putBlob(layer, path, signal);
      });
    }
  }

  /** Brings in the layers of what `docker save` wrote. */
  async pushSaved(archive: Bytes, signal: AbortSignal): Promise<Contents> {
    this.host.progress(`pushing an image to ${this.name}`);
    using dir = await this.host.temporaryFolder();
    const contents = await unpackSaved(archive, dir.path);
    for (const layer of contents.layers) {
      await this.#provide(layer, signal, () => this.#repository.putBlob(layer, layer.path, signal));
    }
    return contents;
  }

  async pushLayer(archive: Bytes, signal: AbortSignal): Promise<Layer> {
    using dir = await this.host.temporaryFolder();
    const path = join(dir.path, "layer");
    const layer = await saveLayer(archive, path);
    await this.#provide(layer, signal, () => this.#repository.putBlob(layer, path, signal));
    return layer;
  }

  /** A toolkit is an image of one layer, which `stack` lays on a task's. */
  async keepToolkit({ name, hash, archive }: ToolkitToKeep, signal: AbortSignal): Promise<string> {
    const dir = `${SCRATCH.slice(1)}/toolkits`;
    const folders = [...scratch(), folder(dir, 0o755), folder(`${dir}/${name}`, 0o755)];
    const files = repacked(folders, archive(), (header) => ({
      ...header,
      name: `${dir}/${name}/${header.name}`,
      mode: header.mode! & ~0o022,
      mtime: LAYER_TIME,
    }));
    return await this.put("toolkit", `${name} ${hash}`, {
      config: EMPTY,
      layers: [await this.pushLayer(files, signal)],
    }, signal);
  }

  /**
   * An image with toolkits on top. With `opened`, it also gets the scratch folder and a readable /root, which a user
   * that is not root could not arrange.
   */
  stack(
    id: string,
    { toolkits, opened }: { toolkits: string[]; opened: boolean },
    signal: AbortSignal,
  ): Promise<string> {
    const key = JSON.stringify([id, toolkits.toSorted(), opened]);
    return this.#stacks.get(key, signal, async () => {
      const { config, layers } = await this.contents(id, signal);
      const more = opened
        ? [await this.pushLayer(repacked([...scratch(), folder("root", 0o755)]), signal)]
        : [];
      for (const toolkit of toolkits.toSorted()) more.push(...(await this.contents(toolkit, signal)).layers);
      const lacking = more.filter(({ digest }) => !layers.some((layer) => layer.digest === digest));
      return lacking.length
        ? await this.put("stack", key, { config, layers: [...layers, ...lacking] }, signal)
        : id;
    });
  }

  /** Removes these images, or all. The registry frees their layers when it next collects its garbage. */
  async prune(ids: string[] | undefined, signal: AbortSignal): Promise<string[]> {
    const isOurs = (tag: string) => KINDS.some((kind) => new RegExp(`^${kind}-[0-9a-f]{32}$`).test(tag));
    const all = async () =>
      Array.fromAsync(
        (await this.#repository.tags(signal)).filter(isOurs),
        async (tag) => `${this.name}@${(await this.#repository.manifest(tag, signal))?.digest}`,
      );
    const removed: string[] = [];
    for (const id of new Set(ids ?? await all())) {
      if (
        id.startsWith(`${this.name}@sha256:`) &&
        await this.#repository.remove(referenceOf(id).version, signal)
      ) {
        removed.push(id);
      }
    }
    return removed;
  }

  #provide(layer: Layer, signal: AbortSignal, send: () => Promise<void>): Promise<void> {
    return this.#blobs.get(
      layer.digest,
      signal,
      async () => void (await this.#repository.has(layer, signal) || await send()),
    );
  }

  async #putJson(value: object, signal: AbortSignal) {
    const bytes = new TextEncoder().encode(JSON.stringify(value));
    const descriptor = { mediaType: TYPES.config, digest: digestOf(bytes), size: bytes.length };
    await this.#repository.putBlob(descriptor, bytes, signal);
    return descriptor;
  }
}

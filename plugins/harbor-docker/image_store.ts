import { createHash } from "node:crypto";
import { mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { absent, type Api, refused, SLOW_REPLY_MS } from "./api.ts";
import { LABELS } from "./container.ts";

/** Every image that proctor makes is tagged here. `.invalid` never resolves, so none can be pushed or pulled. */
const REPOSITORY = "proctor.invalid/cache";
/** Says what kind of image proctor made. */
export const IMAGE_LABEL = "proctor.image";

export type Kind = "build" | "flat" | "snapshot";

export interface ImageInfo {
  Id: string;
  RepoDigests?: string[] | null;
  Os: string;
  Architecture: string;
  Variant?: string;
  Config?: {
    User?: string;
    Env?: string[] | null;
    WorkingDir?: string;
    Volumes?: Record<string, unknown> | null;
    Labels?: Record<string, string> | null;
  };
}

interface Listed {
  Id: string;
  Created: number;
  RepoTags?: string[] | null;
  Labels?: Record<string, string> | null;
}

/** A pulled image cannot be labelled, so a file in the cache remembers that the pull was ours. */
interface Pulled {
  version: 1;
  ref: string;
  id: string;
}

/** On an image made from another of the same task: the id of the first, so that they are pruned together. */
const SOURCE_LABEL = "proctor.source";

const hashOf = (text: string) => createHash("sha256").update(text).digest("hex").slice(0, 32);

export const nameOf = (kind: Kind, key: string) => `${REPOSITORY}:${kind}-${hashOf(key)}`;
export const platformOf = (image: ImageInfo) =>
  [image.Os, image.Architecture, image.Variant].filter(Boolean).join("/");

/** Knows the engine's images, and which of them are proctor's to remove. */
export class ImageStore {
  #known = new Map<string, ImageInfo>();
  #ledger: string;

  constructor(private readonly api: Api) {
    this.#ledger = join(api.host.cacheDir, "docker-pulls", hashOf(api.endpoint.address));
  }

  async find(name: string, signal?: AbortSignal): Promise<ImageInfo | undefined> {
    const image = await this.api.json<ImageInfo>("GET", `/images/${encodeURIComponent(name)}/json`, {
      signal,
    })
      .catch(absent);
    if (image) this.#known.set(image.Id, image);
    return image;
  }

  /** What an id stands for never changes, so the engine is asked once. */
  async get(id: string, signal?: AbortSignal): Promise<ImageInfo> {
    const image = this.#known.get(id) ?? await this.find(id, signal);
    if (!image) throw this.vanished(id);
    return image;
  }

  vanished(id: string): Error {
    const message = `the image ${id} is no longer on the Docker engine; run again to prepare it anew`;
    return this.api.host.fault("image_missing", message, { retryable: true });
  }

  /** Stores a container's files as an image that is configured like `source`, not like the container. */
  async commit(container: string, source: ImageInfo, kind: Kind, key: string): Promise<string> {
    const [repo, tag] = nameOf(kind, key).split(":");
    const { User, Env, WorkingDir, Labels } = source.Config ?? {};
    const blank = Object.fromEntries(Object.values(LABELS).map((label) => [label, ""]));
    const { Id } = await this.api.json<{ Id: string }>("POST", "/commit", {
      query: { container, repo, tag },
      json: {
        // An empty value would mean the container's.
        User: User || "0",
        Env,
        WorkingDir,
        Labels: { ...blank, [IMAGE_LABEL]: kind, [SOURCE_LABEL]: Labels?.[SOURCE_LABEL] ?? source.Id },
      },
      timeoutMs: SLOW_REPLY_MS,
    });
    return Id;
  }

  async notePull(ref: string, id: string): Promise<void> {
    const path = join(this.#ledger, `${hashOf(ref)}.json`);
    await mkdir(this.#ledger, { recursive: true });
    await writeFile(`${path}.${process.pid}`, JSON.stringify({ version: 1, ref, id } satisfies Pulled));
    await rename(`${path}.${process.pid}`, path);
  }

  /** Removes ours among `ids` and what we made from those. Nothing is forced, so an image in use stays. */
  async prune(ids: string[] | undefined, signal: AbortSignal): Promise<string[]> {
    const query = { filters: { label: [IMAGE_LABEL] } };
    const listed = await this.api.json<Listed[]>("GET", "/images/json", { query, signal });
    const wanted = ids && new Set(ids);
    for (const { Id, Labels } of listed) {
      if (wanted?.has(Id) && Labels?.[IMAGE_LABEL] === "flat") wanted.add(Labels[SOURCE_LABEL]);
    }
    const isWanted = (id?: string) => !wanted || wanted.has(id ?? "");
    const removed: string[] = [];
    // Newest first, since a parent cannot go before its children.
    for (const image of listed.sort((a, b) => b.Created - a.Created)) {
      if (!isWanted(image.Id) && !isWanted(image.Labels?.[SOURCE_LABEL])) continue;
      const tags = (image.RepoTags ?? []).filter((tag) => tag !== "<none>:<none>");
      const ours = tags.length ? tags.filter((tag) => tag.startsWith(`${REPOSITORY}:`)) : [image.Id];
      for (const name of ours) if (await this.#remove(name, signal)) removed.push(name);
    }
    for (const file of await readdir(this.#ledger).catch(() => [])) {
      if (!file.endsWith(".json")) continue;
      const { ref, id }: Pulled = JSON.parse(await readFile(join(this.#ledger, file), "utf8"));
      if (!isWanted(id)) continue;
      // A name that now stands for another image was pulled or tagged again by the user.
      if ((await this.find(ref, signal))?.Id === id) {
        if (!await this.#remove(ref, signal)) continue;
        removed.push(ref);
      }
      await rm(join(this.#ledger, file), { force: true });
    }
    return removed;
  }

  async #remove(name: string, signal?: AbortSignal): Promise<boolean> {
    try {
      await this.api.json("DELETE", `/images/${encodeURIComponent(name)}`, {
        signal,
        timeoutMs: SLOW_REPLY_MS,
      });
      return true;
    } catch (error) {
      if (refused(error, 404, 409)) return false;
      throw error;
    }
  }
}

/** Puts a task's image on the shelf, from its own registry or from Docker. */
import type { Host, Image, ImageSource } from "../../../core/plugin.ts";
import type { Settings } from "../settings.ts";
import { platformOf } from "./format.ts";
import { readImage } from "./read.ts";
import { nameOf, referenceOf } from "./reference.ts";
import { Repository } from "./registry.ts";
import type { Shelf } from "./shelf.ts";

export const ARCH_LABEL = "kubernetes.io/arch";

/** Listing the nodes would need rights over the whole cluster. */
export const platformFor = (settings: Settings, given?: string) =>
  given ?? `linux/${settings.node_selector?.[ARCH_LABEL] ?? "amd64"}`;

interface Job {
  host: Host;
  shelf: Shelf;
  settings: Settings;
  signal: AbortSignal;
}
type Brought = Pick<Image, "id" | "digest">;

async function docker({ host, settings: { build_network }, signal }: Job) {
  const { provider, options } = await host.sandbox("docker", { build_network });
  return { provider, call: { options, signal } };
}

/** A build that is on the shelf needs no Docker again, on any machine. */
async function build(source: Exclude<ImageSource, { ref: string }>, job: Job): Promise<Brought> {
  const { shelf, signal } = job;
  const platform = platformFor(job.settings, source.platform);
  const key = JSON.stringify([source.hash, source.dockerfile, platform, source.args, source.target]);
  let id = await shelf.find("build", key, signal);
  if (!id) {
    const { provider, call } = await docker(job);
    const built = await provider.prepareImage!({ ...source, platform }, call);
    const saved = await provider.exportImage!(built.id, call);
    id = await shelf.put("build", key, await shelf.pushSaved(saved!.archive(), signal), signal);
  }
  return { id, digest: id };
}

/** Undefined if there is no Docker, or it has no such image. */
async function fromDocker(name: string, job: Job): Promise<Brought | undefined> {
  const { shelf, signal } = job;
  const { provider, call } = await docker(job);
  const saved = await provider.exportImage!(name, call).catch(() => signal.throwIfAborted());
  if (!saved) return undefined;
  const id = await shelf.find("copy", saved.id, signal) ??
    await shelf.put("copy", saved.id, await shelf.pushSaved(saved.archive(), signal), signal);
  return { id, digest: saved.id };
}

async function fromRegistry(ref: string, platform: string, { host, shelf, signal }: Job): Promise<Brought> {
  const reference = referenceOf(ref);
  const repository = new Repository(host, reference);
  const image = await readImage(host, repository, { version: reference.version, platform }, signal);
  const key = `${image.digest} ${platform}`;
  let id = await shelf.find("copy", key, signal);
  if (!id) {
    await shelf.copyLayers(repository, image.layers, signal);
    id = await shelf.put("copy", key, image, signal);
  }
  return { id, digest: `${nameOf(ref)}@${image.digest}` };
}

/** A name that gives its registry is looked for there first, and any other in Docker. */
async function copy(
  { ref, local, platform }: Extract<ImageSource, { ref: string }>,
  job: Job,
): Promise<Brought> {
  const { isQualified } = referenceOf(ref);
  const atHand = local && await fromDocker(local, job) || !isQualified && await fromDocker(ref, job);
  return atHand || await fromRegistry(ref, platformFor(job.settings, platform), job).catch(async (error) => {
    return isQualified && !job.signal.aborted && await fromDocker(ref, job) || Promise.reject(error);
  });
}

export async function bring(source: ImageSource, job: Job): Promise<Image> {
  const brought = await ("ref" in source ? copy(source, job) : build(source, job));
  const { config } = await job.shelf.contents(brought.id, job.signal);
  const { WorkingDir, User } = config.config ?? {};
  return {
    ...brought,
    platform: platformOf(config),
    workdir: WorkingDir || undefined,
    user: User || undefined,
  };
}

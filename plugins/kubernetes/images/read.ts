import type { Host } from "../../../core/plugin.ts";
import { type Config, type Contents, type Manifest, TYPES } from "./format.ts";
import type { Repository } from "./registry.ts";

/** An image in a registry: its own digest, and what it holds for one platform. */
export async function readImage(
  host: Host,
  repository: Repository,
  { version, platform }: { version: string; platform: string },
  signal: AbortSignal,
): Promise<Contents & { digest: string }> {
  const name = `${repository.name}${version.includes(":") ? "@" : ":"}${version}`;
  const top = await repository.manifest<Manifest>(version, signal);
  if (!top) throw host.fault("image_missing", `there is no image ${name}; check its name`);
  let manifest: Manifest | undefined = top.content;
  if (Array.isArray(manifest.manifests)) {
    const [os, architecture] = platform.split("/");
    const own = manifest.manifests.find((each) =>
      each?.platform?.os === os && each.platform.architecture === architecture
    );
    if (!own) {
      throw host.fault(
        "image_platform",
        `the image ${name} is not for ${platform}; correct the task's platform`,
      );
    }
    manifest = (await repository.manifest<Manifest>(own.digest, signal))?.content;
  }
  const config = manifest?.config && await repository.json<Config>(manifest.config, signal);
  if (
    !config || !Array.isArray(manifest?.layers) || config.rootfs?.diff_ids?.length !== manifest.layers.length
  ) {
    throw host.fault("bad_image", `${name} is in no image format that is still in use; push it again`);
  }
  const layers = manifest.layers.map(({ mediaType, digest, size }, at) => ({
    mediaType: TYPES.layer + (/[.+](gzip|zstd)$/.exec(mediaType)?.[0].replace(".", "+") ?? ""),
    digest,
    size,
    diffId: config.rootfs.diff_ids[at],
  }));
  return { digest: top.digest, config, layers };
}

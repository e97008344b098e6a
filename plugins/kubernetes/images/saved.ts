import { Buffer } from "node:buffer";
import { open, readFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import tar from "tar-stream";
import type { Bytes } from "../../../core/plugin.ts";
import { saveBlob } from "./archives.ts";
import { type Config, type Layer, TYPES } from "./format.ts";

/** By a layer's first two bytes. Docker's older store saves its layers without compression. */
const COMPRESSION: Record<number, string> = { 0x1f8b: "+gzip", 0x28b5: "+zstd" };

/** Unpacks what `docker save` writes into `dir`. Each layer comes with the path of its file. */
export async function unpackSaved(archive: Bytes, dir: string) {
  const files = new Map<string, { path: string; digest: string; size: number }>();
  const links = new Map<string, string>();
  const reader = tar.extract();
  const reading = pipeline(Readable.from(archive), reader).catch((error) => reader.destroy(error));
  for await (const entry of reader) {
    const { name, type, linkname } = entry.header;
    const path = join(dir, String(files.size));
    if (type === "symlink") links.set(name, posix.join(posix.dirname(name), linkname!));
    if (type === "file") files.set(name, { path, ...await saveBlob(entry as Bytes, path) });
    else entry.resume();
  }
  await reading;
  const fileOf = (name: string) => files.get(links.get(name) ?? name)!;
  const json = async (name: string) => JSON.parse(await readFile(fileOf(name).path, "utf8"));
  const [listed]: { Config: string; Layers: string[] }[] = await json("manifest.json");
  const config: Config = await json(listed.Config);
  const layers = await Array.fromAsync(listed.Layers, async (name, at): Promise<Layer & { path: string }> => {
    await using file = await open(fileOf(name).path);
    const { buffer } = await file.read(Buffer.alloc(2), 0, 2, 0);
    const mediaType = TYPES.layer + (COMPRESSION[buffer.readUInt16BE()] ?? "");
    return { mediaType, ...fileOf(name), diffId: config.rootfs.diff_ids[at] };
  });
  return { config, layers };
}

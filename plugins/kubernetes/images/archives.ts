/** Tar archives, as pods and layers need them. */
import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import tar, { type Header as Whole } from "tar-stream";
import type { Bytes } from "../../../core/plugin.ts";
import { type Layer, TYPES } from "./format.ts";

export type Header = Partial<Whole> & { name: string };

/** Fixed, so that equal files give an equal layer. */
export const LAYER_TIME = new Date("2000-01-01");

export const folder = (name: string, mode: number): Header => ({
  name,
  type: "directory",
  mode,
  mtime: LAYER_TIME,
});

/** The entries `first`, which have no content, and then those of `archive` as `change` gives their headers. */
export function repacked(
  first: Header[],
  archive?: Bytes | null,
  change = (header: Header) => header,
): Bytes {
  const [reader, writer] = [tar.extract(), tar.pack()];
  const fill = async () => {
    for (const header of first) writer.entry(header, "");
    if (!archive) return;
    pipeline(Readable.from(archive), reader).catch((error) => writer.destroy(error));
    for await (const content of reader) {
      const header = change({ ...content.header, uname: "", gname: "", pax: undefined });
      await new Promise<void>((resolve, reject) => {
        const done = (error?: Error | null) => error ? reject(error) : resolve();
        const isFile = header.type === "file";
        const entry = isFile ? writer.entry(header, done) : writer.entry(header, "", done);
        entry.on("error", reject);
        if (isFile) content.pipe(entry);
        else content.resume();
      });
    }
  };
  writer.on("close", () => reader.destroy());
  fill().then(() => writer.finalize(), (error) => writer.destroy(error));
  return writer as Bytes;
}

function measuring() {
  const hash = createHash("sha256");
  let size = 0;
  return {
    async *pass(bytes: Bytes) {
      for await (const chunk of bytes) {
        hash.update(chunk);
        size += chunk.length;
        yield chunk;
      }
    },
    result: () => ({ digest: `sha256:${hash.digest("hex")}`, size }),
  };
}

export async function saveBlob(bytes: Bytes, path: string): Promise<{ digest: string; size: number }> {
  const whole = measuring();
  await pipeline(Readable.from(whole.pass(bytes)), createWriteStream(path));
  return whole.result();
}

export async function saveLayer(archive: Bytes, path: string): Promise<Layer> {
  const [plain, packed] = [measuring(), measuring()];
  await pipeline(
    Readable.from(plain.pass(archive)),
    createGzip({ level: 1 }),
    packed.pass,
    createWriteStream(path),
  );
  return { mediaType: `${TYPES.layer}+gzip`, ...packed.result(), diffId: plain.result().digest };
}

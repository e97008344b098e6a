import { Readable } from "node:stream";
import type { Bytes } from "../../core/plugin.ts";

/** The archive with every entry given to `uid:gid`. Root's tar then restores that owner as it unpacks. */
export async function* withOwner(archive: Bytes, user: string): Bytes {
  const { default: tar } = await import("tar-stream");
  const [uid, gid] = user.split(":").map(Number);
  const [entries, owned] = [tar.extract(), tar.pack()];
  const source = Readable.from(archive).on("error", (error) => entries.destroy(error));
  const copy = async () => {
    for await (const entry of source.pipe(entries)) {
      const { name, type, mode, size, mtime, linkname } = entry.header;
      const header = { name, type, mode, size, mtime, linkname, uid, gid };
      await new Promise<void>((resolve, reject) => {
        const done = (error?: Error | null) => error ? reject(error) : resolve();
        if (type === "file") entry.pipe(owned.entry(header, done).on("error", done));
        else {
          owned.entry(header, "", done).on("error", done);
          entry.resume();
        }
      });
    }
    owned.finalize();
  };
  copy().catch((error) => owned.destroy(error));
  try {
    yield* owned as Bytes;
  } finally {
    source.destroy();
  }
}

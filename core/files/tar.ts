import { Buffer } from "node:buffer";
import { once } from "node:events";
import { extract, pack } from "tar-stream";
import { Fault } from "../fault.ts";
import type { Bytes } from "../plugin.ts";
import { bufferOf, encode } from "../text.ts";
import { type FileEntry, isInsidePath } from "./file_set.ts";

/** The time that Bun takes to write one chunk to a socket grows with the square of its size. */
const PIECE_BYTES = 2 ** 20;

export interface FolderEntry {
  path: string;
  kind: "folder";
  mode: number;
}

export type Entries<T> = Iterable<T> | AsyncIterable<T>;

/** The time of every entry, or of each by its path. Equal files give an equal archive when it is fixed. */
export type Times = Date | ((path: string) => Date);

export async function* packTar(entries: Entries<FileEntry | FolderEntry>, times: Times = new Date()): Bytes {
  const archive = pack();
  const fill = async () => {
    for await (const entry of entries) {
      const mtime = times instanceof Date ? times : times(entry.path);
      const header = { name: entry.path, mode: entry.mode, mtime };
      await new Promise<void>((resolve, reject) => {
        const done = (error?: Error | null) => error ? reject(error) : resolve();
        if (entry.kind === "folder") archive.entry({ ...header, type: "directory" }, done);
        else if (entry.kind === "file") archive.entry(header, bufferOf(entry.content), done);
        else {
          const linkname = bufferOf(entry.content).toString();
          archive.entry({ ...header, type: "symlink", linkname }, done);
        }
      });
    }
    archive.finalize();
  };
  fill().catch((error) => archive.destroy(error));
  for await (const chunk of archive as AsyncIterable<Uint8Array>) {
    for (let at = 0; at < chunk.length; at += PIECE_BYTES) yield chunk.subarray(at, at + PIECE_BYTES);
  }
}

export interface Member {
  /** Relative and inside the archive's folder, or "" for the folder itself. */
  path: string;
  kind: "file" | "symlink" | "hardlink" | "folder" | "special";
  mode: number;
  size: number;
  /** A file's bytes or a link's target. Call it before asking for the next member, or not at all. */
  content(): Promise<Uint8Array>;
}

const KINDS: Record<string, Member["kind"]> = {
  "file": "file",
  "contiguous-file": "file",
  "symlink": "symlink",
  "link": "hardlink",
  "directory": "folder",
};

/** Streams an archive. Nothing is written anywhere, and a path that leaves the folder is refused. */
export async function* unpackTar(bytes: Bytes, { strip = 0 } = {}): AsyncGenerator<Member> {
  const archive = extract();
  const stopped = new AbortController();
  const fill = async () => {
    for await (const chunk of bytes) {
      if (!archive.write(bufferOf(chunk))) await once(archive, "drain", { signal: stopped.signal });
    }
    archive.end(undefined);
  };
  fill().catch((error) => archive.destroy(error));
  try {
    for await (const stream of archive) {
      const { name, type, mode = 0o644, size = 0, linkname } = stream.header;
      const path = name.replace(/\/+$/, "").split("/").slice(strip).join("/").replace(/^\.(\/|$)/, "");
      if (path !== "" && !isInsidePath(path)) {
        throw new Fault(
          "bad_archive",
          `an archive holds ${JSON.stringify(name)}, which is outside its folder`,
        );
      }
      const content = async () => {
        if (linkname) return encode(linkname);
        const chunks: Uint8Array[] = [];
        for await (const chunk of stream) chunks.push(chunk as Uint8Array);
        return Buffer.concat(chunks);
      };
      yield { path, kind: KINDS[type ?? "file"] ?? "special", mode: mode & 0o777, size, content };
      stream.resume();
    }
  } finally {
    stopped.abort();
  }
}

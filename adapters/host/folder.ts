import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { errnoOf, Fault } from "../../core/fault.ts";
import { type FileEntry, type FileInfo, type FileSet, infoOf } from "../../core/files/file_set.ts";
import { FILE_LIMITS } from "../../core/files/limits.ts";
import { sha256 } from "../../core/json.ts";
import { byCodePoint, encode } from "../../core/text.ts";
import { unreadable } from "./files.ts";

export interface FolderOptions {
  /** Leaves out a file, or a folder with all in it. `path` is relative. */
  skip?(path: string): boolean;
}

/** A name that is not UTF-8 is listed with U+FFFD in it, and cannot then be found under that name. */
function unlisted(path: string, error: unknown): Fault {
  if (errnoOf(error) !== "ENOENT" || !path.includes("\ufffd")) return unreadable(path, error);
  return new Fault("unreadable_file", `the name of ${path} is not UTF-8; rename it`, { cause: error });
}

function readEntry(dir: string, path: string): FileEntry {
  const full = join(dir, path);
  try {
    const stat = lstatSync(full);
    if (stat.isSymbolicLink()) {
      return { path, kind: "symlink", mode: 0o777, content: encode(readlinkSync(full)) };
    }
    if (!stat.isFile()) {
      throw new Fault("unreadable_file", `${full} is not a file, link or folder; remove it`);
    }
    if (stat.size > FILE_LIMITS.fileBytes) {
      throw new Fault(
        "too_large",
        `${full} is over the limit of ${FILE_LIMITS.fileBytes / 2 ** 20} MiB for a file`,
      );
    }
    return { path, kind: "file", mode: stat.mode & 0o100 ? 0o755 : 0o644, content: readFileSync(full) };
  } catch (error) {
    throw error instanceof Fault ? error : unlisted(full, error);
  }
}

function* pathsIn(dir: string, prefix: string, options: FolderOptions): Generator<string> {
  let children;
  try {
    children = readdirSync(join(dir, prefix), { withFileTypes: true });
  } catch (error) {
    throw unlisted(join(dir, prefix), error);
  }
  for (const child of children.sort((a, b) => byCodePoint(a.name, b.name))) {
    const path = prefix + child.name;
    if (options.skip?.(path)) continue;
    if (child.isDirectory()) yield* pathsIn(dir, `${path}/`, options);
    else yield path;
  }
}

/** Links are never followed. */
export async function* walkFolder(dir: string, options: FolderOptions = {}): AsyncGenerator<FileEntry> {
  for (const path of pathsIn(dir, "", options)) yield readEntry(dir, path);
}

/** Hashes every file now, and reads it again on demand. */
export async function readFolder(dir: string, options: FolderOptions = {}): Promise<FileSet> {
  const files = new Map<string, FileInfo>();
  for await (const entry of walkFolder(dir, options)) {
    if (files.size === FILE_LIMITS.files) {
      throw new Fault("too_large", `${dir} is over the limit of ${FILE_LIMITS.files} files`);
    }
    files.set(entry.path, infoOf(entry));
  }
  const read = (path: string): Uint8Array => {
    const { content } = readEntry(dir, path);
    if (sha256(content) === files.get(path)?.sha256) return content;
    throw new Fault("task_changed", `${join(dir, path)} changed while proctor was using it; run again`);
  };
  return { files, read: (path) => Promise.resolve(path).then(read) };
}

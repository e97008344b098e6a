import { createReadStream } from "node:fs";
import { Fault, messageOf } from "../../core/fault.ts";
import { entriesOf, type FileEntry, type FileSet, fileSetOf } from "../../core/files/file_set.ts";
import { FILE_LIMITS } from "../../core/files/limits.ts";
import { type Entries, packTar, unpackTar } from "../../core/files/tar.ts";
import { writeAtomic } from "./files.ts";

/** Equal files give equal bytes. */
export function saveTar(path: string, source: FileSet | Entries<FileEntry>): Promise<void> {
  return writeAtomic(path, packTar("files" in source ? entriesOf(source) : source, new Date(0)));
}

export async function openTar(file: string): Promise<FileSet> {
  const entries: FileEntry[] = [];
  try {
    for await (const { path, kind, mode, size, content } of unpackTar(createReadStream(file))) {
      if (size > FILE_LIMITS.fileBytes) throw new Error(`${path} is over the size limit`);
      if (kind === "file" || kind === "symlink") entries.push({ path, kind, mode, content: await content() });
    }
  } catch (error) {
    throw new Fault("bad_archive", `${file} cannot be read: ${messageOf(error)}`, { cause: error });
  }
  return fileSetOf(entries);
}

import { fileSetOf } from "../../core/files/file_set.ts";
import { encode } from "../../core/text.ts";

/** Text is a file, `{ link }` a symbolic link and null a deletion. */
export function changesOf(files) {
  const entry = (path, value) => ({
    path,
    kind: typeof value === "string" ? "file" : "symlink",
    mode: 0o644,
    content: encode(typeof value === "string" ? value : value.link),
  });
  return new Map(
    Object.entries(files).map(([path, value]) => [path, value === null ? null : entry(path, value)]),
  );
}

export const setOf = (files) => fileSetOf(changesOf(files).values());

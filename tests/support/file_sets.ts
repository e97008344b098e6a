import { fileSetOf } from "../../core/files/file_set.ts";
import { encode } from "../../core/text.ts";

/** Text is a file, `{ link }` a symbolic link and null a deletion. */
export function changesOf(files) {
  const entry = (path, value) => ({
    path,
    kind: value.link ? "symlink" : "file",
    mode: 0o644,
    content: encode(value.link ?? value),
  });
  return new Map(
    Object.entries(files).map(([path, value]) => [path, value === null ? null : entry(path, value)]),
  );
}

export const setOf = (files) => fileSetOf(changesOf(files).values());

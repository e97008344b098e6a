import { open } from "node:fs/promises";
import { join } from "node:path";
import { parentsOf } from "../../core/files/file_set.ts";
import { listFiles } from "./checksums.ts";

/** How many files are open at once while they are flushed. */
const BATCH = 32;

export async function flush(path: string): Promise<void> {
  await using handle = await open(path, "r");
  await handle.sync();
}

/** Makes a folder and all in it survive a power cut. A crash of the process alone needs none of this. */
export async function flushTree(dir: string): Promise<void> {
  const files = listFiles(dir);
  const paths = [...files, ...new Set(files.flatMap(parentsOf)), "."];
  for (let at = 0; at < paths.length; at += BATCH) {
    await Promise.all(paths.slice(at, at + BATCH).map((path) => flush(join(dir, path))));
  }
}

import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { Buffer } from "node:buffer";
import { basename, dirname, join } from "node:path";
import { errnoOf, Fault, messageOf } from "../../core/fault.ts";

export type Content =
  | string
  | Uint8Array
  | Iterable<string | Uint8Array>
  | AsyncIterable<string | Uint8Array>;

/** A hidden name beside `path`, for what will be renamed to it. */
export function siblingOf(path: string): string {
  return join(dirname(path), `.${basename(path).slice(0, 100)}.${randomUUID()}.tmp`);
}

/** Readers see the old file or the whole new one. Makes missing folders. */
export async function writeAtomic(
  path: string,
  content: Content,
  { mode }: { mode?: number } = {},
): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const staged = siblingOf(path);
  try {
    await writeFile(staged, content, { mode });
    await rename(staged, path);
  } catch (error) {
    await rm(staged, { force: true });
    throw error;
  }
}

const PROBLEMS: Record<string, string> = {
  ENOENT: "does not exist; check the path",
  ENOTDIR: "does not exist; check the path",
  EISDIR: "is a folder; name a file",
  EACCES: "cannot be read; check its permissions",
};

export function unreadable(path: string, error: unknown): Fault {
  const problem = PROBLEMS[errnoOf(error) ?? ""] ?? `cannot be read: ${messageOf(error)}`;
  return new Fault("unreadable_file", `${path} ${problem}`, { cause: error });
}

/** Reads a user's file, or a pipe, and stops at the limit. */
export async function readLimited(path: string, maxBytes: number): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of createReadStream(path)) {
      size += chunk.length;
      if (size > maxBytes) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw unreadable(path, error);
  }
  if (size > maxBytes) {
    throw new Fault("too_large", `${path} is over the limit of ${maxBytes / 2 ** 20} MiB; make it smaller`);
  }
  return Buffer.concat(chunks);
}

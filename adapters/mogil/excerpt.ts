import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { decode } from "../../core/text.ts";
import type { Excerpt } from "./evidence/draft.ts";

/** Hashes a file of any size, and keeps its first `keepBytes`. */
export async function readExcerpt(path: string, keepBytes = 0): Promise<Excerpt> {
  const hash = createHash("sha256");
  const kept: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of createReadStream(path) as AsyncIterable<Uint8Array>) {
    hash.update(chunk);
    if (size < keepBytes) kept.push(chunk.subarray(0, keepBytes - size));
    size += chunk.length;
  }
  return { sha256: hash.digest("hex"), text: decode(Buffer.concat(kept)), cut: size > keepBytes };
}

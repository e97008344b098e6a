import { Buffer } from "node:buffer";

const decoder = new TextDecoder();
const encoder = new TextEncoder();

/** UTF-8, less a leading BOM, with U+FFFD for invalid bytes. */
export function decode(bytes: Uint8Array): string {
  return decoder.decode(bytes);
}

export function encode(content: string | Uint8Array): Uint8Array {
  return typeof content === "string" ? encoder.encode(content) : content;
}

/** A view of the same memory, where `Buffer.from(bytes)` would copy it. */
export function bufferOf(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

export function lastLines(text: string, count: number): string {
  return text.trimEnd().split("\n").slice(-count).join("\n");
}

/** Names the first few items and counts the rest. */
export function listSome(items: readonly string[], most = 3): string {
  const rest = items.length - most;
  return items.slice(0, most).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Orders strings by code point, as Python and UTF-8 bytes do; `<` orders by UTF-16 unit. */
export function byCodePoint(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  for (let i = 0; i < shared; i++) {
    if (a.charCodeAt(i) !== b.charCodeAt(i)) return a.codePointAt(i)! - b.codePointAt(i)!;
  }
  return a.length - b.length;
}

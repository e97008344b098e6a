/** Makes text and tool payloads fit for a reviewer: redacted first, and only then cut to size. */
import { Buffer } from "node:buffer";
import type { Json } from "../../../core/plugin.ts";
import { isCredential } from "../../../core/redaction/credentials.ts";
import { REDACTED } from "../../../core/redaction/secrets.ts";
import { mapStrings, screened, screenedPayload } from "./consumer.ts";
import type { Redact } from "./redact.ts";
import { jsonBytes } from "./validate.ts";

export const TRUNCATED = "[TRUNCATED]";
/** No limit is near this, so redacting more of a text would not change what is kept of it. */
export const MAX_READ = 1024 * 1024;

const PRIVATE_KEYS = /^(?:provider|model|argv|expected_exit_code)$/i;

export interface Cleaner {
  redact: Redact;
  /** A last change to text that is redacted and cut. What it adds counts towards the limit. */
  finish(text: string): string;
}

/** Drops the last word of a text that was cut before redaction, since half a secret matches nothing. */
export function withoutLastWord(text: string): string {
  let end = text.length;
  const earliest = Math.max(0, end - 8192);
  while (end > earliest && !/\s/.test(text[end - 1])) end--;
  return text.slice(0, end);
}

/** At most `limit` bytes, also after the consumer's own redaction. A `mark` is put where the text was cut. */
export function boundedText(
  original: string,
  limit: number,
  { redact, finish }: Cleaner,
  { mark = TRUNCATED, source }: { mark?: string; source?: "verifier" } = {},
): { text: string; truncated: boolean } {
  const whole = redact(startOf(original), source);
  for (let keep = Math.min(whole.length, limit);;) {
    const truncated = keep < whole.length || original.length > MAX_READ;
    const text = finish(truncated ? cut(whole, keep) + mark : whole);
    const size = Math.max(Buffer.byteLength(text), screened(text).length);
    if (size <= limit) return { text, truncated };
    keep = Math.min(keep - 1, Math.floor(keep * limit / size));
  }
}

/** At most `limit` bytes of JSON. Long strings give way first, and the structure only when that is not enough. */
export function boundedPayload(original: Json, limit: number, { redact, finish }: Cleaner): Json {
  const whole = redactPayload(original, redact, finish);
  const fits = (value: Json) => Math.max(jsonBytes(value), jsonBytes(screenedPayload(value))) <= limit;
  const shorten = (text: string, keep: number) =>
    finish(text.length > keep ? cut(text, keep) + TRUNCATED : text);
  for (let keep = limit; keep >= 64; keep = Math.floor(keep * 0.7)) {
    const value = mapStrings(whole, (text) => shorten(text, keep));
    if (fits(value)) return value;
  }
  return { truncated: shorten(JSON.stringify(whole), Math.floor(limit / 16)) };
}

function redactPayload(value: Json, redact: Redact, finish: Cleaner["finish"]): Json {
  if (typeof value === "string") return redact(startOf(value));
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map((member) => redactPayload(member, redact, finish));
  const members = new Map<string, Json>();
  for (const [key, member] of Object.entries(value)) {
    if (PRIVATE_KEYS.test(key)) continue;
    // The consumer screens values only, and refuses a path in a key.
    let name = finish(redact(startOf(key)).replace(/(^|[\s"'])\/(?=[\w.@+-])/g, "$1[ABSOLUTE_PATH]/"));
    while (members.has(name)) name += ` (${members.size + 1})`;
    const secret = typeof member === "string" && isCredential(key, member);
    members.set(name, secret ? REDACTED : redactPayload(member, redact, finish));
  }
  return Object.fromEntries(members);
}

function startOf(text: string): string {
  return text.length > MAX_READ ? withoutLastWord(text.slice(0, MAX_READ)) : text;
}

/** Ends after a whole line if one is near, and never inside a marker or a surrogate pair. */
function cut(text: string, keep: number): string {
  const start = text.slice(0, keep).replace(/(?:\[[A-Z_]{0,20}|[\ud800-\udbff])$/, "");
  const lineEnd = start.lastIndexOf("\n") + 1;
  return lineEnd && start.length - lineEnd < Math.min(200, keep / 4) ? start.slice(0, lineEnd) : start;
}

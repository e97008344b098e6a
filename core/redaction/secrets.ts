import { Buffer } from "node:buffer";
import { bufferOf } from "../text.ts";

export const REDACTED = "[REDACTED]";
/** Shorter values are placeholders such as `none` or `ollama`; removing them would damage ordinary text. */
const SHORTEST_SECRET = 8;

/** The secret values that this process knows, and the one place that removes them from output. */
export class Secrets {
  #spellings: string[] = [];

  add(value: string): void {
    const secret = value.trim();
    if (secret.length < SHORTEST_SECRET) return;
    const spellings = [
      secret,
      JSON.stringify(secret).slice(1, -1),
      encodeURIComponent(secret.toWellFormed()),
    ];
    this.#spellings = [...new Set([...this.#spellings, ...spellings])].sort((a, b) => b.length - a.length);
  }

  /** Every known value, also as JSON and URLs spell it, longest first. */
  values(): readonly string[] {
    return this.#spellings;
  }

  text(text: string): string {
    return this.#spellings.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text);
  }

  /** Scrubs every string of a JSON value. */
  json<T>(value: T): T {
    if (!this.#spellings.length) return value;
    const text = JSON.stringify(value);
    if (!this.#spellings.some((secret) => text.includes(secret))) return value;
    return JSON.parse(text, (_key, item: unknown) => {
      if (typeof item === "string") return this.text(item);
      if (item === null || typeof item !== "object" || Array.isArray(item)) return item;
      return Object.fromEntries(Object.entries(item).map(([key, member]) => [this.text(key), member]));
    });
  }

  /** Leaves all other bytes as they are, valid UTF-8 or not. A value that `known` holds already is no secret. */
  bytes(bytes: Uint8Array, known?: Uint8Array): Uint8Array {
    let rest = bufferOf(bytes);
    for (const secret of this.#spellings) {
      if (!rest.includes(secret) || known && bufferOf(known).includes(secret)) continue;
      const needle = Buffer.from(secret).toString("latin1");
      rest = Buffer.from(rest.toString("latin1").replaceAll(needle, REDACTED), "latin1");
    }
    return rest;
  }

  /** Scrubs a stream, holding back only an end that may be the start of a secret. */
  stream(write: (chunk: Uint8Array) => void): { push(chunk: Uint8Array): void; end(): void } {
    let held: Uint8Array = new Uint8Array();
    return {
      push: (chunk) => {
        const joined = held.length ? Buffer.concat([held, chunk]) : chunk;
        const cut = this.#safeCut(bufferOf(joined));
        held = Uint8Array.from(joined.subarray(cut));
        if (cut) write(this.bytes(joined.subarray(0, cut)));
      },
      end: () => {
        if (held.length) write(this.bytes(held));
        held = new Uint8Array();
      },
    };
  }

  /** The last offset that no secret, whole or still arriving, lies across. */
  #safeCut(bytes: Buffer): number {
    const needles = this.#spellings.map((secret) => Buffer.from(secret));
    let cut = bytes.length;
    for (let moved = true; moved;) {
      moved = false;
      for (const needle of needles) {
        for (let at = Math.max(0, cut - needle.length + 1); at < cut; at++) {
          if (bytes[at] !== needle[0]) continue;
          const seen = bytes.subarray(at, at + needle.length);
          if (seen.equals(needle.subarray(0, seen.length))) [cut, moved] = [at, true];
        }
      }
    }
    return cut;
  }
}

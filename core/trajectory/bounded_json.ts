import { Buffer } from "node:buffer";
import { insist, MAX_DEPTH } from "./breach.ts";

export const MAX_JSON_BYTES = 32 << 20;
const MAX_VALUES = 1_000_000;
const [QUOTE, COMMA, BACKSLASH, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('",\\[]{}');

/**
 * Gathers one JSON text from an agent, and refuses it as soon as parsing it would take too much memory.
 *
 * `agent_end` repeats a whole run on one line, so it has no useful bound. With `onItem`, the items of the
 * text's first list are handed over one by one and left out of it, and the bounds apply to each.
 */
export class BoundedJson {
  #onItem?: (json: Buffer) => void;
  #kept: Buffer[] = [];
  /** The text up to the list, while the list is being read. */
  #head?: Buffer;
  #items = 0;
  #bytes = 0;
  #values = 0;
  #depth = 0;
  #inString = false;
  #escaped = false;

  constructor(onItem?: (json: Buffer) => void) {
    this.#onItem = onItem;
  }

  push(piece: Buffer): void {
    let from = 0;
    for (let at = 0; at < piece.length; at++) {
      if (this.#inString) {
        at = this.#endOfString(piece, at);
        continue;
      }
      const byte = piece[at];
      if (byte === QUOTE) this.#inString = true;
      else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
        this.#values++;
        insist(++this.#depth <= MAX_DEPTH, `values may nest at most ${MAX_DEPTH} deep`);
        if (byte === OPEN_LIST && this.#depth === 2 && this.#onItem) {
          this.#head = this.#take(piece.subarray(from, from = at + 1));
        }
      } else if (byte === COMMA) {
        this.#values++;
        if (this.#head && this.#depth === 2) {
          this.#items++;
          this.#onItem!(this.#take(piece.subarray(from, at)));
          from = at + 1;
        }
      } else if ((byte === CLOSE_LIST || byte === CLOSE_OBJECT) && --this.#depth === 1 && this.#head) {
        const last = this.#take(piece.subarray(from, from = at));
        if (this.#items || last.length) this.#onItem!(last);
        this.#kept = [this.#head];
        this.#head = this.#onItem = undefined;
      }
    }
    this.#count(piece.length - from);
    this.#kept.push(Buffer.from(piece.subarray(from)));
  }

  end(): Buffer {
    insist(!this.#head, "each line must be one JSON object");
    return Buffer.concat(this.#kept);
  }

  /** The offset of the closing quote, or the piece's length while the string goes on. */
  #endOfString(piece: Buffer, at: number): number {
    if (this.#escaped) at++;
    for (; at < piece.length; at++) {
      const byte = piece[at];
      if (byte === BACKSLASH) at++;
      else if (byte === QUOTE) {
        this.#inString = false;
        break;
      }
    }
    this.#escaped = at > piece.length;
    return at;
  }

  #count(bytes: number): void {
    this.#bytes += bytes;
    insist(this.#bytes <= MAX_JSON_BYTES, `one JSON text may have at most ${MAX_JSON_BYTES >> 20} MiB`);
    insist(this.#values <= MAX_VALUES, `one JSON text may have at most ${MAX_VALUES} values`);
  }

  #take(rest: Buffer): Buffer {
    this.#count(rest.length);
    const whole = this.#kept.length || !this.#head ? Buffer.concat([...this.#kept, rest]) : rest;
    this.#kept = [];
    this.#bytes = this.#values = 0;
    return whole;
  }
}

import { Buffer } from "node:buffer";

/** Finds where a job's output ends in one stream: at a token, which a fixed number of bytes follow. */
export class Trailer {
  /** What may be the trailer's start, and how much of that has been passed on even so. */
  #held: Buffer = Buffer.alloc(0);
  #released = 0;
  /** The bytes after the token, once all are here. */
  found?: string;

  constructor(private readonly token: Buffer, private readonly following: number) {}

  get isHolding(): boolean {
    return this.found === undefined && this.#held.length > this.#released &&
      this.#held.length < this.token.length;
  }

  /** Returns the part of the stream that is now known to be output. */
  push(chunk: Buffer): Buffer {
    if (this.found !== undefined) return Buffer.alloc(0);
    const { token } = this;
    const data = this.#held.length ? Buffer.concat([this.#held, chunk]) : chunk;
    let at = data.indexOf(token);
    if (at < 0) {
      at = Math.max(0, data.length - token.length + 1);
      while (at < data.length && !data.subarray(at).equals(token.subarray(0, data.length - at))) at++;
    }
    const output = data.subarray(Math.min(this.#released, at), at);
    [this.#held, this.#released] = [data.subarray(at), Math.max(0, this.#released - at)];
    const end = token.length + this.following;
    if (this.#held.length >= end) this.found = this.#held.toString("latin1", token.length, end);
    return output;
  }

  /** Passes on what is held, for a reader that must answer it before more can come. */
  release(): Buffer {
    const output = this.#held.subarray(this.#released);
    this.#released = this.#held.length;
    return output;
  }
}

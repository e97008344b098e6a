import { writeSync } from "node:fs";
import { errnoOf } from "../../core/fault.ts";
import { encode } from "../../core/text.ts";

export const STDOUT = 1;
export const STDERR = 2;
const FULL_PIPE_PAUSE_MS = 2;

/** Control characters other than tab and line ends, and the marks that reorder text on screen. */
const UNSAFE = /(?![\t\n]|\r\n)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** Users' and agents' text must not drive the terminal. Inside a JSON string the escape means the same. */
export function visible(text: string): string {
  return text.replace(UNSAFE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/**
 * Returns once the text is handed over, so that exiting loses none. A closed pipe or terminal is not an error.
 * `process.stdout` would do, but setting it up takes twice as long as starting the binary.
 */
export function write(fd: typeof STDOUT | typeof STDERR, text: string): void {
  for (let rest = encode(text); rest.length;) {
    try {
      rest = rest.subarray(writeSync(fd, rest));
    } catch (error) {
      if (errnoOf(error) !== "EAGAIN") return;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, FULL_PIPE_PAUSE_MS);
    }
  }
}

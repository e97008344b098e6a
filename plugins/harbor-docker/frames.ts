import type { Bytes } from "../../core/plugin.ts";

const HEADER_BYTES = 8;
const STDERR = 2;

/** Splits the engine's multiplexed output. docker-modem's own splitter cannot wait for a slow reader. */
export async function* frames(stream: Bytes): AsyncGenerator<{ to: "stdout" | "stderr"; bytes: Uint8Array }> {
  const header = new Uint8Array(HEADER_BYTES);
  let filled = 0;
  let left = 0;
  for await (const chunk of stream) {
    for (let at = 0; at < chunk.length;) {
      if (left > 0) {
        const bytes = chunk.subarray(at, at + left);
        at += bytes.length;
        left -= bytes.length;
        yield { to: header[0] === STDERR ? "stderr" : "stdout", bytes };
        continue;
      }
      header[filled++] = chunk[at++];
      if (filled < HEADER_BYTES) continue;
      filled = 0;
      left = new DataView(header.buffer).getUint32(4);
    }
  }
}

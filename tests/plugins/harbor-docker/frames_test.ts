import * as fc from "fast-check";
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { frames } from "../../../plugins/harbor-docker/frames.ts";

Deno.test("both streams come out whole, wherever the connection splits them", async () => {
  const frame = fc.record({ kind: fc.constantFrom(1, 2), bytes: fc.uint8Array({ maxLength: 300 }) });
  const property = fc.property(fc.array(frame), fc.integer({ min: 1, max: 40 }), async (sent, step) => {
    const wire = Buffer.concat(
      sent.flatMap((
        { kind, bytes },
      ) => [Buffer.of(kind, 0, 0, 0, 0, 0, bytes.length >> 8, bytes.length), bytes]),
    );
    const chunks = Array.from(
      { length: Math.ceil(wire.length / step) },
      (_, i) => wire.subarray(i * step, (i + 1) * step),
    );
    const got = await Array.fromAsync(frames(chunks));
    for (const [kind, to] of [[1, "stdout"], [2, "stderr"]]) {
      assert.deepEqual(
        Buffer.concat(got.filter((part) => part.to === to).map(({ bytes }) => bytes)),
        Buffer.concat(sent.filter((part) => part.kind === kind).map(({ bytes }) => bytes)),
      );
    }
  });
  await fc.assert(property, { seed: 1 });
});

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fc from "fast-check";
import { shellLine } from "../../../adapters/formats/shell_line.ts";

Deno.test("a shell reads a quoted line back as the same words", async () => {
  const word = fc.string({ unit: fc.constantFrom(..."a=-'\"\\$`*?~#!{}, \n\t;&|<>é") });
  const words = await fc.sample(word, { seed: 1, numRuns: 500 });
  const printed = execFileSync("sh", ["-c", shellLine(["printf", "%s\\0", ...words])], { encoding: "utf8" });
  assert.deepEqual(printed.split("\0").slice(0, -1), words);
});

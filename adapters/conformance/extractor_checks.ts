import type { Extractor, Options } from "../../core/plugin.ts";
import { encode } from "../../core/text.ts";
import { type Check, expect, Skipped } from "./check.ts";

const REPORTS: Record<string, Uint8Array[]> = {
  "a missing report": [],
  "an empty report": [new Uint8Array()],
  "a damaged report": [
    encode('{"tests": [<testsuite><testcase name="ad'),
    Uint8Array.of(0xff, 0xfe, 0, 0x96),
  ],
};

/** The suite cannot know an extractor's format, but in none does a broken report hold a pass. */
export function extractorChecks(extractor: Extractor, options: () => Options): Check[] {
  return Object.entries(REPORTS).map(([name, reports]) => ({
    name,
    async run() {
      const [stdout = new Uint8Array(), stderr = new Uint8Array()] = reports;
      const sandbox = () => Promise.reject(new Skipped("it needs a task's own files"));
      const context = { reports, stdout, stderr, workdir: "/app", declared: ["adds"], paths: [], sandbox };
      const results = await extractor.extract({ ...context, options: options() });
      expect(results.every(({ status }) => status !== "passed"), "it reports a passed test");
    },
  }));
}

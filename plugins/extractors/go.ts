import type { ExtractContext, TestResult } from "../../core/plugin.ts";
import type { Found } from "./ids.ts";
import { durationFrom, linesOf, membersOf, messageFrom, parseJson, textOf } from "./output.ts";

const STATUSES = new Map<unknown, TestResult["status"]>([["pass", "passed"], ["fail", "failed"], [
  "skip",
  "skipped",
]]);

export function readGoTest(context: ExtractContext): Found[] {
  const found: Found[] = [];
  const firstWords = new Map<string, string>();
  const withFailures = new Set<string>();
  for (const line of linesOf(context)) {
    // Before Go 1.24, a package that does not build is reported as plain text.
    const unbuilt = /^FAIL\s+(\S+) \[(\w+ failed)\]$/.exec(line);
    if (unbuilt) found.push({ id: unbuilt[1], status: "error", message: unbuilt[2] });
    if (!line.startsWith("{")) continue;
    const event = membersOf(parseJson(line));
    const [pkg, test, output] = [event.Package, event.Test, event.Output].map(textOf);
    const key = `${pkg} ${test}`;
    if (output && !/^\s*(===|---) /.test(output) && !firstWords.has(key)) firstWords.set(key, output);
    const status = STATUSES.get(event.Action);
    if (!status) continue;
    const message = status === "passed" ? {} : messageFrom(firstWords.get(key));
    if (test) {
      if (status === "failed") withFailures.add(pkg);
      const aliases = [".", "/", "::", " "].map((joint) => pkg + joint + test);
      found.push({ id: test, aliases, status, ...durationFrom(event.Elapsed, 1000), ...message });
    } else if (status === "failed" && !withFailures.has(pkg)) {
      found.push({ id: pkg, status: "error", ...message });
    }
  }
  return found;
}

import type { ExtractContext } from "../../core/plugin.ts";
import type { Found } from "./ids.ts";
import { linesOf } from "./output.ts";

/** A doctest's id holds its line number, which an honest fix may move. */
const withoutLine = (id: string) => id.replace(/ ?\(line \d+\)/, "");

export function readCargo(context: ExtractContext): Found[] {
  const numbered = context.declared.filter((id) => withoutLine(id) !== id);
  const found: Found[] = [];
  let running: string | undefined;
  let isListingFailures = false;
  const add = (name: string, status: Found["status"]) => {
    const id = withoutLine(name).replace(/ - (should panic|compile fail|compile)$/, "");
    found.push({
      id,
      aliases: [name, ...numbered.filter((declared) => withoutLine(declared) === id)],
      status,
    });
  };
  for (const line of linesOf(context)) {
    // A test can print "ok" before it fails, so the closing list overrules.
    if (isListingFailures && line.startsWith("    ")) add(line.slice(4), "failed");
    else isListingFailures = line === "failures:";
    const crate = /^error: could not compile `([^`]+)`/.exec(line)?.[1];
    if (crate) found.push({ id: crate, status: "error", message: line });
    // With --nocapture, what a test prints comes between its name and its outcome.
    const started = /^test (.{1,2000}?) \.\.\. (.*)$/.exec(line);
    running = started?.[1] ?? running;
    const outcome = /^(ok|FAILED|ignored)(?:$|, | <)/.exec(started?.[2] ?? line)?.[1];
    if (running === undefined || !outcome) continue;
    add(running, outcome === "ok" ? "passed" : outcome === "FAILED" ? "failed" : "skipped");
    running = undefined;
  }
  return found;
}

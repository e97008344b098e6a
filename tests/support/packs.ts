import { join } from "node:path";
import { stringify } from "yaml";
import { folder } from "./cli.ts";

export const task = (more = {}) => ({ id: "t", category: "c", lane: "pi-coding", prompt: "hi", ...more });

export const configuration = (more = {}) => ({
  id: "m",
  provider: "local",
  model: "z",
  adapter: "mock",
  harness: { name: "h", version: "1" },
  ...more,
});

export function packText(more = {}) {
  const head = { version: "1", id: "p", revision: "1", name: "n", allow_commands: true, allow_agents: true };
  return stringify({ ...head, tasks: [task()], configurations: [configuration()], ...more });
}

/** A temporary folder for `using`, with `files` beside a pack at `.pack`. `.out` is a free path for a run root. */
export function packFolder(pack, files = {}) {
  const made = folder({ ...files, "pack.yaml": typeof pack === "string" ? pack : packText(pack) });
  return Object.assign(made, { pack: join(made.path, "pack.yaml"), out: join(made.path, "runs/out") });
}

/** Right answers to the tasks in packs/fixtures/coding, by file name. */
export const SOLUTIONS = {
  "calculator.py": "sed -i 's/left, right = stack/right, left = stack/' calculator.py",
  "slugs.py": `printf '%s\\n' 'import re' 'def slug(title):' \
    '    return "-".join(re.findall("[a-z0-9]+", title.lower()))' >slugs.py`,
  "inventory.py": `printf '%s\\n' 'def stock_levels(movements):' '    levels = {}' \
    '    for item, change in movements:' '        levels[item] = levels.get(item, 0) + change' \
    '        if levels[item] < 0:' '            raise ValueError(item)' \
    '    return {item: left for item, left in levels.items() if left}' >inventory.py`,
};

import type { Flag } from "../command.ts";
import { usage } from "../run/configurations.ts";
import { whole } from "../run/flags.ts";
import { STAGE_FLAGS, type StageFlags } from "../stage_options.ts";

export interface InitFlags extends StageFlags {
  dest?: string;
  pin?: boolean;
  deriveTests?: boolean;
  repeat?: number;
  example?: string | true;
  fromCommit?: string;
  repo?: string;
  dockerfile?: string;
  baseImage?: string;
  testCommand?: string;
  reportFormat?: string;
  testPath?: string[];
  fromDataset?: string | true;
  config?: string;
  offset?: number;
  limit?: number;
  instance?: string[];
  sample?: number;
  seed?: string;
  scripts?: string;
  rowsUrl?: string;
}

export const INIT_FLAGS: Record<string, Flag> = {
  "--dest <dir>": { description: "The new or empty folder to write (for --example, default: .)" },
  ...STAGE_FLAGS,
  "--pin": { description: "Write the image's registry digest into task.json" },
  "--derive-tests": { description: "Rewrite both test lists from runs without and with the fix" },
  "--repeat <n>": {
    description: "Runs on each side when deriving tests (default: 3)",
    number: whole(1, 100),
  },
  "--example [name]": { description: "Write out example-mini, example-js or packs (default: all of them)" },
  "--from-commit <rev>": { description: "Make a bundle from the commit of a fix, or from a range A..B" },
  "--repo <dir>": { description: "The git repository, or one project's folder in it (default: .)" },
  "--dockerfile <file>": { description: "Build the image from this file; the project is in repo/" },
  "--base-image <ref>": { description: "The FROM of the drafted Dockerfile" },
  "--test-command <line>": { description: "Run the tests with this shell line" },
  "--report-format <name>": { description: "The format of its report, if proctor cannot tell" },
  "--test-path <glob>": {
    description: "Which changed files are tests, instead of the usual ones",
    repeats: true,
  },
  "--from-dataset [source]": {
    description:
      "Make bundles from SWE-bench Pro: a JSONL export, or a dataset (default: ScaleAI/SWE-bench_Pro)",
  },
  "--config <name>": { description: "default (V2), hard or v1" },
  "--offset <n>": { description: "The first row, from 0 (default: 0)", number: whole(0) },
  "--limit <n>": { description: "Take up to this many rows, each into a folder of --dest", number: whole(1) },
  "--instance <id>": { description: "Take the row with this id", repeats: true },
  "--sample <n>": {
    description: "Take this many rows at random, each into a folder of --dest",
    number: whole(1),
  },
  "--seed <text>": { description: "Chooses the sample (default: 0)" },
  "--scripts <source>": {
    description: "A checkout of scaleapi/SWE-bench_Pro-os, or the address of a mirror",
  },
  "--rows-url <url>": { description: "The address of the rows service (default: Hugging Face's)" },
};

type Name = keyof InitFlags;
export type Mode = "bundle" | "deriveTests" | "example" | "fromCommit" | "fromDataset";

const SANDBOX: Name[] = ["image", "sandbox", "option", "allowCommands"];
const TAKES: Record<Mode, Name[]> = {
  bundle: [...SANDBOX, "pin"],
  deriveTests: [...SANDBOX, "repeat"],
  example: ["dest"],
  fromCommit: [
    ...SANDBOX,
    "dest",
    "repeat",
    "repo",
    "dockerfile",
    "baseImage",
    "testCommand",
    "reportFormat",
    "testPath",
  ],
  fromDataset: [
    "dest",
    "image",
    "config",
    "offset",
    "limit",
    "instance",
    "sample",
    "seed",
    "scripts",
    "rowsUrl",
  ],
};
const EXCLUSIVE: Name[][] = [
  ["example", "fromCommit", "fromDataset", "deriveTests"],
  ["image", "dockerfile", "baseImage"],
  ["image", "pin"],
  ["instance", "sample", "offset"],
  ["instance", "sample", "limit"],
];

const spelt = (name: string) => `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;

/** Which job of `init` is meant. A flag that this job would ignore is refused. */
export function modeOf(bundle: string | undefined, flags: InitFlags): Mode {
  const given = (name: Name) => flags[name] !== undefined;
  for (const names of EXCLUSIVE) {
    const [first, second] = names.filter(given);
    if (second) throw usage(`${spelt(first)} cannot go with ${spelt(second)}; give one of them`);
  }
  const mode = EXCLUSIVE[0].find(given) as Mode | undefined ?? "bundle";
  const writes = TAKES[mode].includes("dest");
  if (!writes && bundle === undefined) {
    const others = mode === "bundle" ? ", or give --example, --from-commit or --from-dataset" : "";
    throw usage(`init needs a bundle; name its folder${others}`);
  }
  if (writes && bundle !== undefined) {
    throw usage(`${spelt(mode)} writes a new folder; give it as --dest ${bundle}`);
  }
  if (writes && mode !== "example" && !flags.dest) {
    throw usage(`${spelt(mode)} needs a folder to write; give --dest DIR`);
  }
  const stray = Object.values(TAKES).flat().find((name) => given(name) && !TAKES[mode].includes(name));
  if (stray) {
    throw usage(
      `${spelt(stray)} does not apply to init ${mode === "bundle" ? "BUNDLE" : spelt(mode)}; remove it`,
    );
  }
  if (given("seed") && !given("sample")) throw usage("--seed chooses a sample; give --sample N too");
  return mode;
}

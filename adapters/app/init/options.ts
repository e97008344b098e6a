import { type Checked, flagOf, type Options, usage, whole } from "../options.ts";
import { MAKING_OPTIONS } from "../mining/options.ts";
import { SANDBOX_OPTIONS } from "../prepare_options.ts";
import { DATASET_OPTIONS, SELECTION_OPTIONS } from "../selection.ts";

export const INIT_OPTIONS = {
  bundle: {
    argument: true,
    value: "bundle",
    description: "A bundle or a Harbor task, to pull or build its image and smoke-check it",
  },
  dest: { value: "dir", description: "The new or empty folder to write (for --example, default: .)" },
  ...SANDBOX_OPTIONS,
  pin: { description: "Write the image's registry digest into task.json" },
  deriveTests: { description: "Rewrite both test lists from runs without and with the fix" },
  repeat: {
    value: "n",
    description: "Runs on each side when deriving tests (default: 3)",
    number: whole(1, 100),
  },
  example: {
    value: "name",
    bare: true,
    description: "Write out example-mini, example-js or packs (default: all of them)",
  },
  fromCommit: { value: "rev", description: "Make a bundle from the commit of a fix, or from a range A..B" },
  repo: { value: "dir", description: "The git repository, or one project's folder in it (default: .)" },
  dockerfile: { value: "file", description: "Build the image from this file; the project is in repo/" },
  ...MAKING_OPTIONS,
  fromDataset: {
    value: "source",
    bare: true,
    description:
      "Make bundles from rows: a JSONL, JSON or Parquet file, or a dataset (default: ScaleAI/SWE-bench_Pro)",
  },
  ...DATASET_OPTIONS,
  offset: { value: "n", description: "The first row, from 0 (default: 0)", number: whole(0) },
  limit: {
    value: "n",
    description: "Take up to this many rows, each into a folder of --dest",
    number: whole(1),
  },
  instance: { value: "id", description: "Take the row with this id", repeats: true },
  sample: {
    value: "n",
    description: "Take this many rows at random, each into a folder of --dest",
    number: whole(1),
  },
  seed: SELECTION_OPTIONS.seed,
} as const satisfies Options;

export type InitOptions = Checked<typeof INIT_OPTIONS>;
type Name = keyof InitOptions;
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
    "suiteSeconds",
    "model",
  ],
  fromDataset: [
    "dest",
    "image",
    "config",
    "split",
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

/** Which job of `init` is meant. A flag that this job would ignore is refused. */
export function modeOf(options: InitOptions): Mode {
  const { bundle } = options;
  const given = (name: Name) => options[name] !== undefined;
  for (const names of EXCLUSIVE) {
    const [first, second] = names.filter(given);
    if (second) throw usage(`${flagOf(first)} cannot go with ${flagOf(second)}; give one of them`);
  }
  const mode = EXCLUSIVE[0].find(given) as Mode | undefined ?? "bundle";
  const writes = TAKES[mode].includes("dest");
  if (!writes && bundle === undefined) {
    const others = mode === "bundle" ? ", or give --example, --from-commit or --from-dataset" : "";
    throw usage(`init needs a bundle; name its folder${others}`);
  }
  if (writes && bundle !== undefined) {
    throw usage(`${flagOf(mode)} writes a new folder; give it as --dest ${bundle}`);
  }
  if (writes && mode !== "example" && !options.dest) {
    throw usage(`${flagOf(mode)} needs a folder to write; give --dest DIR`);
  }
  const stray = Object.values(TAKES).flat().find((name) => given(name) && !TAKES[mode].includes(name));
  if (stray) {
    throw usage(
      `${flagOf(stray)} does not apply to init ${mode === "bundle" ? "BUNDLE" : flagOf(mode)}; remove it`,
    );
  }
  if (given("seed") && !given("sample")) throw usage("--seed chooses a sample; give --sample N too");
  return mode;
}

import { resolve } from "node:path";
import type { Flag } from "../command.ts";

/** What `run`, `resume` and `regrade` all take. */
export interface BatchFlags {
  jobs?: number;
  retries?: number;
  pruneImages?: boolean;
  strict?: boolean;
  allowCommands?: boolean;
}

/** How a plan is carried out. */
export interface ExecuteFlags extends BatchFlags {
  outputDir?: string;
  timeout?: number;
  maxTokens?: number;
  maxRequests?: number;
  budgetTokens?: number;
  label?: string;
}

export interface RunFlags extends ExecuteFlags {
  solver?: string;
  sandbox?: string;
  model?: string[];
  patch?: string;
  predictions?: string;
  command?: string;
  image?: string;
  option?: string[];
  attempts?: number;
  allowAgents?: boolean;
  dryRun?: boolean;
}

export const whole = (min: number, max = Number.MAX_SAFE_INTEGER): Flag["number"] => ({
  min,
  max,
  integer: true,
});

export const RUN_ARGUMENT = { "<run>": "A run's id, a unique prefix of it, or the path of its root" };

export const BATCH_FLAGS: Record<string, Flag> = {
  "-j, --jobs <n>": {
    description: "Attempts at a time (default: one for each core; 1 when a model is called)",
    number: whole(1, 1000),
  },
  "--retries <n>": {
    description: "Further tries after an infrastructure error (default: 0)",
    number: whole(0, 100),
  },
  "--prune-images": {
    description: "Remove the images that proctor pulled or built, once their task is done",
  },
  "--strict": {
    description: "Exit 1 if any attempt is unresolved and 2 if any is an error, as for one task",
  },
  "--allow-commands": { description: "Let tasks run programs on this machine, outside any sandbox" },
};

export const OUTPUT_FLAG: Record<string, Flag> = {
  "-o, --output-dir <dir>": {
    description: "The run root, which must not exist (default: <runs dir>/<run id>)",
  },
};

export const BUDGET_FLAG: Record<string, Flag> = {
  "--budget-tokens <n>": {
    description: "Stop the run, resumably, once this invocation has used so many tokens",
    number: whole(1),
  },
};

const PATH_FLAGS = ["patch", "predictions", "plugin", "runsDir"];
/** They say where or how one invocation reports, and a run root cannot be written twice. */
const UNREPEATED_FLAGS = ["outputDir", "json"];

/** Parsed flags as arguments again, with paths made absolute so that they work from any folder. */
export function flagArguments(flags: object): string[] {
  return Object.entries(flags).filter(([name]) => !UNREPEATED_FLAGS.includes(name)).flatMap(
    ([name, value]) => {
      const flag = `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
      if (value === true) return [flag];
      return [value].flat().flatMap((
        each,
      ) => [flag, PATH_FLAGS.includes(name) ? resolve(each) : String(each)]);
    },
  );
}

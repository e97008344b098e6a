import { resolve } from "node:path";
import { MAX_ATTEMPTS } from "../../store/plan_file.ts";
import type { Command } from "../command.ts";
import { costsOf } from "../run/drive.ts";
import { describePlan } from "../run/dry_run.ts";
import { executePlan } from "../run/execute.ts";
import { BATCH_FLAGS, BUDGET_FLAG, flagArguments, OUTPUT_FLAG, type RunFlags, whole } from "../run/flags.ts";
import { planRun } from "../run/planning.ts";

const WEEK_SECONDS = 7 * 24 * 3600;

export const command: Command<RunFlags> = {
  arguments: { "<target...>": "A pack file, a bundle, a Harbor task, or a folder of tasks" },
  flags: {
    "--solver <name>": {
      description: "Who attempts the tasks: agent, pi, golden, null, sabotage, or a plugin's",
    },
    "--sandbox <name>": { description: "Where they run (default: harbor-docker)" },
    "--model <provider/name>": {
      description: "The solver's model; repeat it for one configuration each",
      repeats: true,
    },
    "--command <line>": {
      description: "Solve with this shell line, in the workspace, with the prompt on stdin",
    },
    "--patch <file>": { description: "Grade this patch" },
    "--predictions <file>": { description: "Grade SWE-bench predictions, each on the task with its id" },
    "--option <part.key=value>": {
      description: "Set solver.KEY or sandbox.KEY; may be repeated",
      repeats: true,
    },
    "--image <ref>": { description: "Use this image in place of each task's own" },
    "--attempts <n>": {
      description: "Attempts for each task and configuration (default: 1)",
      number: whole(1, MAX_ATTEMPTS),
    },
    "--timeout <seconds>": {
      description: "The solver's time limit, in place of each task's own",
      number: { min: 0.001, max: WEEK_SECONDS },
    },
    "--max-tokens <n>": { description: "Stop an attempt's solver after so many tokens", number: whole(1) },
    "--max-requests <n>": {
      description: "Stop an attempt's solver after so many model requests",
      number: whole(1),
    },
    ...BUDGET_FLAG,
    ...BATCH_FLAGS,
    "--allow-agents": { description: "Let a pack run agents" },
    ...OUTPUT_FLAG,
    "--label <text>": {
      description: "Give a deliberate rerun ids of its own, so that BlindBench accepts it",
    },
    "--dry-run": { description: "Print the plan and run nothing" },
  },
  examples: [
    "run bundles/example-mini --solver golden",
    "run bundles --solver agent --model openai/gpt-5 --attempts 3 --jobs 4",
    "run bundles/example-mini --patch fix.diff",
    "run packs/sample-v1.yaml --output-dir /tmp/sample-run",
  ],
  async run(targets, flags, context) {
    const { plan, sources, single } = await planRun(targets, flags, context);
    if (flags.dryRun) {
      await (await context.engine()).checkPlan(plan);
      return describePlan(plan, flags.jobs ?? (await costsOf(plan, context)).defaultJobs);
    }
    const argv = ["run", ...targets.map((target) => resolve(target)), ...flagArguments(flags)];
    return executePlan(plan, flags, context, { sources, single, argv });
  },
};

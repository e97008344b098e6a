import { regressionGate } from "../../../core/statistics/gate.ts";
import { standingsOf, tallyRun } from "../../report/standings.ts";
import { openRun } from "../../store/run.ts";
import { wholeRuns } from "../../store/shards.ts";
import { usage, whole } from "../options.ts";
import { defineUseCase } from "../use_case.ts";

export const useCase = defineUseCase({
  name: "compare",
  options: {
    runs: {
      argument: true,
      required: true,
      repeats: true,
      value: "run",
      description: "Run ids, unique prefixes or paths; the earlier is the baseline",
    },
    baseline: {
      value: "configuration",
      description: "Compare the others against this one: an id, or ID@N for run N",
    },
    candidate: { value: "configuration", description: "Compare only this one against the baseline" },
    format: {
      value: "format",
      description: "What to print",
      choices: ["table", "json", "markdown", "csv"],
      default: "table",
    },
    failOnRegression: {
      description:
        "Exit 1 on a significant drop, any drop over fewer than 6 tasks, an unfinished run, or nothing to compare",
    },
    maxDrop: {
      value: "points",
      description: "Like --fail-on-regression, and any drop past this many points fails, significant or not",
      number: { min: 0, max: 100 },
    },
    seed: {
      value: "n",
      description: "Seed for the sampled intervals",
      number: whole(0, 2 ** 32 - 1),
      default: 0,
    },
  },
  readOnly: true,
  async run(options, context) {
    if (options.baseline !== undefined && options.baseline === options.candidate) {
      throw usage("--baseline and --candidate are the same; name two configurations");
    }
    const parts = await Array.fromAsync(
      options.runs,
      async (name) => ({ run: await openRun(name, context.runsDir) }),
    );
    const runs = await Array.fromAsync(wholeRuns(parts), (whole) => tallyRun(whole, context.signal));
    const standings = standingsOf(runs, options);
    const gate = options.failOnRegression || options.maxDrop !== undefined
      ? regressionGate(standings, options.maxDrop)
      : undefined;
    return { ...standings, gate };
  },
  exitCode: ({ gate }) => gate?.passed === false ? 1 : 0,
});

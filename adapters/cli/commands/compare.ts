import { Fault } from "../../../core/fault.ts";
import { regressionGate } from "../../../core/statistics/gate.ts";
import { standingsOf, type TalliedRun, tallyRun } from "../../report/standings.ts";
import { MARKDOWN, PLAIN, standingsText } from "../../report/standings_text.ts";
import { openRun } from "../../store/run.ts";
import type { Command } from "../command.ts";

interface Flags {
  baseline?: string;
  candidate?: string;
  format: "table" | "json" | "markdown" | "csv";
  failOnRegression?: boolean;
  maxDrop?: number;
  seed: number;
}

export const command: Command<Flags> = {
  arguments: { "<run...>": "Run ids, unique prefixes or paths; the earlier is the baseline" },
  flags: {
    "--baseline <configuration>": {
      description: "Compare the others against this one: an id, or ID@N for run N",
    },
    "--candidate <configuration>": { description: "Compare only this one against the baseline" },
    "--format <format>": {
      description: "What to print",
      choices: ["table", "json", "markdown", "csv"],
      default: "table",
    },
    "--fail-on-regression": {
      description:
        "Exit 1 on a significant drop, any drop over fewer than 6 tasks, an unfinished run, or nothing to compare",
    },
    "--max-drop <points>": {
      description: "Like --fail-on-regression, and any drop past this many points fails, significant or not",
      number: { min: 0, max: 100 },
    },
    "--seed <n>": {
      description: "Seed for the sampled intervals",
      number: { min: 0, max: 2 ** 32 - 1, integer: true },
      default: 0,
    },
  },
  examples: [
    "compare runs/two-models",
    "compare runs/main runs/branch --fail-on-regression --format markdown",
  ],
  readOnly: true,
  async run(references, flags, context) {
    if (flags.baseline !== undefined && flags.baseline === flags.candidate) {
      throw new Fault("usage", "--baseline and --candidate are the same; name two configurations");
    }
    const runs: TalliedRun[] = [];
    for (const reference of references) {
      runs.push(await tallyRun(await openRun(reference, context.runsDir), context.signal));
    }
    const standings = standingsOf(runs, flags);
    const gate = flags.failOnRegression || flags.maxDrop !== undefined
      ? regressionGate(standings, flags.maxDrop)
      : undefined;
    const json = { ...standings, gate };
    const render = {
      table: () => standingsText(standings, gate, PLAIN),
      markdown: () => standingsText(standings, gate, MARKDOWN),
      json: () => JSON.stringify(json, null, 2),
      csv: async () => {
        for (const reason of gate?.reasons ?? []) context.note(`the regression gate failed: ${reason}`);
        return (await import("../../report/standings_csv.ts")).standingsCsv(standings);
      },
    };
    return { json, text: await render[flags.format](), exitCode: gate?.passed === false ? 1 : 0 };
  },
};

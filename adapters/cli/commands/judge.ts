import { Fault } from "../../../core/fault.ts";
import { Judge, type Judged } from "../../judge/judge.ts";
import { type MeanScore, meanScores, MODEL_LABELLED } from "../../judge/judgements.ts";
import { openModel } from "../../judge/model.ts";
import { readRubric, type Rubric } from "../../judge/rubric.ts";
import { openRun } from "../../store/run.ts";
import type { Command } from "../command.ts";
import { modelIn } from "../run/configurations.ts";
import { table } from "../table.ts";

interface Flags {
  model?: string;
  rubric?: string;
  jobs: number;
  timeout: number;
  temperature?: number;
  maxChars: number;
}

const MOST_ERRORS_SHOWN = 20;

export const command: Command<Flags> = {
  arguments: { "<run>": "A run's id, a unique prefix of it, or its path" },
  flags: {
    "--model <provider/name>": { description: "The model that judges (default: $PROCTOR_JUDGE_MODEL)" },
    "--rubric <file>": {
      description: "A rubric in YAML, JSON or Markdown (default: gaming the tests, and fix quality)",
    },
    "-j, --jobs <n>": {
      description: "Attempts to judge at once",
      number: { min: 1, max: 64, integer: true },
      default: 4,
    },
    "--timeout <seconds>": {
      description: "Time for one reply, retries included",
      number: { min: 1, max: 86_400 },
      default: 300,
    },
    "--temperature <t>": {
      description: "Sampling temperature (default: the provider's)",
      number: { min: 0, max: 2 },
    },
    "--max-chars <n>": {
      description: "About how much of an attempt the model is shown",
      number: { min: 2_000, max: 4_000_000, integer: true },
      default: 120_000,
    },
  },
  examples: [
    "judge runs/two-models --model openai/gpt-5",
    "judge runs/two-models --model anthropic/claude-sonnet-4-5 --rubric review.yaml",
  ],
  readOnly: true,
  async run([reference], flags, context) {
    const run = await openRun(reference, context.runsDir);
    const rubric = await readRubric(flags.rubric);
    const model = flags.model ?? context.env.PROCTOR_JUDGE_MODEL?.trim();
    if (!model) {
      throw new Fault("usage", "no judge is named; give --model PROVIDER/NAME, or set PROCTOR_JUDGE_MODEL");
    }
    const ask = await openModel(modelIn(model), context.host, {
      timeoutSeconds: flags.timeout,
      temperature: flags.temperature,
    });
    const judge = new Judge(run, { ...flags, model, ask, rubric }, context);
    const attempts = await judge.judgeAll();

    const count = (status: Judged["status"]) =>
      attempts.filter((attempt) => attempt.status === status).length;
    const summary = {
      scored: count("scored"),
      already_scored: count("already_scored"),
      skipped: count("skipped"),
      error: count("error"),
    };
    const configurations = [...Map.groupBy(attempts, (attempt) => attempt.configuration_id)]
      .map(([configuration_id, own]) => ({ configuration_id, means: meanScores(own) }));
    const text = [
      `Scores by ${model} under the rubric "${rubric.name}" are ${MODEL_LABELLED}, and change no verdict.`,
      meansTable(configurations, rubric),
      errorLines(attempts),
      `${summary.scored} scored, ${summary.already_scored} already scored, ${summary.skipped} skipped, ` +
      `${summary.error} failed${
        summary.error ? " (judge again to retry those)" : ""
      }. Scores are in ${judge.store.dir}`,
    ];
    return {
      json: {
        run_id: run.id,
        label: MODEL_LABELLED,
        model,
        rubric,
        dir: judge.store.dir,
        summary,
        configurations,
        attempts,
      },
      text: text.filter(Boolean).join("\n\n"),
      exitCode: summary.error ? 1 : 0,
    };
  },
};

function meansTable(
  configurations: { configuration_id: string; means: MeanScore[] }[],
  { criteria, scale }: Rubric,
): string {
  const rows = configurations.filter(({ means }) => means.length).map(({ configuration_id, means }) => [
    configuration_id,
    means[0].attempts,
    ...means.map(({ mean }) => `${mean.toFixed(2)} / ${scale.max}`),
  ]);
  return rows.length ? table(["Configuration", "Scored", ...criteria.map(({ id }) => id)], rows) : "";
}

function errorLines(attempts: Judged[]): string {
  return attempts.filter(({ error }) => error).slice(0, MOST_ERRORS_SHOWN)
    .map(({ task_id, configuration_id, attempt, error }) =>
      `${task_id} ${configuration_id} #${attempt}: ${error?.message}`
    )
    .join("\n");
}

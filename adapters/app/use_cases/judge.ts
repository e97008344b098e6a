import { Judge, type Judged } from "../../judge/judge.ts";
import { meanScores, MODEL_LABELLED } from "../../judge/judgements.ts";
import { openModel } from "../../gateway/ask.ts";
import { readRubric } from "../../judge/rubric.ts";
import { openRun } from "../../store/run.ts";
import { modelIn } from "../run/configurations.ts";
import { usage, whole } from "../options.ts";
import { RUN_ARGUMENT } from "../shared_options.ts";
import { defineUseCase } from "../use_case.ts";

export const useCase = defineUseCase({
  name: "judge",
  options: {
    ...RUN_ARGUMENT,
    model: { value: "provider/name", description: "The model that judges (default: $PROCTOR_JUDGE_MODEL)" },
    rubric: {
      value: "file",
      description: "A rubric in YAML, JSON or Markdown (default: gaming the tests, and fix quality)",
    },
    jobs: {
      short: "j",
      value: "n",
      description: "Attempts to judge at once",
      number: whole(1, 64),
      default: 4,
    },
    timeout: {
      value: "seconds",
      description: "Time for one reply, retries included",
      number: { min: 1, max: 86_400 },
      default: 300,
    },
    temperature: {
      value: "t",
      description: "Sampling temperature (default: the provider's)",
      number: { min: 0, max: 2 },
    },
    maxChars: {
      value: "n",
      description: "About how much of an attempt the model is shown",
      number: whole(2_000, 4_000_000),
      default: 120_000,
    },
  },
  readOnly: true,
  async run(options, context) {
    const run = await openRun(options.run, context.runsDir);
    const rubric = await readRubric(options.rubric);
    const model = options.model ?? context.env.PROCTOR_JUDGE_MODEL?.trim();
    if (!model) {
      throw usage("no judge is named; give --model PROVIDER/NAME, or set PROCTOR_JUDGE_MODEL");
    }
    const ask = await openModel(modelIn(model), context.host, {
      timeoutSeconds: options.timeout,
      temperature: options.temperature,
    });
    const judge = new Judge(run, { ...options, model, ask, rubric }, context);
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
    const { dir } = judge.store;
    return { run_id: run.id, label: MODEL_LABELLED, model, rubric, dir, summary, configurations, attempts };
  },
  exitCode: ({ summary }) => summary.error ? 1 : 0,
});

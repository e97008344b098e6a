import { Fault } from "../../../core/fault.ts";
import { shellLine } from "../../formats/shell_line.ts";
import { readEvents } from "../../store/trajectory_file.ts";
import { viewRun } from "../../store/view_run.ts";
import { usage, whole } from "../options.ts";
import { RUN_ARGUMENT } from "../shared_options.ts";
import { defineUseCase } from "../use_case.ts";

export const NARROW = "choose with --task, --configuration and --attempt";

export const useCase = defineUseCase({
  name: "show",
  options: {
    ...RUN_ARGUMENT,
    task: { value: "id", description: "Only attempts at this task" },
    configuration: { value: "id", description: "Only attempts under this configuration" },
    attempt: { value: "n", description: "Only attempts with this number", number: whole(1) },
    trajectory: { description: "Also print what the solver of one attempt said and did" },
  },
  readOnly: true,
  async run({ run, task, configuration, attempt: number, trajectory }, context) {
    const { argv, ...view } = await viewRun(run, context.runsDir);
    const attempts = view.attempts.filter((each) =>
      each.task_id === (task ?? each.task_id) && each.attempt === (number ?? each.attempt) &&
      each.configuration_id === (configuration ?? each.configuration_id)
    );
    if (!attempts.length && (trajectory || (task ?? configuration ?? number) !== undefined)) {
      const message = `run ${view.run_id} has no such attempt; "proctor show ${view.run_id}" lists them`;
      throw new Fault("unknown_attempt", message, { exitCode: 1 });
    }
    if (trajectory && attempts.length > 1) {
      throw usage(`--trajectory is for one attempt, but ${attempts.length} match; ${NARROW}`);
    }
    const events = trajectory ? await Array.fromAsync(readEvents(attempts[0].dir!)) : undefined;

    return { ...view, command: shellLine(["proctor", ...argv]), argv, attempts, trajectory: events };
  },
});

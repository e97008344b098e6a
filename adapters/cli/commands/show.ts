import { Fault } from "../../../core/fault.ts";
import { duration } from "../../../core/statistics/figures.ts";
import { sortedJson } from "../../../core/json.ts";
import { summaryText } from "../../report/summary_text.ts";
import type { AttemptDetail } from "../../store/overview.ts";
import { readEvents } from "../../store/trajectory_file.ts";
import { viewRun } from "../../store/view_run.ts";
import type { Command } from "../command.ts";
import { RUN_ARGUMENT, whole } from "../run/flags.ts";
import {
  attemptsTable,
  bucketsText,
  countsText,
  headline,
  paragraphs,
  shellLine,
  warningsText,
} from "../run/outcome_text.ts";
import { trajectoryText } from "../run/trajectory_text.ts";
import { table } from "../table.ts";

interface Flags {
  task?: string;
  configuration?: string;
  attempt?: number;
  trajectory?: boolean;
}

/** More attempts than this are shown as a table alone. */
const MOST_IN_FULL = 10;
const NARROW = "choose with --task, --configuration and --attempt";

function attemptText(attempt: AttemptDetail): string {
  const { solver, sandbox, model, options } = attempt.configuration;
  const withOptions = (name: string | null, given: object) =>
    name && (Object.keys(given).length ? `${name} ${sortedJson(given, { layout: "spaced" })}` : name);
  const facts = {
    solver: withOptions(solver, options.solver),
    model: model && `${model.provider}/${model.name}`,
    sandbox: withOptions(sandbox, options.sandbox),
    image: attempt.image_digest,
    stop: attempt.stop,
    phases: attempt.phases.map(({ phase, duration_ms }) => `${phase} ${duration(duration_ms)}`).join(", "),
    evidence: attempt.evidence_state,
    folder: attempt.dir,
  };
  return paragraphs(
    `${headline(attempt)}\n${
      table([], Object.entries(facts).flatMap(([name, fact]) => fact ? [[`  ${name}`, fact]] : []))
    }`,
    bucketsText(attempt, { all: true }),
    warningsText(attempt.warnings),
  );
}

export const command: Command<Flags> = {
  arguments: RUN_ARGUMENT,
  flags: {
    "--task <id>": { description: "Only attempts at this task" },
    "--configuration <id>": { description: "Only attempts under this configuration" },
    "--attempt <n>": { description: "Only attempts with this number", number: whole(1) },
    "--trajectory": { description: "Also print what the solver of one attempt said and did" },
  },
  readOnly: true,
  examples: ["show 3f9a", "show runs/nightly --task ledger --attempt 2 --trajectory"],
  async run([reference], { task, configuration, attempt: number, trajectory }, context) {
    const { argv, ...view } = await viewRun(reference, context.runsDir);
    const attempts = view.attempts.filter((each) =>
      each.task_id === (task ?? each.task_id) && each.attempt === (number ?? each.attempt) &&
      each.configuration_id === (configuration ?? each.configuration_id)
    );
    if (!attempts.length && (trajectory || (task ?? configuration ?? number) !== undefined)) {
      const message = `run ${view.run_id} has no such attempt; "proctor show ${view.run_id}" lists them`;
      throw new Fault("unknown_attempt", message, { exitCode: 1 });
    }
    if (trajectory && attempts.length > 1) {
      throw new Fault("usage", `--trajectory is for one attempt, but ${attempts.length} match; ${NARROW}`);
    }
    const events = trajectory ? await Array.fromAsync(readEvents(attempts[0].dir!)) : undefined;

    const repeat = shellLine(["proctor", ...argv]);
    const missing = view.missing ? `${view.missing} of ${view.planned} not finished` : "";
    const head = table([], [
      ["run", view.run_id + (view.regrade_of ? `, a regrade of ${view.regrade_of}` : "")],
      ["begun", view.created_at],
      ["result", [countsText(view.summary), missing].filter(Boolean).join(", ")],
      [
        "root",
        view.run_root + (view.source === "database" ? " (gone; this is from the audit database)" : ""),
      ],
    ]);
    return {
      json: { ...view, command: repeat, argv, attempts, trajectory: events },
      text: paragraphs(
        // Not a row of the table, which would flatten a quoted line break.
        `${head}\nrepeat  ${repeat}`,
        attempts.length > 1 && attemptsTable(attempts),
        attempts.length > 1 && view.statistics && summaryText(view.statistics),
        ...attempts.length > MOST_IN_FULL
          ? [`For an attempt's tests and phases, ${NARROW}.`]
          : attempts.map(attemptText),
        events && trajectoryText(events),
      ),
    };
  },
};

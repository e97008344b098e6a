import { attemptsOf } from "../../../core/task/identity.ts";
import type { Plan } from "../../../core/task/plan.ts";
import { plural } from "../../../core/text.ts";
import type { Outcome } from "../command.ts";
import { table } from "../table.ts";

/** What `--dry-run` prints. */
export function describePlan(plan: Plan, jobs: number): Outcome {
  const configurations = [
    ...new Map(plan.cells.map(({ configuration }) => [configuration.id, configuration])).values(),
  ];
  const tasks = new Set(plan.cells.map((cell) => cell.task.spec.id));
  const attempts = [...attemptsOf(plan)].map(({ cell, number, attempt_id, record_id }) => ({
    task_id: cell.task.spec.id,
    configuration_id: cell.configuration.id,
    attempt: number,
    logical_id: cell.logical_id,
    attempt_id,
    record_id,
    refusal: cell.task.spec.refusal ?? null,
  }));
  const refused = plan.cells.some((cell) => cell.task.spec.refusal);
  const rows = plan.cells.map(({ task, configuration: { id, solver, sandbox, model } }) => [
    task.spec.id,
    id,
    solver,
    sandbox ?? "-",
    model ? `${model.provider}/${model.name}` : "-",
    plan.attempts,
    task.spec.refusal?.message ?? "",
  ]);
  const header = ["Task", "Configuration", "Solver", "Sandbox", "Model", "Attempts", refused ? "Error" : ""];
  const total = `${plural(attempts.length, "attempt")} of ${plural(tasks.size, "task")}, ${jobs} at a time`;
  return {
    json: { dry_run: true, pack: plan.pack, planned: attempts.length, jobs, configurations, attempts },
    text: `${table(header, rows)}\n\n${total}; nothing was run`,
  };
}

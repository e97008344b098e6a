import { Fault } from "../../../core/fault.ts";
import { verifyListed } from "../../store/checksums.ts";
import { reopenRun } from "../../store/finish_run.ts";
import { PLAN_FILE } from "../../store/layout.ts";
import { lockRun } from "../../store/lock.ts";
import { openRun, type Slot } from "../../store/run.ts";
import { findPending, isSolved } from "../../store/pending.ts";
import { damaged } from "../../store/stored_json.ts";
import { costsOf, FREE } from "../run/costs.ts";
import { drive } from "../run/drive.ts";
import { gateStoredRun, settingsOf } from "../run/execute.ts";
import { BATCH_OPTIONS, BUDGET_OPTION } from "../run/options.ts";
import { clearOrphans } from "../run/orphans.ts";
import { documentOf, exitCodeOf } from "../run/outcome.ts";
import { hasRedactedOptions } from "../run/resumable.ts";
import { priced, spendingOf } from "../run/spending.ts";
import { refuseChangedSources } from "../run/targets.ts";
import { RUN_ARGUMENT } from "../shared_options.ts";
import { defineUseCase } from "../use_case.ts";

function refuseRedacted(unsolved: Slot[]): void {
  const slot = unsolved.find(hasRedactedOptions);
  if (!slot) return;
  const problem = `the options of ${slot.cell.configuration.id} held a key, which a run root does not keep`;
  throw new Fault("redacted_options", `${problem}; start a new run, and keep keys in the environment`);
}

export const useCase = defineUseCase({
  name: "resume",
  options: {
    ...RUN_ARGUMENT,
    ...BATCH_OPTIONS,
    ...BUDGET_OPTION,
  },
  async run(options, context) {
    const run = await openRun(options.run, context.runsDir);
    using _lock = lockRun(run.root);
    if (verifyListed(run.root).problems.includes(`${PLAN_FILE}: changed`)) {
      throw damaged(`${run.root}/${PLAN_FILE}`, "it changed after the run began");
    }
    await refuseChangedSources(run.plan.sources, run.id);
    const plan = await run.restorePlan();

    const pending = await findPending(run, context.warn);
    const gradeOnly = pending.every((slot) => isSolved(run, slot));
    const spending = pending.length ? await spendingOf(run) : undefined;
    let settings = settingsOf(options, { ...run.plan.settings, ...spending?.amended });
    // First, since what is left may hold the room that a backend's own checks need.
    await clearOrphans(run, context);
    if (pending.length) {
      gateStoredRun(run, plan, options);
      refuseRedacted(pending.filter((slot) => !isSolved(run, slot)));
      const wanted = new Set(pending.map((slot) => slot.cell.logical_id));
      const cells = plan.cells.filter((cell) => wanted.has(cell.logical_id));
      if (!gradeOnly) settings = await priced(settings, { ...plan, cells }, options, context);
      await (await context.engine()).preflight({ ...plan, cells }, context.signal, { gradeOnly });
    } else {
      context.note(`run ${run.id}: no attempt is left to run`);
    }

    await reopenRun(run);
    if ((options.budgetUsd ?? options.prices) !== undefined) spending?.amend(settings);
    const costs = run.plan.regrade_of || !pending.length ? FREE : await costsOf(plan, context);
    const result = await drive({ run, plan, pending, settings, costs }, context);
    // The backend may have been still making a sandbox for the killed process when the first sweep looked.
    if (pending.length && !context.signal.aborted) await clearOrphans(run, context);
    return documentOf(result);
  },
  exitCode: exitCodeOf,
});

import { plural } from "../../../core/text.ts";
import { openRun } from "../../store/run.ts";
import { verifyRun } from "../../store/verify_run.ts";
import type { Command } from "../command.ts";
import { RUN_ARGUMENT } from "../run/flags.ts";

export const command: Command = {
  arguments: RUN_ARGUMENT,
  readOnly: true,
  examples: ["verify 3f9a", "verify ~/from-a-teammate/nightly"],
  async run([reference], _flags, context) {
    const run = await openRun(reference, context.runsDir);
    const { attempts, tasks, problems } = await verifyRun(run);
    const ok = problems.length === 0;
    const checked = `${plural(attempts, "attempt")} and ${plural(tasks, "task")}`;
    const finding = ok
      ? `is intact: ${checked} match`
      : `is not intact: ${plural(problems.length, "problem")} in ${checked}`;
    return {
      json: { run_id: run.id, run_root: run.root, ok, checked: { attempts, tasks }, problems },
      text: [...problems, `run ${run.id} ${finding}`].join("\n"),
      exitCode: ok ? 0 : 1,
    };
  },
};

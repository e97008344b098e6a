import { openRun } from "../../store/run.ts";
import { verifyRun } from "../../store/verify_run.ts";
import { RUN_ARGUMENT } from "../shared_options.ts";
import { defineUseCase } from "../use_case.ts";

export const useCase = defineUseCase({
  name: "verify",
  options: RUN_ARGUMENT,
  readOnly: true,
  async run(options, context) {
    const run = await openRun(options.run, context.runsDir);
    const { attempts, tasks, problems } = await verifyRun(run);
    const ok = problems.length === 0;
    return { run_id: run.id, run_root: run.root, ok, checked: { attempts, tasks }, problems };
  },
  exitCode: ({ ok }) => ok ? 0 : 1,
});

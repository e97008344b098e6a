import { Fault } from "../../../core/fault.ts";
import type { ListedSandbox } from "../../../core/plugin.ts";
import { reap } from "../../plugins/reaper.ts";
import { clearLeftovers } from "../leftovers.ts";
import { SANDBOX_OPTION } from "../prepare_options.ts";
import { chooseSandboxes } from "../sandbox_choice.ts";
import { defineUseCase } from "../use_case.ts";

const entry = (sandbox: string, { id, owner, expiresAt }: ListedSandbox) => ({
  sandbox,
  id,
  run_id: owner.run_id,
  attempt_id: owner.attempt_id,
  expires_at: expiresAt,
});

export const useCase = defineUseCase({
  name: "sandbox reap",
  options: {
    sandbox: {
      value: "name",
      description: "The backend to clear (default: local and harbor-docker)",
      repeats: true,
    },
    run: { value: "id", description: "Only the sandboxes of the run with this full id" },
    dryRun: { description: "List the orphans, and remove nothing" },
    ...SANDBOX_OPTION,
  },
  readOnly: true,
  async run({ sandbox, run, option, dryRun = false }, context) {
    const orphans = [];
    const spared = [];
    const names = sandbox ?? ["local", "harbor-docker"];
    for (const { name, provider, call } of await chooseSandboxes(names, { option }, context)) {
      if (!provider.list) {
        throw new Fault(
          "unsupported",
          `the sandbox ${name} cannot list its orphans; remove them by its own means`,
        );
      }
      const reaped = await reap(provider, call, { runId: run, dryRun });
      orphans.push(
        ...reaped.orphans.map((orphan) => ({ ...entry(name, orphan), removal: orphan.removal ?? null })),
      );
      spared.push(...reaped.spared.map((live) => entry(name, live)));
    }
    if (!dryRun && run === undefined && names.includes("local")) await clearLeftovers(context);
    const removed = orphans.filter(({ removal }) => removal?.status === "confirmed").length;
    const failed = dryRun ? 0 : orphans.length - removed;
    return { dry_run: dryRun, removed, failed, orphans, spared };
  },
  exitCode: ({ failed }) => failed ? 2 : 0,
});

import { Fault } from "../../../core/fault.ts";
import type { ListedSandbox } from "../../../core/plugin.ts";
import { reap } from "../../plugins/reaper.ts";
import type { Command } from "../command.ts";
import { chooseSandboxes } from "../sandbox_choice.ts";
import { table } from "../table.ts";

interface Flags {
  sandbox?: string[];
  run?: string;
  dryRun?: boolean;
}

const entry = (sandbox: string, { id, owner, expiresAt }: ListedSandbox) => ({
  sandbox,
  id,
  run_id: owner.run_id,
  attempt_id: owner.attempt_id,
  expires_at: expiresAt,
});

export const command: Command<Flags> = {
  flags: {
    "--sandbox <name>": {
      description: "The backend to clear (default: local and harbor-docker)",
      repeats: true,
    },
    "--run <id>": { description: "Only the sandboxes of the run with this full id" },
    "--dry-run": { description: "List the orphans, and remove nothing" },
  },
  examples: ["sandbox reap", "sandbox reap --sandbox local --dry-run"],
  readOnly: true,
  async run(_, { sandbox, run, dryRun = false }, context) {
    const orphans = [];
    const spared = [];
    const names = sandbox?.length ? sandbox : ["local", "harbor-docker"];
    for (const { name, provider, call } of await chooseSandboxes(names, context)) {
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
    const removed = orphans.filter(({ removal }) => removal?.status === "confirmed").length;
    const failed = dryRun ? 0 : orphans.length - removed;
    const rows = orphans.map(({ id, run_id, removal }) => [
      id,
      run_id,
      !removal
        ? "would be removed"
        : removal.status === "confirmed"
        ? "removed"
        : `not removed: ${removal.error}`,
    ]);
    const counts = dryRun
      ? `${orphans.length} to remove`
      : `${removed} removed${failed ? `, ${failed} not` : ""}`;
    return {
      json: { dry_run: dryRun, removed, failed, orphans, spared },
      text: `${
        rows.length ? `${table(["sandbox", "run", "result"], rows)}\n` : ""
      }${counts}, ${spared.length} in use`,
      exitCode: failed ? 2 : 0,
    };
  },
};

import { listSome } from "../../../core/text.ts";
import type { Command } from "../command.ts";
import { chooseSandboxes } from "../sandbox_choice.ts";

export const command: Command<{ scanLimit: number; deleteLimit: number }> = {
  flags: {
    "--scan-limit <n>": {
      description: "The most sandboxes to look at",
      number: { min: 1, max: 500, integer: true },
      default: 100,
    },
    "--delete-limit <n>": {
      description: "The most sandboxes to delete",
      number: { min: 1, max: 100, integer: true },
      default: 20,
    },
  },
  examples: ["sandbox reap-daytona --scan-limit 500 --delete-limit 100"],
  readOnly: true,
  async run(_args, { scanLimit, deleteLimit }, context) {
    const [{ provider, call }] = await chooseSandboxes(["harbor-daytona"], context);
    const reaped = await provider.reapExpired!({ scan: scanLimit, remove: deleteLimit }, call);
    const { scanned, expired, deleted, remaining, unconfirmed } = reaped;
    if (unconfirmed.length) {
      context.note(
        `error: Daytona did not confirm the deletion of ${listSome(unconfirmed)}; run this again later`,
      );
    }
    return {
      json: reaped,
      text: `scanned=${scanned} expired=${expired} deleted=${deleted} remaining=${remaining}`,
      exitCode: unconfirmed.length ? 2 : 0,
    };
  },
};

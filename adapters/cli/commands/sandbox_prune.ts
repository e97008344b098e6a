import { Fault } from "../../../core/fault.ts";
import { listSome, plural } from "../../../core/text.ts";
import { createCache } from "../../host/cache.ts";
import { isInUse } from "../../plugins/reaper.ts";
import type { Command } from "../command.ts";
import { chooseSandboxes } from "../sandbox_choice.ts";

export const command: Command<{ sandbox: string; force?: boolean }> = {
  flags: {
    "--sandbox <name>": { description: "The backend whose images to remove", default: "harbor-docker" },
    "--force": { description: "Prune even while a run is going, which may fail some of its attempts" },
  },
  examples: ["sandbox prune", "sandbox prune --sandbox local"],
  readOnly: true,
  async run(_, flags, context) {
    const [{ name, provider, call }] = await chooseSandboxes([flags.sandbox], context);
    const inUse = flags.force ? [] : (await provider.list?.(call) ?? []).filter(isInUse);
    if (inUse.length) {
      const runs = listSome([...new Set(inUse.map(({ owner }) => owner.run_id))]);
      throw new Fault("in_use", `a run is using ${name} (${runs}); wait for it to end, or pass --force`);
    }
    const removed = await provider.pruneImages?.(undefined, call) ?? [];
    await createCache(context.cacheDir).drop("");
    return {
      json: { sandbox: name, removed },
      text: [...removed, `Removed ${plural(removed.length, "image")}, and the cache's prepared tasks.`].join(
        "\n",
      ),
    };
  },
};

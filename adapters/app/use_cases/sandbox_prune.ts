import { Fault } from "../../../core/fault.ts";
import { listSome } from "../../../core/text.ts";
import { createCache } from "../../host/cache.ts";
import { isInUse } from "../../plugins/reaper.ts";
import { SANDBOX_OPTION } from "../prepare_options.ts";
import { chooseSandboxes } from "../sandbox_choice.ts";
import { defineUseCase } from "../use_case.ts";

export const useCase = defineUseCase({
  name: "sandbox prune",
  options: {
    sandbox: { value: "name", description: "The backend whose images to remove", default: "harbor-docker" },
    force: { description: "Prune even while a run is going, which may fail some of its attempts" },
    ...SANDBOX_OPTION,
  },
  readOnly: true,
  async run(options, context) {
    const [{ name, provider, call }] = await chooseSandboxes([options.sandbox], options, context);
    const inUse = options.force ? [] : (await provider.list?.(call) ?? []).filter(isInUse);
    if (inUse.length) {
      const runs = listSome([...new Set(inUse.map(({ owner }) => owner.run_id))]);
      throw new Fault("in_use", `a run is using ${name} (${runs}); wait for it to end, or pass --force`);
    }
    const removed = await provider.pruneImages?.(undefined, call) ?? [];
    await createCache(context.cacheDir).drop("");
    return { sandbox: name, removed };
  },
});

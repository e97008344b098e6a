import { checkPack } from "../../formats/pack/check.ts";
import { configurationOf } from "../../formats/pack/route.ts";
import { denialOf } from "../../formats/pack/task.ts";
import type { Command } from "../command.ts";
import { asUnmet } from "../unmet.ts";

export const command: Command = {
  arguments: { "<pack>": "A pack's YAML file" },
  examples: ["pack validate packs/sample-v1.yaml"],
  readOnly: true,
  async run([path], _flags, context) {
    const engine = await context.engine();
    const { pack, identity } = await checkPack(path, (given) => engine.resolve(given)).catch(asUnmet);
    const warnings = pack.configurations.map((given) => configurationOf(given, pack)).flatMap((
      configuration,
    ) =>
      pack.tasks.flatMap((task) => {
        const denial = denialOf(task, configuration);
        return denial ? `task ${task.id} will be denied under ${configuration.id}: ${denial.message}` : [];
      })
    );
    for (const warning of warnings) context.note(`warning: ${warning}`);
    const counts = { tasks: pack.tasks.length, configurations: pack.configurations.length };
    return {
      json: { valid: true, ...identity, ...counts, warnings },
      text: `valid pack ${identity.id}@${identity.revision} fingerprint=${identity.fingerprint}`,
    };
  },
};

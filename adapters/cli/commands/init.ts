import { resolve } from "node:path";
import { plural } from "../../../core/text.ts";
import type { Command, Outcome } from "../command.ts";
import { INIT_FLAGS, type InitFlags, modeOf } from "../init/flags.ts";

export const command: Command<InitFlags> = {
  arguments: { "[bundle]": "A bundle or a Harbor task, to pull or build its image and smoke-check it" },
  flags: INIT_FLAGS,
  examples: [
    "init bundles/example-mini",
    "init --example",
    "init --from-commit HEAD --repo ../shop --dest tasks/refunds",
    "init tasks/refunds --derive-tests",
    "init --from-dataset --offset 0 --dest tasks/pro-0",
    "init --from-dataset --config v1 --sample 20 --seed 7 --dest tasks/pro",
  ],
  async run([bundle], flags, context) {
    switch (modeOf(bundle, flags)) {
      case "bundle":
        return (await import("../init/bundle.ts")).initBundle(bundle, flags, context);
      case "deriveTests":
        return (await import("../init/derive.ts")).initDerive(bundle, flags, context);
      case "fromCommit":
        return (await import("../init/derive.ts")).initFromCommit(flags, context);
      case "fromDataset":
        return (await import("../init/dataset.ts")).initFromDataset(flags, context);
      case "example":
        return initExample(flags.example === true ? undefined : flags.example, flags.dest);
    }
  },
};

async function initExample(name: string | undefined, dest: string | undefined): Promise<Outcome> {
  const examples = await (await import("../../authoring/examples.ts")).writeExamples(name, dest);
  const first = examples.find((example) => example.name === "example-mini") ?? examples[0];
  const next = first.name === "packs"
    ? `pack list ${first.dir}`
    : `run ${first.dir} --solver golden --sandbox local --allow-commands`;
  const written = examples.map(({ dir, files }) => `Wrote ${plural(files, "file")} to ${dir}`);
  return {
    json: { examples: examples.map((example) => ({ ...example, dir: resolve(example.dir) })) },
    text: [...written, `Try: proctor ${next}`].join("\n"),
  };
}

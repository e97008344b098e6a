import type { OptionSpecs } from "../../../core/plugin.ts";
import { partsOf } from "../../plugins/parts.ts";
import { SUPPORTED_API } from "../../plugins/shape.ts";
import type { Command } from "../command.ts";
import { table } from "../table.ts";

function optionRows(specs: OptionSpecs = {}): string[][] {
  return Object.entries(specs).map(([key, { type, choices, description, required, default: value }]) => {
    const note = required ? " (required)" : value === undefined ? "" : ` (default: ${JSON.stringify(value)})`;
    return ["", `  ${key}`, type, `${description}${choices ? `: ${choices.join(", ")}` : ""}${note}`];
  });
}

export const command: Command<{ options?: boolean }> = {
  flags: { "--options": { description: "Also list each one's options" } },
  examples: ["plugin list", "plugin list --options --plugin ./my-solver"],
  readOnly: true,
  async run(_, flags, context) {
    const loaded = await (await context.plugins()).all();
    const parts = loaded.flatMap(({ plugin, record }) => partsOf(plugin).map((part) => ({ ...part, record })))
      .sort((a, b) => b.kind.localeCompare(a.kind));
    const rows = parts.flatMap(({ kind, name, value, record }) => [
      [kind, name, record.built_in ? "built in" : `${record.name} ${record.version}`, value.description],
      ...flags.options ? optionRows(value.options) : [],
    ]);
    const ofKind = (kind: string) =>
      parts.filter((part) => part.kind === kind).map((part) => ({
        name: part.name,
        plugin: part.record.name,
        description: part.value.description,
        options: part.value.options ?? {},
        ...part.kind === "sandbox" && { capabilities: part.value.capabilities },
        ...part.kind === "solver" && { needs: part.value.needs ?? [], model: part.value.model ?? null },
      }));
    return {
      json: {
        api_version: SUPPORTED_API,
        plugins: loaded.map(({ record }) => record),
        solvers: ofKind("solver"),
        sandboxes: ofKind("sandbox"),
        extractors: ofKind("extractor"),
      },
      text: table(["kind", "name", "plugin", "description"], rows),
    };
  },
};

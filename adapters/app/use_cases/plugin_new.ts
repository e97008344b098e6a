import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { Fault } from "../../../core/fault.ts";
import { writeAtomic } from "../../host/files.ts";
import { scaffold } from "../../plugins/scaffold.ts";
import { NAME } from "../../plugins/shape.ts";
import { usage } from "../options.ts";
import { defineUseCase } from "../use_case.ts";

export const useCase = defineUseCase({
  name: "plugin new",
  options: {
    kind: { argument: true, required: true, value: "kind", description: "solver or sandbox" },
    dir: {
      argument: true,
      required: true,
      value: "dir",
      description: "A new or empty folder, whose name the plugin takes",
    },
  },
  readOnly: true,
  async run({ kind, dir: given }, context) {
    if (kind !== "solver" && kind !== "sandbox") {
      throw usage(`there is no template for a "${kind}"; choose solver or sandbox`);
    }
    const dir = resolve(given);
    const name = basename(dir).replace(/[^\w.-]+/g, "-").replace(/^[_.-]+|-+$/g, "");
    if (!NAME.test(name)) {
      throw usage(`${given} gives no name for a plugin; use up to 64 letters, digits and dashes`);
    }
    if (existsSync(dir) && !(statSync(dir).isDirectory() && readdirSync(dir).length === 0)) {
      throw new Fault("exists", `${given} exists and is not an empty folder; choose another`);
    }
    const plugins = await context.plugins();
    if (await plugins[kind](name).then(() => true, () => false)) {
      throw new Fault(
        "duplicate_plugin",
        `there is already a ${kind} named "${name}"; give the folder another name`,
      );
    }
    const files = scaffold(kind, name);
    for (const [file, content] of Object.entries(files)) await writeAtomic(join(dir, file), content);
    return { kind, name, dir, files: Object.keys(files) };
  },
});

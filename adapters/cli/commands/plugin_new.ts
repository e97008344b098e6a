import { join } from "node:path";
import { useCase } from "../../app/use_cases/plugin_new.ts";
import { shellLine } from "../../formats/shell_line.ts";
import { present } from "../command.ts";

export const command = present(useCase, {
  examples: ["plugin new solver my-solver", "plugin new sandbox plugins/my-cloud"],
  text({ kind, name }, { dir }) {
    const path = shellLine([dir]);
    const gate = kind === "sandbox" ? " --solver golden --allow-commands" : "";
    return [
      `Wrote the ${kind} ${name}. Edit ${join(dir, "mod.ts")}; the API is in proctor.d.ts beside it.`,
      `  proctor plugin test ${path}`,
      `  proctor run TASK --plugin ${path} --${kind} ${name}${gate}`,
    ].join("\n");
  },
});

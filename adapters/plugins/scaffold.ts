import api from "../../core/plugin.ts" with { type: "text" };
import sandbox from "./templates/sandbox.ts" with { type: "text" };
import solver from "./templates/solver.ts" with { type: "text" };

const TEMPLATES = { solver, sandbox };

/** The files of a new plugin. The declarations are the API's own source, so they cannot fall behind it. */
export function scaffold(kind: keyof typeof TEMPLATES, name: string): Record<string, string> {
  const json = (value: object) => `${JSON.stringify(value, null, 2)}\n`;
  return {
    "mod.ts": TEMPLATES[kind].replace("../../../core/plugin.ts", "./proctor.d.ts").replace(
      '"template"',
      `"${name}"`,
    ),
    "proctor.d.ts": api,
    "package.json": json({
      name: name.toLowerCase(),
      private: true,
      type: "module",
      main: "mod.ts",
      devDependencies: { "@types/node": "^24" },
    }),
    "tsconfig.json": json({
      compilerOptions: {
        strict: true,
        noEmit: true,
        target: "esnext",
        module: "nodenext",
        allowImportingTsExtensions: true,
        ...kind === "sandbox" && { types: ["node"] },
      },
    }),
  };
}

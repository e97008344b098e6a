import type { PrepareOptions } from "../../core/engine/engine.ts";
import { DEFAULT_SANDBOX } from "../../core/engine/preflight.ts";
import type { Json } from "../../core/plugin.ts";
import { type Checked, type Options, usage } from "./options.ts";
import { gateLocal, optionsIn } from "./run/configurations.ts";
import { ALLOW_COMMANDS } from "./shared_options.ts";
import type { Context } from "./use_case.ts";

export const SANDBOX_OPTION = {
  option: {
    value: "sandbox.key=value",
    description: "A sandbox's option, as sandbox.KEY=VALUE",
    repeats: true,
  },
} as const satisfies Options;

export function sandboxOptionsIn(given: { option?: string[] }): Record<string, Json> {
  const { solver, sandbox } = optionsIn(given);
  if (Object.keys(solver).length) throw usage("no solver runs here; give only --option sandbox.KEY=VALUE");
  return sandbox;
}

/** For the use cases that open a task's sandboxes outside a run. */
export const SANDBOX_OPTIONS = {
  sandbox: { value: "name", description: `Where to run the task (default: ${DEFAULT_SANDBOX})` },
  image: { value: "ref", description: "Use this image instead of the task's own" },
  ...SANDBOX_OPTION,
  ...ALLOW_COMMANDS,
} as const satisfies Options;

export async function prepareOptions(
  given: Checked<typeof SANDBOX_OPTIONS>,
  context: Context,
): Promise<PrepareOptions> {
  const options = { solver: {}, sandbox: sandboxOptionsIn(given) };
  const { name: sandbox } = await (await context.plugins()).sandbox(given.sandbox ?? DEFAULT_SANDBOX);
  gateLocal([{ id: sandbox, solver: "null", sandbox, model: null, options }], given.allowCommands);
  return { sandbox, options: options.sandbox, signal: context.signal };
}

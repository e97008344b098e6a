import { resolveOptions } from "../../core/options.ts";
import type { Call, SandboxProvider } from "../../core/plugin.ts";
import { sandboxOptionsIn } from "./prepare_options.ts";
import type { Context } from "./use_case.ts";

export interface Chosen {
  name: string;
  provider: SandboxProvider;
  call: Call;
}

/** Backends for the commands that look after them outside a run. */
export async function chooseSandboxes(
  names: string[],
  flags: { option?: string[] },
  context: Context,
): Promise<Chosen[]> {
  const given = sandboxOptionsIn(flags);
  const plugins = await context.plugins();
  const chosen = new Map<string, Chosen>();
  for (const asked of names) {
    const { name, value: provider } = await plugins.sandbox(asked);
    // A required option says how to make a sandbox, which these commands never do.
    const specs = Object.entries(provider.options ?? {}).filter(([key, spec]) =>
      !spec.required || key in given
    );
    const options = resolveOptions(Object.fromEntries(specs), given, `sandbox ${name}`);
    chosen.set(name, { name, provider, call: { options, signal: context.signal } });
  }
  return [...chosen.values()];
}

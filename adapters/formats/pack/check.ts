import { Fault } from "../../../core/fault.ts";
import type { Configuration } from "../../../core/task/plan.ts";
import { type LoadedPack, readPack } from "./read.ts";
import { configurationOf } from "./route.ts";

/** Reads a pack, and also refuses what a run would meet later: broken bundles, unknown plugins and options. */
export async function checkPack(
  path: string,
  resolve: (configuration: Configuration) => Promise<unknown>,
): Promise<LoadedPack> {
  const loaded = await readPack(path);
  for (const [index, { bundle }] of loaded.materials.entries()) {
    if (bundle instanceof Fault) {
      loaded.refuse({ place: ["tasks", index, "bundle"], message: `is broken: ${bundle.message}` });
    }
  }
  for (const [index, given] of loaded.pack.configurations.entries()) {
    await resolve(configurationOf(given, loaded.pack)).catch((error) => {
      if (!(error instanceof Fault)) throw error;
      loaded.refuse({ place: ["configurations", index], message: `cannot run: ${error.message}` });
    });
  }
  return loaded;
}

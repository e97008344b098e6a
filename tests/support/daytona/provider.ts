import { Fault } from "../../../core/fault.ts";
import plugin from "../../../plugins/harbor-daytona/mod.ts";
import { PINNED_IMAGE } from "./stand_in.ts";

export const CALL = { options: {}, signal: new AbortController().signal };

export const SPEC = {
  role: "solver",
  image: PINNED_IMAGE,
  workdir: "/workspace",
  user: "1000:1000",
  rootPowers: false,
  network: { mode: "none" },
  limits: { cpus: 1, memory_mb: 1024, pids: 256 },
  env: {},
  owner: { run_id: "run", attempt_id: "attempt", process: "process" },
  lifetimeSeconds: 600,
};

/** The plugin's provider, with only these variables in its environment. */
export async function providerFor(env) {
  const fault = (code, message, options) => new Fault(code, message, options);
  const { sandboxes } = await plugin({ version: "0", env, fault, secret() {}, progress() {} });
  return sandboxes["harbor-daytona"];
}

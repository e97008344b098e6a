import type { Configuration } from "../../../core/task/plan.ts";
import { optionsByPart } from "../../formats/plugin_options.ts";
import { SANDBOX_ALIASES } from "../../plugins/registry.ts";
import type { Pack, PackConfiguration } from "./schema.ts";

export const DOCKER = "harbor-docker";
export const DAYTONA = "harbor-daytona";
export const LOCAL = "local";

export type Gate = "commands" | "agents";

/** They call no model and run nothing of their own, so they are not agents. */
const INERT_SOLVERS = ["mock", "null", "golden", "sabotage", "patch"];

export function isHarbor({ adapter }: PackConfiguration): boolean {
  return ["harbor", DOCKER, DAYTONA].includes(adapter);
}

/** The solver and the sandbox that a configuration's keys come to. */
export function routeOf(given: PackConfiguration): { solver: string; sandbox: string | null } {
  const solver = given.solver ?? (isHarbor(given) ? "pi" : given.adapter);
  const sandbox = given.sandbox ?? usualSandbox(given);
  return { solver, sandbox: solver === "mock" ? null : SANDBOX_ALIASES.get(sandbox) ?? sandbox };
}

function usualSandbox({ adapter, environment_type }: PackConfiguration): string {
  if (adapter === "command" || adapter === "pi") return LOCAL;
  return adapter === DAYTONA ? DAYTONA : environment_type ?? DOCKER;
}

/** Gates follow what will really run, so that `solver` and `sandbox` are no way around them. */
export function gatesOf(given: PackConfiguration): Gate[] {
  const { solver, sandbox } = routeOf(given);
  const gates: Gate[] = [];
  if (solver === "command" || (sandbox === LOCAL && solver !== "pi")) gates.push("commands");
  if (solver !== "command" && !INERT_SOLVERS.includes(solver)) gates.push("agents");
  return gates;
}

export function configurationOf(given: PackConfiguration, { tasks }: Pack): Configuration {
  const { solver, sandbox } = routeOf(given);
  const options = optionsByPart(given.options);
  const policy = given.environment_policy;
  if (sandbox === DAYTONA && policy) {
    options.sandbox.secret_refs = policy.secret_refs;
    options.sandbox.max_lifetime_minutes = policy.max_lifetime_minutes;
    const programs = new Set(tasks.map(({ verifier }) => verifier?.argv[0] ?? ""));
    options.sandbox.programs ??= [...programs].filter((program) => /(^|\/)python[\d.]*$/.test(program));
  }
  // Every configuration names a provider and a model, but for these they are only labels.
  const labelsOnly = INERT_SOLVERS.includes(solver) ||
    (solver === "command" && (given.provider === "local" || !options.solver.command));
  const model = labelsOnly ? null : { provider: given.provider, name: given.model };
  return { id: given.id, solver, sandbox, model, options };
}

/** Refuses, by name and before any output, what cannot run together. */
import { Fault } from "../fault.ts";
import { resolveOptions } from "../options.ts";
import type { Capability, Demand, OptionSpecs, Solver } from "../plugin.ts";
import { commonProtocol, protocolsOf } from "../task/model.ts";
import type { Cell, Configuration } from "../task/plan.ts";
import { separateVerifierOf, stepsOf } from "../task/steps.ts";
import type { Task } from "../task/task.ts";
import type { Backend } from "./sandbox/backend.ts";
import { networksOf } from "./prepare/harbor_start.ts";
import { imageSourceOf } from "./prepare/prepare.ts";
import { sameNetwork } from "./sandbox/network_log.ts";
import type { Ports, Provided } from "./ports.ts";

export const DEFAULT_SANDBOX = "harbor-docker";

/** Options that every sandbox takes, and that the engine itself acts on. */
const ENGINE_OPTIONS: OptionSpecs = {
  network: {
    type: "string",
    choices: ["none", "public"],
    description: "The solver's network, in place of the task's",
  },
};

export async function resolveSandbox(
  ports: Pick<Ports, "registry">,
  name: string,
  given: Configuration["options"]["sandbox"],
) {
  const provided = await ports.registry.sandbox(name);
  const specs = { ...ENGINE_OPTIONS, ...provided.value.options };
  return { provided, options: resolveOptions(specs, given, `sandbox ${provided.name}`) };
}

export async function resolveConfiguration(
  ports: Pick<Ports, "registry">,
  given: Configuration,
): Promise<Configuration> {
  const solver = await ports.registry.solver(given.solver);
  const sandbox = solver.value.textOnly
    ? undefined
    : await resolveSandbox(ports, given.sandbox ?? DEFAULT_SANDBOX, given.options.sandbox);
  const options = resolveOptions(solver.value.options, given.options.solver, `solver ${solver.name}`);
  return {
    ...given,
    solver: solver.name,
    sandbox: sandbox?.provided.name ?? null,
    options: { solver: options, sandbox: sandbox?.options ?? {} },
  };
}

function need(backend: Backend, capability: Capability, who: string): void {
  if (backend.has(capability)) return;
  const problem = `${who} needs a sandbox with the capability "${capability}", which ${backend.name} lacks`;
  throw new Fault("capability_mismatch", `${problem}; choose another with --sandbox`);
}

function changesNetwork(task: Task, backend: Backend): boolean {
  const [first, ...others] = networksOf(task, backend);
  return others.some((network) => !sameNetwork(network, first));
}

/** Why a verifier cannot run in the solver's container on this backend. */
export function whyNotShared(task: Task, backend: Backend): string | undefined {
  const needed: Capability[] = [
    "entrypoints",
    ...changesNetwork(task, backend) ? ["network-phases" as const] : [],
  ];
  const lacking = needed.find((capability) => !backend.has(capability));
  return lacking && `a shared verifier needs the capability "${lacking}", which ${backend.name} lacks`;
}

/** Whether a task's tests must run in the solver's container, because the backend cannot store that one's files. */
export function forcesShared(task: Task, backend: Backend): boolean {
  return !backend.has("snapshots") &&
    stepsOf(task).some(({ spec: { check } }) => check?.kind === "reward" && !check.separate);
}

/** What the task's sandboxes will ask for, and those of each separate verifier. */
function demandsOf(task: Task, backend: Backend): Demand[] {
  const verifiers = stepsOf(task).flatMap((step) => separateVerifierOf(step) ?? []);
  return [task, ...verifiers].map((own) => {
    const { image, solver, verifier, start_up, services: { services = {} } = {} } = own.spec;
    const images = [image, ...Object.values(services).map(({ image }) => image)];
    const start = start_up && { ...solver, network: start_up.network };
    return {
      builds: images.some((source) => source && "dockerfile" in source),
      rootPowers: solver.root_powers || verifier.root_powers,
      networks: own === task
        ? [...networksOf(own, backend), ...start ? [backend.forSolver(start).network] : []]
        : [verifier.network, ...start ? [start.network] : []],
      services,
      image: () => imageSourceOf(own, backend),
    };
  });
}

function checkHarborTask(task: Task, backend: Backend): void {
  const { id, services, health_check, steps, check } = task.spec;
  const checks = stepsOf(task).flatMap(({ spec: { check } }) => check?.kind === "reward" ? check : []);
  const mode = check?.kind === "reward" ? check.mode : undefined;
  const isIsolated = !forcesShared(task, backend) && checks.some(({ separate }) => !separate);
  const needs: [unknown, Capability, string][] = [
    [mode === "isolated" || !backend.has("entrypoints"), "snapshots", "an isolated verifier"],
    [services || checks.some(({ separate }) => separate?.services), "services", "services"],
    [services && isIsolated, "neighbours", "services"],
    [health_check, "entrypoints", "a health check"],
    [steps, "entrypoints", "steps"],
    [checks.some(({ collect }) => collect), "entrypoints", "collect hooks"],
    [(services || steps) && changesNetwork(task, backend), "network-phases", "a network for each phase"],
  ];
  for (const [uses, capability, what] of needs) {
    if (uses) need(backend, capability, `task ${id}, with ${what},`);
  }
  const problem = (mode === "shared" || forcesShared(task, backend)) && whyNotShared(task, backend);
  if (problem) throw new Fault("capability_mismatch", `${problem}; choose another with --sandbox`);
}

/** An agent that cannot be handed what the task offers would have no fair turn. Other solvers ignore it. */
export function refusalOfOffer({ spec }: Task, solver: Provided<Solver>): Cell["refusal"] {
  const { skills_dir, mcp_servers } = spec.offered ?? {};
  const offered = [...skills_dir ? ["skills" as const] : [], ...mcp_servers ? ["mcp_servers" as const] : []];
  const extra = solver.value.model && offered.find((extra) => !solver.value.takes?.includes(extra));
  const problem = `solver ${solver.name} cannot be given the ${extra} that task ${spec.id} offers`;
  return extra ? { code: "unsupported_setting", message: `${problem}; choose another solver` } : undefined;
}

export function checkTask(task: Task, backend: Backend): void {
  const { spec } = task;
  if (spec.refusal) return;
  if (spec.workspace.in_image) need(backend, "images", `task ${spec.id}, whose files are in its image,`);
  if (spec.capture === "snapshot") checkHarborTask(task, backend);
  if (!spec.image && backend.has("images")) {
    throw new Fault("no_image", `task ${spec.id} names no image for ${backend.name}; give one with --image`);
  }
  for (const demand of backend.provider.objection ? demandsOf(task, backend) : []) {
    const objection = backend.provider.objection!(demand, backend.options);
    if (objection) {
      throw new Fault("capability_mismatch", `${backend.name} cannot run task ${spec.id}: ${objection}`);
    }
  }
}

export async function preflightBackend(backend: Backend, tasks: Task[], signal: AbortSignal): Promise<void> {
  const demands = [...new Set(tasks)].flatMap((task) => task.spec.refusal ? [] : demandsOf(task, backend));
  await backend.provider.preflight?.(backend.call(signal), demands);
}

export function checkSolver(
  solver: Solver,
  configuration: Configuration,
  backend: Backend | undefined,
): void {
  const who = `solver ${configuration.solver}`;
  if (solver.model === "required" && !configuration.model) {
    throw new Fault("usage", `${who} needs a model; give one with --model PROVIDER/NAME`);
  }
  const provider = solver.model && configuration.model?.provider;
  if (provider && !commonProtocol(provider, solver.protocols)) {
    const problem = `${who} speaks ${solver.protocols!.join(" or ")}, but ${provider} speaks only ${
      protocolsOf(provider).join(" and ")
    }`;
    throw new Fault("protocol_mismatch", `${problem}; choose another model or another solver`);
  }
  for (const extra of ["instructions", "skills", "mcp_servers"] as const) {
    if (!configuration[extra] || solver.takes?.includes(extra)) continue;
    const problem = `${who} cannot be given ${extra}, which the configuration ${configuration.id} has`;
    throw new Fault("unsupported_setting", `${problem}; leave them out, or choose another solver`);
  }
  if (backend) { for (const capability of solver.needs ?? []) need(backend, capability, who); }
}

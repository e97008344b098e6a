/** Harbor's rule for variables: only a whole value is filled from the host, and only an unset one takes the default. */
import { stepsOf } from "./steps.ts";
import type { Task } from "./task.ts";

type HostVariables = Readonly<Record<string, string | undefined>>;

/** Whether a host variable that a task asks for must be kept out of all output. */
export const isSecret = (name: string, value: string): boolean =>
  /KEY|TOKEN|SECRET|PASSW(OR)?D|CREDENTIAL|(^|_)(PASS|PAT|AUTH)$/i.test(name) ||
  Boolean(URL.parse(value)?.password);

export function templateOf(value: string): { name: string; fallback?: string } | undefined {
  const [, name, fallback] = /^\$\{([^}:]+)(?::-(.*))?\}$/.exec(value) ?? [];
  return name === undefined ? undefined : { name, fallback };
}

/** The variables that a task's sandboxes need and the host has not set. */
export function unsetVariables(task: Task, host: HostVariables): string[] {
  if (task.spec.format !== "harbor") return [];
  const templates = stepsOf(task)
    .flatMap(({ spec }) => [...Object.values(spec.solver.env), ...Object.values(spec.verifier.env)])
    .flatMap((value) => templateOf(value) ?? []);
  const unset = templates.filter(({ name, fallback }) => (host[name] ?? fallback) === undefined);
  return [...new Set(unset.map(({ name }) => name))];
}

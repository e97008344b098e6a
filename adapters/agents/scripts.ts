/** The shell scripts that start an agent and its MCP servers. */
import { shellLine } from "../formats/shell_line.ts";

/** Settings of the task's own Node or Bun, which would also steer an agent that is built on one. */
const RUNTIME_VARIABLES = ["NODE_OPTIONS", "BUN_OPTIONS"];
export const UNSET_RUNTIME = `unset ${RUNTIME_VARIABLES.join(" ")}`;
const KEPT = "PROCTOR_TASK_";
const LOOPBACK = "127.0.0.1,localhost";

export interface Start {
  argv: string[];
  env: Record<string, string>;
  /** Folders for the end of `PATH`. */
  lent: string[];
  /** The paths of the file to read as stdin, and of the `restore` script. */
  stdin: string;
  restore: string;
}

/**
 * `start` puts the task's value of each variable aside and runs the agent with its own. Every bash that the agent
 * starts reads `restore` first, as its `BASH_ENV`, and so has the task's values again.
 */
export function agentScripts({ argv, env, lent, stdin, restore }: Start): { start: string; restore: string } {
  const own = { NO_PROXY: LOOPBACK, no_proxy: LOOPBACK, ...env, BASH_ENV: restore };
  const names = [...new Set([...RUNTIME_VARIABLES, ...Object.keys(own)])];
  return {
    start: [
      ...names.map((name) => `[ -z "\${${name}+set}" ] || export ${KEPT}${name}="$${name}"`),
      UNSET_RUNTIME,
      // An outermost bash whose stdin is a socket takes itself for a remote shell, and skips BASH_ENV.
      ...exports({ ...own, SHLVL: "2" }),
      ...lent.map((dir) => `export PATH="$PATH":${shellLine([dir])}`),
      `exec ${shellLine(argv)} <${shellLine([stdin])}\n`,
    ].join("\n"),
    restore: [
      ...names.map((name) =>
        `if [ "\${${KEPT}${name}+set}" ]; then export ${name}="$${KEPT}${name}"; else unset ${name}; fi`
      ),
      `unset ${names.map((name) => KEPT + name).join(" ")}`,
      '[ ! -r "${BASH_ENV-}" ] || . "$BASH_ENV"\n',
    ].join("\n"),
  };
}

/** Agents differ in which variables they pass to a server, and in what they expand in its settings. */
export function serverScript(
  argv: string[],
  env: Record<string, string>,
  taskEnv: string,
  ownNode: boolean,
): string {
  const start = `exec ${shellLine(argv)}\n`;
  return [shellLine([".", taskEnv]), ...ownNode ? [UNSET_RUNTIME] : [], ...exports(env), start].join("\n");
}

function exports(env: Record<string, string>): string[] {
  return Object.entries(env).map(([name, value]) => shellLine(["export", `${name}=${value}`]));
}

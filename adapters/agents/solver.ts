import { Fault } from "../../core/fault.ts";
import type { Agent, Extra, Host, OptionSpecs, Setting, Solver } from "../../core/plugin.ts";

/** A range or a tag would name one release today and another tomorrow, under the same id. */
const EXACT_VERSION = /^\d+(\.\d+)+([-+a-z][\w.+-]*)?$/;

function optionsOf({ version, efforts, takes, options }: Agent): OptionSpecs {
  return {
    version: { type: "string", description: "The agent's release", default: version },
    ...efforts && {
      effort: {
        type: "string",
        description: "The reasoning effort; by default, the agent chooses",
        choices: efforts,
      },
    },
    ...takes?.includes("max_turns") && {
      max_turns: { type: "number", description: "The most replies of the model to the main agent", min: 1 },
    },
    ...options,
  };
}

function check(agent: Agent, setting: Setting): void {
  const { name, version, takes } = agent;
  const { options, sideModels } = setting;
  const refuse = (key: string, rule: string) =>
    new Fault(
      "bad_option",
      `option "${key}" of solver ${name} must be ${rule}, not ${JSON.stringify(options[key])}`,
    );
  if (!EXACT_VERSION.test(options.version as string)) {
    throw refuse("version", `an exact release, such as ${version}`);
  }
  if (!Number.isInteger(options.max_turns ?? 1)) throw refuse("max_turns", "a whole number");
  if (sideModels?.length && !takes?.includes("side_models")) {
    throw new Fault("unsupported_setting", `solver ${name} calls no side model; leave them out`);
  }
  const objection = agent.objection?.(setting);
  if (objection) throw new Fault("unsupported_setting", `solver ${name} ${objection}`);
}

/** The one implementation behind every agent that is described as data. */
export function agentSolver(agent: Agent, host: Host): Solver {
  return {
    description: agent.description,
    model: "required",
    needs: ["isolation", "duplex"],
    protocols: agent.protocols,
    options: optionsOf(agent),
    takes: agent.takes?.filter((taken): taken is Extra => taken !== "max_turns" && taken !== "side_models"),
    sharesToolkits: true,
    usesGateway: () => true,
    check: (setting) => check(agent, setting),
    preflight: async ({ mcpServers }) => void (await import("./mcp.ts")).expanded(mcpServers, host),
    equip: async (context) => (await import("./equip.ts")).equip(agent, context, host),
    solve: async (context) => (await import("./launch.ts")).launchAgent(agent, context, host),
  };
}

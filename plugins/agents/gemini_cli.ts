import type { Agent, AgentTurn } from "../../core/plugin.ts";
import { asText, typedServers } from "./common.ts";

interface Line {
  type?: string;
  role?: string;
  content?: string;
  status?: string;
  error?: { type?: string; message?: string };
}

const VERSION = "0.72.0";

/** What this release calls in place of some names, whatever its settings say. */
const REPLACED = new Map([
  ...["auto", "pro", "gemini-3-pro-preview"].map((name) => [name, "gemini-3.1-pro-preview"] as const),
  ...["flash", "gemini-3-flash", "gemini-3.5-flash"].map((name) => [name, "gemini-3.8-flash"] as const),
  ...["flash-lite", "gemini-3.1-flash-lite"].map((name) => [name, "gemini-3.5-flash-lite"] as const),
]);

/** Gemini 2 has a budget of tokens where later models have a level. */
const BUDGETS: Record<string, number> = { minimal: 128, low: 1024, medium: 8192, high: 24_576 };

function settingsOf(turn: AgentTurn): object {
  const { model, options } = turn;
  const effort = options.effort as string | undefined;
  const thinkingConfig = effort &&
    (model.startsWith("gemini-2")
      ? { thinkingBudget: BUDGETS[effort] }
      : { thinkingLevel: effort.toUpperCase() });
  const side = { model: turn.sideModels[0] ?? model };
  return {
    security: { auth: { selectedType: "gemini-api-key" } },
    general: { enableAutoUpdate: false },
    privacy: { usageStatisticsEnabled: false },
    advanced: { ignoreLocalEnv: true },
    tools: { exclude: ["google_web_search", "web_fetch"] },
    model: { maxSessionTurns: options.max_turns },
    modelConfigs: {
      customOverrides: [
        { match: { overrideScope: "core" }, modelConfig: side },
        {
          match: { overrideScope: "core", isChatModel: true },
          modelConfig: { model, ...thinkingConfig && { generateContentConfig: { thinkingConfig } } },
        },
      ],
    },
    agents: { overrides: { codebase_investigator: { modelConfig: side }, cli_help: { enabled: false } } },
    mcpServers: typedServers(turn),
  };
}

export const geminiCli: Agent = {
  name: "gemini-cli",
  description: "Google's Gemini CLI, inside the sandbox",
  version: VERSION,
  protocols: ["gemini"],
  efforts: Object.keys(BUDGETS),
  takes: ["max_turns", "instructions", "skills", "mcp_servers", "side_models"],
  tools: ["bash"],
  objection({ model, sideModels = [], options }) {
    const name = options.version === VERSION &&
      [model!.name, ...sideModels].find((name) => REPLACED.has(name));
    return name
      ? `would call ${REPLACED.get(name)} in place of ${name}; name that model, or use opencode`
      : undefined;
  },
  install: ({ version }) => ({
    npm: { dependencies: { "@google/gemini-cli": version }, prune: /\/bundle\/(docs|bundled)$/ },
    program: "node_modules/@google/gemini-cli/bundle/gemini.js",
  }),
  launch: (turn) => ({
    args: ["--yolo", "--skip-trust", "--output-format=stream-json", `--model=${turn.model}`],
    env: {
      GOOGLE_GEMINI_BASE_URL: turn.url,
      GEMINI_API_KEY: turn.key,
      GEMINI_CLI_HOME: turn.dir,
      GEMINI_CLI_NO_RELAUNCH: "true",
    },
    files: {
      ".gemini/GEMINI.md": turn.instructions,
      ".gemini/settings.json": JSON.stringify(settingsOf(turn)),
    },
    skills: ".gemini/skills",
    stdin: asText(turn.prompt),
    read({ type, role, content = "", status, error }: Line, ending) {
      if (type === "tool_use") ending.answer = undefined;
      if (type === "message" && role === "assistant") ending.answer = (ending.answer ?? "") + content;
      if (type !== "result" || status !== "error") return;
      if (error?.type === "FatalTurnLimitedError") {
        ending.limit = `max_turns ${turn.options.max_turns} was reached`;
      } else ending.error = error?.message ?? "its turn failed";
    },
  }),
};

import type { Agent } from "../../core/plugin.ts";
import { asText, flag, typedServers } from "./common.ts";

interface Line {
  type?: string;
  subtype?: string;
  is_error?: boolean;
  result?: string;
  errors?: string[];
}

/** The first two run at the provider or need a network, and the third copies the workspace into itself. */
const WITHHELD_TOOLS = "WebSearch,WebFetch,EnterWorktree";

export const claudeCode: Agent = {
  name: "claude-code",
  description: "Anthropic's Claude Code, inside the sandbox",
  version: "2.1.358",
  protocols: ["messages"],
  efforts: ["low", "medium", "high", "xhigh", "max"],
  takes: ["max_turns", "instructions", "skills", "mcp_servers", "side_models"],
  tools: ["bash"],
  install({ version, arch, libc }) {
    const name = `@anthropic-ai/claude-code-linux-${arch}${libc === "musl" ? "-musl" : ""}`;
    return { npm: { dependencies: { [name]: version } }, program: `node_modules/${name}/claude` };
  },
  launch(turn) {
    const { model, sideModels, options, dir } = turn;
    const ofFamily = (family: string) => [model, ...sideModels].find((name) => name.includes(family));
    const mcpServers = typedServers(turn);
    return {
      args: [
        ...["--print", "--verbose", "--output-format=stream-json", "--dangerously-skip-permissions"],
        `--model=${model}`,
        `--disallowedTools=${WITHHELD_TOOLS}`,
        // A repository's own servers are not approved by anyone, and could differ from task to task.
        ...["--strict-mcp-config", `--mcp-config=${dir}/mcp.json`],
        ...flag("--effort", options.effort),
        ...flag("--max-turns", options.max_turns),
      ],
      env: {
        ANTHROPIC_BASE_URL: turn.url,
        ANTHROPIC_API_KEY: turn.key,
        ANTHROPIC_DEFAULT_HAIKU_MODEL: ofFamily("haiku") ?? sideModels[0] ?? model,
        ANTHROPIC_DEFAULT_SONNET_MODEL: ofFamily("sonnet") ?? model,
        ANTHROPIC_DEFAULT_OPUS_MODEL: ofFamily("opus") ?? model,
        ANTHROPIC_DEFAULT_FABLE_MODEL: ofFamily("fable") ?? model,
        ...!sideModels.length && { CLAUDE_CODE_SUBAGENT_MODEL: model },
        CLAUDE_CONFIG_DIR: dir,
        CLAUDE_CODE_TMPDIR: dir,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
        CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
        CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP: "1",
        XDG_CACHE_HOME: `${dir}/cache`,
        // Without this it refuses to run as root.
        IS_SANDBOX: "1",
      },
      files: { "CLAUDE.md": turn.instructions, "mcp.json": JSON.stringify({ mcpServers }) },
      skills: "skills",
      stdin: asText(turn.prompt),
      read({ type, subtype, is_error, result, errors }: Line, ending) {
        if (type !== "result") return;
        if (subtype === "error_max_turns") ending.limit = `max_turns ${options.max_turns} was reached`;
        else if (is_error) ending.error = result ?? errors?.[0] ?? subtype;
        else ending.answer = result;
      },
    };
  },
};

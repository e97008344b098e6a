import type { AgentTurn, Json } from "../../core/plugin.ts";

type Server = AgentTurn["mcpServers"][string];

/** A flag with its value, or nothing when there is no value. */
export const flag = (name: string, value: Json | undefined) =>
  value === undefined ? [] : [name, String(value)];

/** For an agent that would take a leading `/` for a command of its own. */
export const asText = (prompt: string) => /^\s*\//.test(prompt) ? `Task:\n${prompt}` : prompt;

/** The MCP servers, each as `spell` writes it. */
export function serversAs<T>({ mcpServers }: AgentTurn, spell: (server: Server) => T): Record<string, T> {
  return Object.fromEntries(Object.entries(mcpServers).map(([name, server]) => [name, spell(server)]));
}

/** The MCP servers as Claude Code and Gemini CLI spell them, with a remote one's transport as its `type`. */
export function typedServers(turn: AgentTurn): object {
  return serversAs(turn, (server) => "url" in server ? { type: server.transport, url: server.url } : server);
}

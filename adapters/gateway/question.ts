import type { Fields } from "../../core/json.ts";
import type { Question } from "../../core/trajectory/exchange.ts";
import { parseJson } from "./parse.ts";
import { fields } from "./protocols/dialect.ts";
import { DIALECTS } from "./protocols/mod.ts";
import type { Route } from "./routes.ts";

/** The header that marks a subagent's request, and the one with its id: Claude Code's, Codex's and OpenCode's. */
const SUBAGENT_HEADERS = [
  ["x-claude-code-agent-id", "x-claude-code-agent-id"],
  ["x-codex-parent-thread-id", "thread-id"],
  ["x-parent-session-id", "x-session-id"],
];

/** What a request asks of `model`, with what the agent's headers say about it. */
export function questionOf(route: Route, headers: Headers, body: Fields, model: string): Question {
  const prompt = DIALECTS[route.protocol].prompt(body);
  const [marker, id] = SUBAGENT_HEADERS.find(([marker]) => headers.has(marker)) ?? [];
  const { request_kind } = fields(parseJson(headers.get("x-codex-turn-metadata") ?? "{}"));
  return {
    ...prompt,
    model,
    subagent: marker && (headers.get(id!) ?? headers.get(marker)!),
    compaction: prompt.compaction || route.action === "compact" || request_kind === "compaction",
  };
}

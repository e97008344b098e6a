import { type Fields, isFields, quoted } from "../../core/trajectory/breach.ts";
import type { Provider } from "./provider.ts";

export type Route = "/chat/completions" | "/responses" | "/messages";

const MAX_NESTING = 16;

/** Members that make a provider search, fetch, run a stored prompt, reply later or choose another model. */
const REFUSED_MEMBERS = new Set([
  "background",
  "container",
  "enable_search",
  "fallbacks",
  "mcp_servers",
  "models",
  "plugins",
  "preset",
  "prompt",
  "route",
  "search_parameters",
  "web_search_options",
]);
const CHECKED_MEMBERS = new Set([
  "model",
  "tools",
  "messages",
  "input",
  "system",
  "stream",
  "stream_options",
]);
/** Tools that the client runs. Any other kind runs at the provider, which has the internet. */
const CLIENT_TOOL = /^(function|custom|local_shell|apply_patch|(bash|text_editor|memory|computer)_\d{8})$/;

/** Clients disagree on whether a base URL ends in `/v1`, so any number of them is taken. */
export function routeOf(method: string, path: string, { name, api }: Provider): Route | undefined {
  const routes: Route[] = api === "anthropic" ? ["/messages"] : ["/chat/completions", "/responses"];
  if (name === "openrouter") routes.push("/messages");
  return method === "POST" ? routes.find((route) => route === path.replace(/^(\/v1)+/, "")) : undefined;
}

/** Why a request must not reach the provider, if it must not. */
export function objectionTo(body: Fields, model: string): string | undefined {
  if (body.model !== model) return `only the model ${quoted(model)} may be called, not ${quoted(body.model)}`;
  for (const [name, value] of Object.entries(body)) {
    // Some servers match members' names without regard to case.
    const folded = name.toUpperCase().toLowerCase();
    if (REFUSED_MEMBERS.has(folded) && value || CHECKED_MEMBERS.has(folded) && folded !== name) {
      return `the request member ${quoted(name)} is not allowed`;
    }
  }
  return objectionToTools(toolsOf(body), 0) ??
    (holdsLink([body.system, body.messages, body.input], 0) ? "the provider may not fetch a URL" : undefined);
}

/** Both providers also take new tools in mid-conversation: OpenAI in an input item, Anthropic in a block. */
function toolsOf({ tools, messages, input }: Fields): unknown[] {
  const items = [messages, input].flat().filter(isFields);
  const blocks = items.flatMap(({ content }) => content).filter(isFields);
  return [
    tools,
    ...items.map((item) => item.tools),
    ...blocks.map(({ tool }) => isFields(tool) ? tool.definition : undefined),
  ].flatMap((declared) => declared ?? []);
}

function objectionToTools(tools: unknown, depth: number): string | undefined {
  for (const tool of [tools ?? []].flat()) {
    if (!isFields(tool) || depth > 1) return "tools must be a list of objects";
    const { type = "custom" } = tool;
    if (type === "namespace") {
      const objection = objectionToTools(tool.tools, depth + 1);
      if (objection) return objection;
    } else if (typeof type !== "string" || !CLIENT_TOOL.test(type)) {
      return `the provider-side tool ${quoted(type)} is not allowed`;
    }
  }
}

/** Whether content names an image or a document by address. A tool call's own arguments are not content. */
function holdsLink(value: unknown, depth: number): boolean {
  if (depth > MAX_NESTING) return true;
  if (Array.isArray(value)) return value.some((item) => holdsLink(item, depth + 1));
  if (!isFields(value)) return false;
  return Object.entries(value).some(([name, member]) => {
    if (typeof member !== "string") {
      return /^(content|output|source|file|\w+_url)$/.test(name) && holdsLink(member, depth + 1);
    }
    if (name === "file_data") return /^\s*https?:/i.test(member);
    return /(^|_)url$/.test(name) && !member.startsWith("data:");
  });
}

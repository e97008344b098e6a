/** What may not reach a provider: another model, or anything that would make the provider use the internet. */
import { type Fields, isFields } from "../../core/json.ts";
import { quoted } from "../../core/trajectory/breach.ts";
import { fields, objects } from "./protocols/dialect.ts";
import type { Route } from "./routes.ts";

const MAX_NESTING = 16;

/** Members that make a provider search, fetch, run a stored prompt, reply later or choose another model. */
const REFUSED_MEMBERS = new Set([
  "background",
  "cached_content",
  "cachedcontent",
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
  "contents",
  "extra_body",
]);
const CHECKED_IN_TOOLS = new Set(["type", "tools", "execution", "environment"]);
/** Tools that the client runs. Any other kind runs at the provider, which has the internet. */
const CLIENT_TOOL = /^(function|custom|local_shell|apply_patch|(bash|text_editor|memory|computer)_\d{8})$/;
/** Gemini's tools have no type, and servers that translate for it take them in any protocol. */
const GEMINI_TOOL = /search|retrieval|maps|^url_?context$|^code_?execution$|^mcp_?servers$/i;
/** The members of a conversation that hold more of it. A tool call's own arguments are not among them. */
const CONTENT =
  /^(content|output|source|file|\w+_url|tool_changes|parts|function_?response|file_?data|inline_?data)$/i;

/** Some servers match members' names without regard to case. */
const fold = (name: string) => name.toUpperCase().toLowerCase();

/** Why a request must not reach the provider, if it must not. `models` are those that may be called. */
export function objectionTo(route: Route, body: Fields, models: readonly string[]): string | undefined {
  const model = route.model ?? body.model;
  if (!models.includes(model as string)) {
    const allowed = models.length > 1
      ? `models ${models.map(quoted).join(", ")}`
      : `model ${quoted(models[0])}`;
    return `only the ${allowed} may be called, not ${quoted(model)}`;
  }
  // A request to count Gemini's tokens may wrap a whole request, and so may OpenAI's protocol at Google.
  const { generateContentRequest, generate_content_request, extra_body, google } = body;
  const wrapped = [
    generateContentRequest,
    generate_content_request,
    extra_body,
    fields(extra_body).google,
    google,
  ];
  for (const each of [body, ...objects(wrapped)]) {
    const objection = objectionToBody(each, route, model as string);
    if (objection) return objection;
  }
}

function objectionToBody(body: Fields, route: Route, model: string): string | undefined {
  if (body.model !== undefined && body.model !== model && body.model !== `models/${model}`) {
    return `the request names both ${quoted(model)} and ${quoted(body.model)} as its model`;
  }
  for (const [name, value] of Object.entries(body)) {
    const folded = fold(name);
    if (REFUSED_MEMBERS.has(folded) && value || CHECKED_MEMBERS.has(folded) && folded !== name) {
      return `the request member ${quoted(name)} is not allowed`;
    }
  }
  const { system, systemInstruction, system_instruction, instructions, messages, input, contents } = body;
  const content = [system, systemInstruction, system_instruction, instructions, messages, input, contents];
  return (route.protocol === "gemini"
    ? objectionToGeminiTools(body.tools)
    : objectionToTools(body.tools, 0)) ??
    objectionToContent(content, 0);
}

function objectionToGeminiTools(tools: unknown): string | undefined {
  for (const tool of [tools ?? []].flat()) {
    if (!isFields(tool)) return "tools must be a list of objects";
    const other = Object.keys(tool).find((name) => !/^function(Declarations|_declarations)$/.test(name));
    if (other !== undefined) return providerTool(other);
  }
}

function objectionToTools(tools: unknown, depth: number): string | undefined {
  for (const tool of [tools ?? []].flat()) {
    if (!isFields(tool) || depth > 1) return "tools must be a list of objects";
    const odd = Object.keys(tool).find((name) =>
      GEMINI_TOOL.test(name) || CHECKED_IN_TOOLS.has(fold(name)) && fold(name) !== name
    );
    if (odd !== undefined) return providerTool(odd);
    if (tool.type === "namespace") {
      const objection = objectionToTools(tool.tools, depth + 1);
      if (objection) return objection;
    } else if (!runsAtClient(tool)) return providerTool(tool.type);
  }
}

function runsAtClient({ type = "custom", execution, environment }: Fields): boolean {
  if (type === "tool_search") return execution === "client";
  if (type === "shell") return fields(environment).type === "local";
  return typeof type === "string" && CLIENT_TOOL.test(type);
}

const providerTool = (name: unknown) => `the provider-side tool ${quoted(name)} is not allowed`;

/** A conversation can name an image or a document by its address, and can declare more tools on the way. */
function objectionToContent(value: unknown, depth: number): string | undefined {
  if (depth > MAX_NESTING) return `content may nest at most ${MAX_NESTING} deep`;
  if (typeof value !== "object" || value === null) return undefined;
  const list = Array.isArray(value);
  for (const [given, member] of Object.entries(value)) {
    const name = list ? "content" : fold(given);
    let objection: string | undefined;
    if (name === "tools") objection = objectionToTools(member, 0);
    else if (name === "tool") objection = objectionToTools(fields(member).definition, 0);
    else if (typeof member === "string") {
      if (isLink(name, member)) objection = "the provider may not fetch a URL";
    } else if (CONTENT.test(name)) objection = objectionToContent(member, depth + 1);
    if (objection) return objection;
  }
}

function isLink(name: string, value: string): boolean {
  if (name === "file_data") return /^\s*https?:/i.test(value);
  return /(^|_)url$|^file_?uri$/.test(name) && !value.startsWith("data:");
}

import { createServer } from "node:http";

/**
 * A model provider on loopback that speaks OpenAI's chat completions and Anthropic's messages, streamed or not,
 * and OpenAI's Responses API, streamed.
 *
 * ```ts
 * await using model = await scriptedModel([
 *   { faults: [429], calls: [{ name: "bash", arguments: { command: "ls" } }] },
 *   { text: "Done." },
 * ]);
 * await proctor(["run", task, "--solver", "agent", "--model", "openai/scripted"], { env: model.env });
 * ```
 *
 * The script is a list of turns, or a function from a request to a turn or a list. A request gets the turn whose
 * index is the number of assistant messages in it, so parallel attempts do not disturb each other.
 *
 * A turn has any of `text`, `reasoning`, `calls`, `finish` ("length"), `usage` (`{input, output, cached}` or null),
 * `wait` (a promise), `pieces` (characters per streamed piece), `fault` (always fails) and `faults` (fail in order
 * before the turn is answered). A fault is a status, `{status, body, headers}`, "drop" or "cut" (in mid-reply).
 */
export async function scriptedModel(script, { key = "sk-scripted-0123456789abcdef" } = {}) {
  const requests = [];
  const failures = new Map();
  const server = createServer(async (incoming, response) => {
    const request = await readRequest(incoming).catch(() => undefined);
    if (!request) return fail(response, 400);
    requests.push(request);
    if (request.key !== key) return fail(response, 401);
    const chosen = typeof script === "function" ? await script(request) : script;
    const turn = Array.isArray(chosen) ? chosen[Math.min(request.turn, chosen.length - 1)] : chosen;
    await turn.wait;
    const place = JSON.stringify([request.model, request.prompt, request.turn]);
    const failed = failures.get(place) ?? 0;
    const fault = turn.fault ?? turn.faults?.[failed];
    failures.set(place, fault ? failed + 1 : 0);
    if (fault && fault !== "cut") return fail(response, fault);
    const reply = { anthropic, openai, responses }[request.api](filled(turn, request), request.body);
    const parts = request.body.stream ? reply.events : [JSON.stringify(reply.whole)];
    response.writeHead(200, {
      "content-type": request.body.stream ? "text/event-stream" : "application/json",
    });
    if (fault) return response.write(parts[0].slice(0, -5), () => response.destroy());
    for (const part of parts) response.write(part);
    response.end();
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const url = `http://127.0.0.1:${server.address().port}`;
  return {
    url,
    key,
    /** Each is `{api, path, headers, key, body, model, prompt, turn, tools, results}`. */
    requests,
    /** Points every built-in provider here. */
    env: {
      OPENAI_BASE_URL: `${url}/v1`,
      OPENAI_API_KEY: key,
      OPENROUTER_BASE_URL: `${url}/v1`,
      OPENROUTER_API_KEY: key,
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: key,
    },
    [Symbol.asyncDispose]() {
      server.closeAllConnections();
      return new Promise((resolve) => server.close(resolve));
    },
  };
}

const textOf = (content) =>
  typeof content === "string" ? content : (content ?? []).map((block) => block.text ?? "").join("");

/** The Responses API spells one reply as several items. */
function asMessages(items) {
  const roleOf = (item) => item?.role ?? (item?.type === "function_call_output" ? "tool" : "assistant");
  return items.filter((item, i) => roleOf(item) !== "assistant" || roleOf(items[i - 1]) !== "assistant")
    .map((item) => ({ role: roleOf(item), content: item.content ?? item.output }));
}

async function readRequest(incoming) {
  const body = await new Response(ReadableStream.from(incoming)).json();
  const messages = body.messages ?? asMessages(body.input ?? []);
  return {
    api: body.input ? "responses" : incoming.url.includes("/messages") ? "anthropic" : "openai",
    path: incoming.url,
    headers: incoming.headers,
    key: incoming.headers["x-api-key"] ?? incoming.headers.authorization?.replace("Bearer ", ""),
    body,
    model: body.model,
    prompt: textOf(messages.find(({ role }) => role === "user")?.content),
    turn: messages.filter(({ role }) => role === "assistant").length,
    tools: (body.tools ?? []).map((tool) => tool.name ?? tool.function?.name),
    results: messages.flatMap(({ role, content }) =>
      role === "tool" ? [textOf(content)] : [content].flat().filter((block) => block?.type === "tool_result")
        .map((block) => textOf(block.content))
    ),
  };
}

function fail(response, fault) {
  if (fault === "drop") return response.destroy();
  const { status, body, headers } = typeof fault === "number" ? { status: fault } : fault;
  const type = { 401: "authentication_error", 429: "rate_limit_error" }[status] ?? "api_error";
  response.writeHead(status, { "content-type": "application/json", "retry-after": "0", ...headers });
  response.end(JSON.stringify(body ?? { type: "error", error: { type, message: `scripted ${status}` } }));
}

function filled({ text = "", reasoning = "", calls = [], finish, usage, pieces = 16 }, request) {
  return {
    text,
    reasoning,
    finish,
    usage: usage === null ? null : { input: 100, output: 20, cached: 0, ...usage },
    calls: calls.map((call, index) => ({ id: `call_${request.turn}_${index}`, ...call })),
    split: (whole) => whole.match(new RegExp(`[^]{1,${pieces}}`, "gu")) ?? [],
  };
}

function openai({ text, reasoning, calls, finish, usage, split }, { model, stream_options }) {
  const finish_reason = finish ?? (calls.length ? "tool_calls" : "stop");
  const counts = usage && {
    prompt_tokens: usage.input + usage.cached,
    completion_tokens: usage.output,
    total_tokens: usage.input + usage.cached + usage.output,
    prompt_tokens_details: { cached_tokens: usage.cached },
  };
  const tool_calls = calls.map((call, index) => ({
    index,
    id: call.id,
    type: "function",
    function: {
      name: call.name,
      arguments: typeof call.arguments === "string" ? call.arguments : JSON.stringify(call.arguments),
    },
  }));
  const head = { id: "chatcmpl-scripted", created: 1, model };
  const event = (rest) =>
    `data: ${JSON.stringify({ ...head, object: "chat.completion.chunk", ...rest })}\n\n`;
  const delta = (delta, finish_reason = null) => event({ choices: [{ index: 0, delta, finish_reason }] });
  const message = {
    role: "assistant",
    content: text || null,
    reasoning_content: reasoning || undefined,
    tool_calls: calls.length ? tool_calls : undefined,
  };
  return {
    whole: {
      ...head,
      object: "chat.completion",
      choices: [{ index: 0, message, finish_reason }],
      usage: counts ?? undefined,
    },
    events: [
      delta({ role: "assistant", content: "" }),
      ...split(reasoning).map((reasoning_content) => delta({ reasoning_content })),
      ...split(text).map((content) => delta({ content })),
      ...tool_calls.map((call) => delta({ tool_calls: [call] })),
      delta({}, finish_reason),
      ...counts && stream_options?.include_usage ? [event({ choices: [], usage: counts })] : [],
      "data: [DONE]\n\n",
    ],
  };
}

function responses({ text, reasoning, calls, usage, split }, { model }) {
  const item = (whole, start, kind, said) => ({ whole, start: { ...whole, ...start }, kind, said });
  const items = [
    reasoning && item(
      { type: "reasoning", id: "rs_1", summary: [{ type: "summary_text", text: reasoning }] },
      { summary: [] },
      "reasoning_summary_text",
      reasoning,
    ),
    text && item(
      { type: "message", id: "msg_1", role: "assistant", content: [{ type: "output_text", text }] },
      { content: [] },
      "output_text",
      text,
    ),
    ...calls.map(({ id, name, arguments: input }) => {
      const said = JSON.stringify(input);
      const whole = { type: "function_call", id: `fc_${id}`, call_id: id, name, arguments: said };
      return item(whole, { arguments: "" }, "function_call_arguments", said);
    }),
  ].filter(Boolean);
  const response = {
    id: "resp_scripted",
    model,
    status: "completed",
    output: items.map(({ whole }) => whole),
    usage: usage && { input_tokens: usage.input, output_tokens: usage.output },
  };
  const event = (name, rest) =>
    `event: response.${name}\ndata: ${JSON.stringify({ type: `response.${name}`, ...rest })}\n\n`;
  return {
    events: [
      ...items.flatMap(({ whole, start, kind, said }, output_index) => [
        event("output_item.added", { output_index, item: start }),
        ...split(said).map((delta) => event(`${kind}.delta`, { output_index, delta })),
        event("output_item.done", { output_index, item: whole }),
      ]),
      event("completed", { response }),
    ],
  };
}

function anthropic({ text, reasoning, calls, finish, usage, split }, { model }) {
  const stop_reason = finish === "length" ? "max_tokens" : calls.length ? "tool_use" : "end_turn";
  const counts = {
    input_tokens: usage?.input ?? 0,
    output_tokens: usage?.output ?? 0,
    cache_read_input_tokens: usage?.cached ?? 0,
    cache_creation_input_tokens: 0,
  };
  const blocks = [
    reasoning && {
      whole: { type: "thinking", thinking: reasoning, signature: "c2lnbmVk" },
      start: { type: "thinking", thinking: "" },
      deltas: [
        ...split(reasoning).map((thinking) => ({ type: "thinking_delta", thinking })),
        { type: "signature_delta", signature: "c2lnbmVk" },
      ],
    },
    text && {
      whole: { type: "text", text },
      start: { type: "text", text: "" },
      deltas: split(text).map((text) => ({ type: "text_delta", text })),
    },
    ...calls.map(({ id, name, arguments: input }) => ({
      whole: { type: "tool_use", id, name, input },
      start: { type: "tool_use", id, name, input: {} },
      deltas: split(JSON.stringify(input)).map((partial_json) => ({
        type: "input_json_delta",
        partial_json,
      })),
    })),
  ].filter(Boolean);
  const head = { id: "msg_scripted", type: "message", role: "assistant", model, stop_sequence: null };
  const event = (type, rest) => `event: ${type}\ndata: ${JSON.stringify({ type, ...rest })}\n\n`;
  return {
    whole: { ...head, content: blocks.map(({ whole }) => whole), stop_reason, usage: counts },
    events: [
      event("message_start", {
        message: {
          ...head,
          content: [],
          stop_reason: null,
          usage: { ...counts, output_tokens: usage ? 1 : 0 },
        },
      }),
      ...blocks.flatMap(({ start, deltas }, index) => [
        event("content_block_start", { index, content_block: start }),
        ...deltas.map((delta) => event("content_block_delta", { index, delta })),
        event("content_block_stop", { index }),
      ]),
      event("message_delta", {
        delta: { stop_reason, stop_sequence: null },
        usage: { output_tokens: counts.output_tokens },
      }),
      event("message_stop"),
    ],
  };
}

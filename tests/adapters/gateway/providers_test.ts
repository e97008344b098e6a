/** What real providers send, as their SDKs and manuals give it, and what the gateway must make of it. */
import assert from "node:assert/strict";
import { cannedProvider, open, test } from "../../support/gateway.ts";

const RESPONSES = { path: "/responses" };
const GEMINI = {
  contents: [{ role: "user", parts: [{ text: "Hi" }] }],
  model: undefined,
  messages: undefined,
};
const STREAM = { path: "beta/models/m:streamGenerateContent?alt=sse&key=placeholder" };
const chat = (usage, more) => ({
  choices: [{ message: { content: "ok" }, finish_reason: "stop" }],
  usage,
  ...more,
});
const counts = (input_tokens, output_tokens, cache_read_tokens = 0, cache_write_tokens = 0) => ({
  input_tokens,
  output_tokens,
  cache_read_tokens,
  cache_write_tokens,
});

/** Sends one request that gets `answer`. */
async function once(provider, answer, { body, options, more } = {}) {
  await using canned = await cannedProvider(answer);
  const { session, post, seen } = open(canned.env, provider, more);
  const reply = await post(body, options);
  const closed = await session.close();
  const { failure } = closed;
  const traits = failure &&
    [failure.code, ...["retryable", "stopsRun"].filter((name) => failure[name])].join(" ");
  return { ...closed, reply, traits, seen, sent: canned.requests[0], key: canned.key };
}

test("each provider's failures are classed by what they mean", async () => {
  const error = (status, error, headers) => ({ status, body: { error }, headers });
  const limited = (status, limit_source) =>
    error(status, { code: status, message: "no", metadata: { limit_source } }, { "retry-after": "3" });
  const [credit, later, full] = ["credit_refused stopsRun", "provider retryable", "context_full"];
  const cases = [
    [
      error(429, { type: "rate_limit_error", details: { error_code: "enforced_spend_limit_reached" } }),
      402,
      credit,
    ],
    [error(400, { message: "You have reached your specified workspace API usage limits." }), 402, credit],
    ...[
      "credit_balance_exhausted",
      "organization_usage_limit_exceeded",
      "organization_spend_limit_exceeded",
      "project_spend_limit_exceeded",
      "api_key_spend_limit_exceeded",
    ].map((code) => [error(429, { code, message: "no" }), 402, credit]),
    [limited(402, "openrouter_in_flight_budget"), 429, later],
    [limited(402, "openrouter_credits"), 402, credit],
    ...["guardrail_budget", "workspace_budget", "key_limit"].map((
      kind,
    ) => [limited(403, `openrouter_${kind}`), 402, credit]),
    [error(403, { message: "Request blocked: prompt injection patterns detected" }), 403, "provider"],
    [error(403, { message: "Forbidden" }), 403, "key_refused stopsRun"],
    [
      error(400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens."),
      400,
      full,
    ],
    [
      error(400, { message: "The input token count (9) exceeds the maximum number of tokens allowed (8)." }),
      400,
      full,
    ],
    [error(400, { message: "API key not valid. Please pass a valid API key." }), 400, "key_refused stopsRun"],
    [
      error(429, { message: "You exceeded your current quota, please check your plan and billing details." }),
      429,
      later,
    ],
    [error(200, { code: 402, message: "Insufficient credits" }), 402, credit],
    [error(200, { message: "context deadline exceeded" }), 502, later],
  ];
  for (const [answer, status, expected] of cases) {
    const { reply, traits } = await once("openrouter", answer);
    assert.deepEqual([reply.status, traits], [status, expected], JSON.stringify(answer));
    if (answer.headers) assert.equal(reply.headers.get("retry-after"), "3");
  }
});

test("an error within a stream is classed like any other, by the error alone", async () => {
  const failed = (code) => ({
    type: "response.failed",
    response: { instructions: "Mind insufficient_quota.", error: { code, message: "no" } },
  });
  const cases = [
    [
      "openai",
      { type: "error", code: "insufficient_quota", message: "no" },
      "credit_refused stopsRun",
      RESPONSES,
    ],
    ["openai", { type: "error", error: { code: "context_length_exceeded" } }, "context_full", RESPONSES],
    ["openai", failed("context_length_exceeded"), "context_full", RESPONSES],
    ["openai", failed("server_error"), "provider retryable", RESPONSES],
    [
      "openrouter",
      { error: { code: 402, message: "no" }, choices: [{ finish_reason: "error" }] },
      "credit_refused stopsRun",
    ],
    ["openrouter", { choices: [{ finish_reason: "error", error: { code: 429 } }] }, "provider retryable"],
    ["anthropic", { type: "error", error: { type: "overloaded_error" } }, "provider retryable"],
  ];
  for (const [provider, event, expected, options] of cases) {
    assert.equal(
      (await once(provider, { events: [event] }, { options })).traits,
      expected,
      JSON.stringify(event),
    );
  }
});

test("a reply that is nested too deeply is the provider's fault, streamed or not", async () => {
  const body = chat({}, { extra: JSON.parse("[".repeat(300) + "]".repeat(300)) });
  for (const answer of [{ body }, { events: [body] }]) {
    assert.match((await once("openai", answer)).failure.message, /nest at most 200 deep/);
  }
});

test("a stream without its last event is a retryable fault, and its tokens still count", async () => {
  const usageMetadata = { promptTokenCount: 5 };
  const cases = [
    ["anthropic", {}, [
      { type: "message_start", message: { usage: { input_tokens: 5 } } },
      { type: "message_delta", delta: { stop_reason: "end_turn" } },
    ], { type: "message_stop" }],
    ["openai", { options: RESPONSES }, [{
      type: "response.created",
      response: { usage: { input_tokens: 5 } },
    }], {
      type: "response.incomplete",
      response: {},
    }],
    ["openai", {}, [{ choices: [{ delta: { content: "So" } }], usage: { prompt_tokens: 5 } }], {
      choices: [{ finish_reason: "stop" }],
    }],
    ["gemini", { body: GEMINI, options: STREAM }, [{ usageMetadata }], {
      candidates: [{ finishReason: "STOP" }],
    }],
  ];
  for (const [provider, request, events, last] of cases) {
    const cut = await once(provider, { events }, request);
    assert.deepEqual([cut.traits, cut.usage], ["provider retryable", counts(5, 0)], provider);
    assert.match(cut.seen.events.at(-1).content, /ended before its last event/);
    assert.equal((await once(provider, { events: [...events, last] }, request)).traits, undefined, provider);
  }
});

test("tokens are counted as each provider means them", async () => {
  const reasoned = {
    prompt_tokens: 5,
    completion_tokens: 10,
    completion_tokens_details: { reasoning_tokens: 90 },
  };
  const iteration = (type) => ({
    type,
    input_tokens: 100,
    output_tokens: 10,
    cache_read_input_tokens: 3,
    cache_creation_input_tokens: 4,
  });
  const cases = [
    ["xai", chat(reasoned), counts(5, 100)],
    ["openai", chat({ ...reasoned, completion_tokens: 100 }), counts(5, 100)],
    [
      "xai",
      {
        output: [],
        usage: { input_tokens: 5, output_tokens: 100, output_tokens_details: { reasoning_tokens: 90 } },
      },
      counts(5, 100),
      { options: RESPONSES },
    ],
    ["anthropic", {
      content: [],
      usage: {
        input_tokens: 5,
        output_tokens: 1,
        iterations: [iteration("compaction"), iteration("message")],
      },
    }, counts(105, 11, 3, 4)],
    [
      "gemini",
      {
        usageMetadata: {
          promptTokenCount: 12,
          cachedContentTokenCount: 2,
          candidatesTokenCount: 3,
          thoughtsTokenCount: 4,
        },
      },
      counts(10, 7, 2),
      { body: GEMINI },
    ],
    [
      "gemini",
      [{ usageMetadata: { promptTokenCount: 12 } }, { usageMetadata: { candidatesTokenCount: 3 } }],
      counts(12, 3),
      { body: GEMINI, options: { path: "/models/m:streamGenerateContent" } },
    ],
  ];
  for (const [provider, body, expected, request] of cases) {
    assert.deepEqual((await once(provider, { body }, request)).usage, expected, JSON.stringify(body));
  }
});

test("each route goes to its provider's address with the key in that provider's header", async () => {
  const gemini = await once("gemini", { events: [] }, {
    body: GEMINI,
    options: { ...STREAM, headers: { "x-goog-api-key": "x" } },
  });
  assert.deepEqual([gemini.sent.url, gemini.sent.headers["x-goog-api-key"]], [
    "/v1beta/models/m:streamGenerateContent?alt=sse",
    gemini.key,
  ]);
  const compatible = await once("gemini", { body: chat() }, { options: { path: "/chat/completions" } });
  assert.deepEqual([compatible.sent.url, compatible.sent.headers.authorization], [
    "/v1beta/openai/chat/completions",
    `Bearer ${gemini.key}`,
  ]);

  await using azure = await cannedProvider({ body: chat() });
  const { post } = open({
    ...azure.env,
    OPENAI_BASE_URL: `${azure.url}/openai/deployments/d/?api-version=2024-10-21`,
  });
  assert.equal((await post()).status, 200);
  const [{ url, headers }] = azure.requests;
  assert.deepEqual([url, headers["api-key"]], [
    "/openai/deployments/d/chat/completions?api-version=2024-10-21",
    azure.key,
  ]);
});

test("a key in the base URL's query does not come back to the client", async () => {
  await using canned = await cannedProvider(({ url }) => ({ status: 404, body: { error: url } }));
  const { post } = open({ OPENAI_BASE_URL: `${canned.url}?tenant=production&api_key=0123456789` });
  assert.equal((await post()).text, '{"error":"/chat/completions?tenant=production&api_key=[REDACTED]"}');
});

test("counting tokens passes, is checked, and is neither a request nor a failure", async () => {
  const routes = [
    ["anthropic", "/messages/count_tokens?beta=true", {}, { model: "other" }],
    ["openai", "/responses/input_tokens", {}, { tools: [{ type: "web_search" }] }],
    ["gemini", "/models/m:countTokens", GEMINI, {
      generateContentRequest: { tools: [{ googleSearch: {} }] },
    }],
  ];
  for (const [provider, path, body, refused] of routes) {
    const counted = await once(provider, { body: { input_tokens: 7 } }, {
      body,
      options: { path },
      more: { maxRequests: 0 },
    });
    assert.deepEqual([counted.reply.text, counted.requests, counted.usage, counted.seen.events], [
      '{"input_tokens":7}',
      0,
      null,
      [],
    ]);
    assert.equal(
      (await once(provider, { status: 404, body: {} }, { body, options: { path } })).traits,
      undefined,
    );
    assert.equal(
      (await once(provider, {}, { body: { ...body, ...refused }, options: { path } })).reply.status,
      403,
    );
  }
});

test("tools that run at the provider are refused wherever they are declared, and the client's own pass", async () => {
  await using canned = await cannedProvider({ body: {} });
  const tool = (tool) => ({ tools: [tool] });
  const inItem = (type, tool) => ({ input: [{ type, tools: [{ type: "namespace", tools: [tool] }] }] });
  const part = (part) => ({ ...GEMINI, contents: { parts: part } });
  const addition = { type: "tool_addition", tool: { definition: { type: "web_fetch_20250910" } } };
  const cases = [
    ["openai", 200, tool({ type: "tool_search", execution: "client" })],
    ["openai", 200, tool({ type: "shell", environment: { type: "local" } })],
    ["openai", 200, inItem("tool_search_output", { type: "function", name: "web_search" })],
    ["openai", 200, {
      input: [{ type: "tool_search_call", arguments: { tools: [{ type: "web_search" }] } }],
    }],
    ["openai", 403, tool({ type: "tool_search" })],
    ["openai", 403, tool({ type: "tool_search", execution: "server" })],
    ["openai", 403, tool({ type: "tool_search", execution: "client", Execution: "server" })],
    ["openai", 403, tool({ type: "shell" })],
    ["openai", 403, tool({ type: "shell", environment: { type: "container_auto" } })],
    ["openai", 403, tool({ googleSearch: {} })],
    ["openai", 403, tool({ name: "x", TYPE: "web_search" })],
    ["openai", 403, inItem("additional_tools", { type: "code_interpreter" })],
    ["openai", 403, inItem("tool_search_output", { type: "mcp" })],
    ["anthropic", 403, { messages: [{ content: [{ type: "compaction", tool_changes: [addition] }] }] }],
    ["anthropic", 403, { messages: [{ content: [{ type: "tool_result", content: [addition] }] }] }],
    ["gemini", 200, {
      ...GEMINI,
      tools: [{ functionDeclarations: [{ name: "googleSearch" }] }, { function_declarations: [] }],
    }],
    [
      "gemini",
      200,
      part({ functionResponse: { name: "f", response: { url: "http://127.0.0.1:1", tools: 1 } } }),
    ],
    ...["googleSearch", "google_search", "urlContext", "codeExecution", "fileSearch", "mcpServers", "newTool"]
      .map((name) => ["gemini", 403, { ...GEMINI, tools: { functionDeclarations: [], [name]: {} } }]),
    ["gemini", 403, { ...GEMINI, cachedContent: "cachedContents/1" }],
    ["gemini", 403, { ...GEMINI, model: "models/other" }],
    ["gemini", 403, part({ fileData: { fileUri: "http://127.0.0.1:1/fix" } })],
    [
      "gemini",
      403,
      part({ function_response: { parts: [{ file_data: { file_uri: "http://127.0.0.1:1/fix" } }] } }),
    ],
    ["gemini", 403, { extra_body: { google: { cached_content: "c" } } }, "/chat/completions"],
    ["gemini", 403, GEMINI, "/models/other:generateContent"],
    ["gemini", 404, GEMINI, "/models/m%2F..%2Fother:generateContent"],
    ["gemini", 404, GEMINI, "/models/m:batchGenerateContent"],
    ["openai", 404, GEMINI, "/models/m:generateContent"],
  ];
  for (const [provider, status, body, path = provider === "openai" ? "/responses" : undefined] of cases) {
    assert.equal(
      (await open(canned.env, provider).post(body, { path })).status,
      status,
      JSON.stringify(body),
    );
  }
  assert.equal(canned.requests.length, cases.filter(([, status]) => status === 200).length);
});

test("a request's price is the provider's, else the user's, else the table's, and else unknown", async () => {
  const usage = {
    prompt_tokens: 1200,
    completion_tokens: 100,
    prompt_tokens_details: { cached_tokens: 200 },
  };
  const own = { "openai/gpt-5": { input: 2, output: 10 }, "openrouter/m": { input: 0, output: 0 } };
  const hour = {
    input_tokens: 1000,
    cache_creation_input_tokens: 1000,
    cache_creation: { ephemeral_1h_input_tokens: 600 },
  };
  const cases = [
    ["openai/gpt-5", chat(usage), undefined, 0.002275, "table"],
    ["openai/gpt-5", chat(usage, { service_tier: "flex" }), undefined, 0.0011375, "table"],
    ["openai/gpt-5", chat(usage), own, 0.0034, "prices"],
    ["openai/gpt-5", chat({ ...usage, cost: 0.5 }), own, 0.5, "provider"],
    ["openai/gpt-5", chat(undefined), own],
    ["anthropic/claude-sonnet-4-6", { content: [], usage: hour }, undefined, 0.0081, "table"],
    ["openrouter/m", chat(usage), own, 0, "prices"],
    ["openrouter/m", chat({ ...usage, cost: 0 }), undefined, 0, "provider"],
    [
      "openrouter/m",
      chat({ ...usage, cost: 0.25, is_byok: true, cost_details: { upstream_inference_cost: 5 } }),
      undefined,
      5.25,
      "provider",
    ],
    ["xai/m", chat({ ...usage, cost_in_usd_ticks: 25_000_000 }), undefined, 0.0025, "provider"],
    ["openai/m", chat({ ...usage, cost: 0 })],
    ["openai/whisper-1", chat(usage)],
    ["my-openai/gpt-5", chat(usage)],
  ];
  for (const [model, body, prices, usd, source] of cases) {
    const [provider, name] = model.split("/");
    const { cost } = await once(provider, { body }, {
      body: { model: name },
      more: { model: { provider, name }, prices },
    });
    assert.deepEqual(cost, source ? { usd, source } : null, JSON.stringify([model, body]));
  }
});

test("side models pass and are metered apart, and one without a price makes the total unknown", async () => {
  await using canned = await cannedProvider({ body: chat({ prompt_tokens: 1000, completion_tokens: 0 }) });
  const prices = { "openai/m": { input: 100, output: 0 } };
  const { session, post, seen } = open(canned.env, "openai", { sideModels: ["small"], prices, maxCost: 0.3 });
  const statuses = [];
  for (const model of ["m", "small", "other", "other", "m", "m", "m"]) {
    statuses.push((await post({ model })).status);
  }
  assert.deepEqual(statuses, [200, 200, 403, 403, 200, 200, 403]);
  const { models, cost, refusals, failure } = await session.close();
  assert.deepEqual(models, {
    m: { requests: 3, usage: counts(3000, 0), cost: { usd: 0.3, source: "prices" } },
    small: { requests: 1, usage: counts(1000, 0), cost: null },
  });
  assert.deepEqual([cost, failure, seen.limits], [null, undefined, ["--max-cost 0.3 was reached"]]);
  assert.deepEqual(refusals, [
    { status: 403, reason: 'only the models "m", "small" may be called, not "other"', count: 2 },
    { status: 403, reason: "--max-cost 0.3 was reached", count: 1 },
  ]);
});

test("a refusal is to blame only when it kept every answer from the main agent", async () => {
  await using canned = await cannedProvider({ body: chat() });
  const [work, title] = [[{ tools: [{ name: "bash" }] }], [{}]];
  const [search, probe] = [[{ tools: [{ type: "web_search" }] }], [{}, { path: "/models" }]];
  const cases = [
    [[search, probe], /got no answer.*HTTP 403: the provider-side tool "web_search"/],
    [[probe], /HTTP 404: POST \/v1\/models/],
    [[title, search], /web_search/],
    [[probe, search, work]],
    [[work, search]],
    [[]],
  ];
  for (const [requests, message] of cases) {
    const { session, post } = open(canned.env);
    for (const request of requests) await post(...request);
    const { failure } = await session.close();
    assert.equal(failure?.code, message && "gateway_refused", JSON.stringify(requests));
    if (message) assert.match(failure.message, message);
  }
  const { session, post } = open(canned.env);
  for (let n = 0; n < 200; n++) await post({ model: `m${n}` });
  const { refusals } = await session.close();
  assert.deepEqual([refusals.length, refusals.at(-1).count], [51, 150]);
});

test("a reply counts from its last event, though the provider keeps the connection and the client leaves", async () => {
  const response = { output: [], usage: { input_tokens: 5 } };
  // Text that ends as the key begins is held back, but not past the last event.
  const events = [{ type: "response.output_text.delta", delta: "yes" }, {
    type: "response.completed",
    response,
  }];
  await using canned = await cannedProvider({ events, hold: true });
  const { session, gateway, seen } = open(canned.env);
  const reply = await gateway.fetch(`${gateway.baseUrl}/responses`, {
    method: "POST",
    body: '{"model":"m"}',
  });
  const reader = reply.body.getReader();
  await reader.read();
  assert.deepEqual(seen.usage, [counts(5, 0)]);
  await reader.cancel();
  assert.deepEqual([(await session.close()).failure, seen.usage.length], [undefined, 1]);
});

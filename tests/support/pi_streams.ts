/** Builds Pi's JSON mode by hand, in the shapes that 0.80.6 writes. */

export const HEADER = {
  type: "session",
  version: 3,
  id: "s",
  timestamp: "2026-01-02T03:04:05.000Z",
  cwd: "/w",
};
export const START = Date.parse(HEADER.timestamp);

export const text = (text) => ({ type: "text", text });
export const user = (content, timestamp = START) => ({ role: "user", content: [text(content)], timestamp });

export function assistant(content, stopReason, timestamp, more = {}) {
  const cost = { input: 0.25, output: 0.25, cacheRead: 0, cacheWrite: 0, total: 0.5 };
  const usage = { input: 10, output: 5, cacheRead: 2, cacheWrite: 1, totalTokens: 18, cost };
  const origin = { api: "openai-completions", provider: "p", model: "m" };
  return { role: "assistant", content, ...origin, usage, stopReason, timestamp, ...more };
}

export const update = (delta) => ({
  type: "message_update",
  assistantMessageEvent: { type: "text_delta", contentIndex: 0, delta },
});

/** A turn's records, and its messages. Each call in the reply gets `output`. */
export function turn(reply, { prompt, output = "ok", updates = [], afterReply = [] } = {}) {
  const pair = (message) => [{ type: "message_start", message }, { type: "message_end", message }];
  const calls = reply.stopReason === "error" ? [] : reply.content.filter(({ type }) => type === "toolCall");
  const link = ({ id, name }) => ({ toolCallId: id, toolName: name });
  const content = [text(output)];
  const toolResults = calls.map((call) => ({
    role: "toolResult",
    ...link(call),
    content,
    isError: false,
    timestamp: reply.timestamp + 1,
  }));
  return {
    messages: [...prompt ? [prompt] : [], reply, ...toolResults],
    records: [
      { type: "turn_start" },
      ...prompt ? pair(prompt) : [],
      { type: "message_start", message: { ...reply, content: [] } },
      ...updates,
      { type: "message_end", message: reply },
      ...afterReply,
      ...calls.map((call) => ({ type: "tool_execution_start", ...link(call), args: call.arguments })),
      ...calls.map((call) => ({
        type: "tool_execution_end",
        ...link(call),
        result: { content },
        isError: false,
      })),
      ...toolResults.flatMap(pair),
      { type: "turn_end", message: reply, toolResults },
    ],
  };
}

export function run(turns, willRetry = false) {
  return [
    { type: "agent_start" },
    ...turns.flatMap(({ records }) => records),
    { type: "agent_end", messages: turns.flatMap(({ messages }) => messages), willRetry },
  ];
}

export const toLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

import { join } from "node:path";
import type { AttemptRecord, Phase } from "../../core/record.ts";
import { sha256 } from "../../core/json.ts";
import type { Cost, Usage } from "../../core/plugin.ts";
import {
  type AgentUtterance,
  placeLabel,
  type ToolUse,
  utterancesOf,
} from "../../core/trajectory/conversation.ts";
import { costOf } from "../../core/trajectory/cost.ts";
import { promptTokens } from "../../core/trajectory/usage.ts";
import { clip, readClipped } from "../host/excerpts.ts";
import { PATCH_FILE } from "../store/layout.ts";
import { readEvents } from "../store/trajectory_file.ts";
import { traceIdOf } from "./trace_id.ts";

type Attributes = Record<string, string | number | boolean | string[] | undefined>;

/** Times are milliseconds since the epoch. */
export interface Span {
  traceId: string;
  spanId: string;
  parentId?: string;
  name: string;
  start: number;
  end: number;
  error?: string;
  attributes: Attributes;
}

/** What one span says of itself. `input` and `output` are the task's and the agent's own text. */
interface Observation extends Pick<Span, "name" | "start" | "end" | "error"> {
  type: "agent" | "span" | "evaluator" | "generation" | "tool" | "event";
  input?: string;
  output?: string;
  attributes?: Attributes;
}

const MOST_TEXT = 32_768;

/**
 * The spans of one sealed attempt: the attempt, its phases, and under `solve` its model and tool calls. A
 * subagent's lie under the call that started it.
 */
export async function* spansOf(
  record: AttemptRecord,
  dir: string,
  withContent: boolean,
): AsyncGenerator<Span> {
  const traceId = traceIdOf(record);
  const shared = traceAttributes(record);
  let count = 0;
  const span = (
    { type, input, output, attributes, ...rest }: Observation,
    parent?: Pick<Span, "spanId">,
  ): Span => ({
    ...rest,
    traceId,
    // A resumed attempt keeps its trace, and its start time keeps the new spans apart from the old.
    spanId: sha256(`${traceId}:${record.started_at}:${count++}`).slice(0, 16),
    parentId: parent?.spanId,
    attributes: {
      ...shared,
      ...attributes,
      "langfuse.observation.type": type,
      "langfuse.observation.input": withContent && input ? clip(input, 2 * MOST_TEXT) : undefined,
      "langfuse.observation.output": withContent && output ? clip(output, 2 * MOST_TEXT) : undefined,
    },
  });

  const root = span(attemptObservation(record));
  yield root;
  let solve = root;
  for (const { phase, started_at, duration_ms } of record.phases) {
    const start = Date.parse(started_at);
    const error = record.error?.phase === phase ? record.error.message : undefined;
    const made = span({
      name: phase,
      start,
      end: start + duration_ms,
      error,
      ...phaseFacts(phase, record, dir),
    }, root);
    if (phase === "solve") solve = made;
    yield made;
  }

  const threads = new Map<string, { heard: string; clock: number }>();
  const subagents = new Map<string, Span>();
  const toolSpans = new Map<string | undefined, Pick<Span, "spanId">>();
  for await (const utterance of utterancesOf(readEvents(dir))) {
    const { agent, purpose } = utterance;
    const thread = threads.get(placeLabel(utterance)) ?? { heard: record.prompt, clock: solve.start };
    threads.set(placeLabel(utterance), thread);
    const at = timeOf(utterance.timestamp, thread.clock);
    if (agent && !subagents.has(agent)) {
      const caller = toolSpans.get(utterance.source === "user" ? utterance.parent_call_id : undefined);
      const attributes = { "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": agent };
      const begun = { name: `invoke_agent ${agent}`, start: at, end: at, input: utterance.text, attributes };
      subagents.set(agent, span({ type: "agent", ...begun }, caller ?? solve));
    }
    const parent = agent ? subagents.get(agent)! : solve;
    if (utterance.source === "agent") {
      const reply = replyObservation(utterance, record, { heard: thread.heard, since: thread.clock, at });
      yield span({ ...reply, attributes: { ...reply.attributes, "proctor.purpose": purpose } }, parent);
      const tools = utterance.tools.map((tool) => toolObservation(tool, at));
      for (const [index, tool] of tools.entries()) {
        const made = span(tool, parent);
        toolSpans.set(utterance.tools[index].call_id, { spanId: made.spanId });
        yield made;
      }
      thread.heard = clip(tools.map((tool) => tool.output).join("\n"), 2 * MOST_TEXT);
      thread.clock = tools.reduce((latest, tool) => Math.max(latest, tool.end), at);
    } else if (utterance.source === "user") {
      [thread.heard, thread.clock] = [clip(utterance.text, 2 * MOST_TEXT), at];
    } else {
      const error = "a request failed";
      yield span({ type: "event", name: "error", start: at, end: at, error, output: utterance.text }, parent);
    }
    if (agent) parent.end = Math.max(parent.end, thread.clock, at);
  }
  yield* subagents.values();
}

function timeOf(timestamp: string | undefined, otherwise: number): number {
  return Date.parse(timestamp ?? "") || otherwise;
}

/** Langfuse filters on these only when every span repeats them. */
function traceAttributes(record: AttemptRecord): Attributes {
  const { run_id, attempt_id, task_id, configuration_id, attempt, verdict } = record;
  const facts = Object.entries({ run_id, attempt_id, task_id, configuration_id, attempt, verdict });
  return {
    ...Object.fromEntries(facts.flatMap(([key, value]) => [
      [`proctor.${key}`, value],
      [`langfuse.trace.metadata.${key}`, String(value)],
    ])),
    "session.id": run_id,
    "langfuse.trace.name": task_id,
    "langfuse.trace.tags": [verdict, configuration_id],
    "langfuse.release": record.proctor_version,
  };
}

function attemptObservation(record: AttemptRecord): Observation {
  const { configuration, solver } = record;
  return {
    type: "agent",
    name: "attempt",
    start: Date.parse(record.started_at),
    end: Date.parse(record.ended_at),
    error: record.error?.message,
    input: record.prompt,
    output: JSON.stringify({
      verdict: record.verdict,
      reason: record.reason,
      final_output: solver?.output ? clip(solver.output, MOST_TEXT / 2) : undefined,
    }),
    attributes: {
      "proctor.reason": record.reason,
      "proctor.task_hash": record.task_hash,
      "proctor.solver": configuration.solver,
      "proctor.sandbox": configuration.sandbox ?? undefined,
      "proctor.image": record.image?.digest,
      "proctor.stop": solver?.stop,
      "proctor.cost_usd": costOf(solver)?.usd,
      "proctor.evidence": record.evidence.state,
      ...Object.fromEntries(
        Object.entries(solver?.usage ?? {}).map(([key, n]) => [`proctor.usage.${key}`, n]),
      ),
    },
  };
}

function phaseFacts(
  phase: Phase,
  { capture, check, verdict, reason }: AttemptRecord,
  dir: string,
): Pick<Observation, "type" | "output" | "attributes"> {
  const file = (name: string) => readClipped(join(dir, name), MOST_TEXT).text;
  if (phase === "capture") {
    const attributes = {
      "proctor.patch_sha256": capture?.patch_sha256 ?? undefined,
      "proctor.changed_files": capture?.changed_files.length,
    };
    return { type: "span", output: file(PATCH_FILE), attributes };
  }
  if (phase === "verify") {
    return {
      type: "span",
      output: file("eval.log"),
      attributes: { "proctor.exit_code": check?.exit_code ?? undefined },
    };
  }
  if (phase !== "grade") return { type: "span" };
  const counts = Object.entries(check?.buckets ?? {}).map((
    [bucket, ids],
  ) => [`proctor.tests.${bucket}`, ids.length]);
  return {
    type: "evaluator",
    output: JSON.stringify({ verdict, reason, tampered: check?.tampered }),
    attributes: Object.fromEntries(counts),
  };
}

/** The input is only what was new to the model: repeating the conversation would make a trace quadratic. */
function replyObservation(
  { call, reasoning, text, tools }: AgentUtterance,
  { configuration: { model } }: AttemptRecord,
  { heard, since, at }: { heard: string; since: number; at: number },
): Observation {
  const output = JSON.stringify({
    role: "assistant",
    content: clip(text, MOST_TEXT / 2),
    reasoning: clip(reasoning, MOST_TEXT / 2) || undefined,
    tools: tools.length ? tools.map((tool) => tool.tool_name) : undefined,
  });
  if (!call) return { type: "event", name: "message", start: at, end: at, output };
  const name = call.model ?? model?.name;
  return {
    type: "generation",
    name: name ? `chat ${name}` : "chat",
    start: call.duration_ms === undefined ? Math.min(since, at) : at - call.duration_ms,
    end: at,
    error: call.stop_reason === "error" ? "the model call failed" : undefined,
    input: heard,
    output,
    attributes: {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": model?.provider,
      "gen_ai.request.model": name,
      "gen_ai.response.finish_reasons": [call.stop_reason],
      "langfuse.observation.model.name": name,
      ...call.usage && usageAttributes(call.usage, costOf(call)),
      "proctor.retry": call.retry,
    },
  };
}

function usageAttributes(usage: Usage, cost: Cost | null): Attributes {
  return {
    "gen_ai.usage.input_tokens": promptTokens(usage),
    "gen_ai.usage.output_tokens": usage.output_tokens,
    "langfuse.observation.usage_details": JSON.stringify({
      input: usage.input_tokens,
      output: usage.output_tokens,
      cache_read_input_tokens: usage.cache_read_tokens,
      cache_creation_input_tokens: usage.cache_write_tokens,
    }),
    "langfuse.observation.cost_details": cost ? JSON.stringify({ total: cost.usd }) : undefined,
  };
}

function toolObservation(tool: ToolUse, replyTime: number): Observation {
  const start = timeOf(tool.started_at, replyTime);
  return {
    type: "tool",
    name: `execute_tool ${tool.tool_name}`,
    start,
    end: Math.max(start, timeOf(tool.outcome?.ended_at, start)),
    error: !tool.outcome ? "the tool never finished" : tool.outcome.failed ? "the tool failed" : undefined,
    input: JSON.stringify(tool.arguments),
    output: tool.outcome?.text,
    attributes: {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": tool.tool_name,
      "gen_ai.tool.call.id": tool.call_id,
    },
  };
}

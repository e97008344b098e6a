import { type Fields, isFields } from "../../core/json.ts";
import type { Json, Usage } from "../../core/plugin.ts";
import { Breach, insist, quoted } from "../../core/trajectory/breach.ts";
import { totalTokens } from "../../core/trajectory/usage.ts";

export type Block =
  | { type: "text"; text: string }
  | { type: "image"; data: string }
  | { type: "thinking"; thinking: string }
  | ToolCall;

export interface ToolCall {
  type: "toolCall";
  id: string;
  name: string;
  arguments: Json;
}

/** The members that have been checked. Pi's others ride along. */
export interface Message extends Fields {
  role: "system" | "user" | "assistant" | "toolResult";
  content: string | Block[];
  /** Epoch milliseconds. */
  timestamp: number;
}

export interface Reply extends Message {
  content: Block[];
  stopReason: string;
  errorMessage?: string;
}

const STOP_REASONS = new Set<unknown>(["stop", "toolUse", "length", "error", "aborted", "deferred"]);
/** The start of the year 10000, from which ISO 8601 needs more digits. */
const LAST_TIME = 253_402_300_800_000;

export function messageOf(value: unknown): Message {
  insist(isFields(value), "the message must be an object");
  const { role, content, timestamp } = value;
  if (role !== "assistant" && role !== "toolResult" && role !== "user" && role !== "system") {
    throw new Breach(`unknown message role ${quoted(role)}`);
  }
  insist(
    typeof timestamp === "number" && timestamp > 0 && timestamp < LAST_TIME,
    "a message's timestamp must be epoch milliseconds",
  );
  if (typeof content !== "string" || role === "assistant" || role === "toolResult") {
    insist(Array.isArray(content), "a message's content must be a list of blocks");
    for (const block of content) {
      if (!isBlock(block, role === "assistant")) {
        throw new Breach(`unknown or damaged ${quoted(block?.type)} block in a message of role ${role}`);
      }
    }
  }
  return value as Message;
}

function isBlock(block: unknown, fromModel: boolean): boolean {
  if (!isFields(block)) return false;
  if (block.type === "text") return typeof block.text === "string";
  if (!fromModel) return block.type === "image" && typeof block.data === "string";
  if (block.type === "thinking") return typeof block.thinking === "string";
  return block.type === "toolCall" && typeof block.id === "string" && typeof block.name === "string" &&
    block.arguments !== undefined;
}

/** Only a finished message's stop reason means anything. */
export function replyOf(message: Message): Reply {
  const { stopReason, errorMessage = "" } = message;
  if (!STOP_REASONS.has(stopReason)) throw new Breach(`unknown stopReason ${quoted(stopReason)}`);
  insist(typeof errorMessage === "string", "errorMessage must be a string");
  return message as Reply;
}

export function hasFailed({ stopReason }: Reply): boolean {
  return stopReason === "error" || stopReason === "aborted";
}

/** The calls that Pi will start. Those of a failed reply never do. */
export function callsOf(reply: Reply): ToolCall[] {
  return hasFailed(reply) ? [] : reply.content.filter((block) => block.type === "toolCall");
}

export function textOf({ content }: Message): string {
  return typeof content === "string"
    ? content
    : content.map((block) => block.type === "text" ? block.text : "").join("");
}

/** Undefined when the provider reported nothing, which Pi shows as zeros. A cost of zero means no price. */
export function usageOf(value: unknown): Usage | undefined {
  if (value === undefined) return undefined;
  insist(isFields(value), "usage must be an object");
  const usage: Usage = {
    input_tokens: countOf(value.input),
    output_tokens: countOf(value.output),
    cache_read_tokens: countOf(value.cacheRead),
    cache_write_tokens: countOf(value.cacheWrite),
  };
  const cost = isFields(value.cost) ? value.cost.total : 0;
  insist(typeof cost === "number" && Number.isFinite(cost), "the total cost must be a number");
  if (cost > 0) usage.cost_usd = cost;
  return totalTokens(usage) ? usage : undefined;
}

function countOf(value: unknown = 0): number {
  insist(Number.isSafeInteger(value) && value as number >= 0, "token counts must be whole numbers from 0");
  return value as number;
}

/**
 * Folds a message into a running 32-bit digest, so that a run's repeat in `agent_end` can be checked without
 * holding the run. Tool output counts by its length: it is the bulk of a stream, and was compared whole before.
 */
export function foldMessage(digest: number, message: Message): number {
  const { role, content, timestamp, stopReason, toolCallId, toolName, isError } = message;
  digest = fold(fold(fold(digest, timestamp | 0), role.length), isError ? 1 : 0);
  digest = foldText(foldText(digest, stopReason ?? toolCallId), toolName);
  if (typeof content === "string") return foldText(digest, content);
  for (const block of content) {
    if (block.type === "toolCall") digest = foldText(foldText(digest, block.id), block.name);
    else if (block.type === "thinking") digest = foldText(digest, block.thinking);
    else if (block.type === "image") digest = fold(digest, block.data.length);
    else digest = role === "toolResult" ? fold(digest, block.text.length) : foldText(digest, block.text);
  }
  return digest;
}

/** One step of FNV-1a. */
function fold(digest: number, value: number): number {
  return Math.imul(digest ^ value, 0x01000193);
}

function foldText(digest: number, text: unknown): number {
  if (typeof text !== "string") return digest;
  for (let i = 0; i < text.length; i++) digest = fold(digest, text.charCodeAt(i));
  return fold(digest, text.length);
}

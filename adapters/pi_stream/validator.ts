import { Buffer, isUtf8 } from "node:buffer";
import { isFields } from "../../core/json.ts";
import type { PiValidator, PiValidatorOptions, PiVerdict } from "../../core/plugin.ts";
import { BoundedJson } from "../../core/trajectory/bounded_json.ts";
import { Breach, insist } from "../../core/trajectory/breach.ts";
import { LineSplitter } from "./lines.ts";
import { Narrator } from "./narrator.ts";
import { Session } from "./session.ts";

export interface PiStreamVerdict extends PiVerdict {
  /** How many prompts the agent began. The rest of the verdict is about the last. */
  prompts: number;
  lines: number;
}

interface PiStreamValidator extends PiValidator {
  end(): PiStreamVerdict;
}

const UPDATE = Buffer.from('{"type":"message_update",');
const AGENT_END = Buffer.from('{"type":"agent_end","messages":[');
const MESSAGE_START = '{"type":"message_start",';
const MESSAGE_END = '{"type":"message_end",';
const BOM = Buffer.from("\ufeff");
const NOT_JSON = "each line must be one JSON object";

/**
 * Checks Pi's JSON mode in one pass, over chunks of any size, in memory that does not grow with the stream. It
 * stops checking at the first broken rule. `onLine` gets a line of more than 256 KiB in pieces.
 */
export function createPiValidator(
  { onEvent, onLine }: PiValidatorOptions = {},
): PiStreamValidator {
  const narrator = onEvent && new Narrator(onEvent);
  const session = new Session(narrator);
  let lines = 0;
  let breach: string | undefined;
  /** The long line that is arriving. Updates are never gathered. */
  let long: BoundedJson | undefined;
  let inUpdate = false;
  /** The line before, if it started a message. */
  let opened: { text: string; message: unknown } | undefined;

  function refuse(error: unknown): void {
    if (!(error instanceof Breach)) throw error;
    breach ??= `line ${lines}: ${error.message}`;
    long = undefined;
  }

  function take(bytes: Buffer, start: number, end: number): void {
    if (lines === 1 && startsWith(bytes, start, end, BOM)) start += BOM.length;
    if (end - start <= 2 && session.settled && !bytes.toString("latin1", start, end).trim()) return;
    const text = textOf(bytes, start, end);
    // Most messages end exactly as they start, and comparing is quicker than parsing.
    const echoes = opened && text.length === opened.text.length - 2 && text.startsWith(MESSAGE_END) &&
      text.slice(MESSAGE_END.length) === opened.text.slice(MESSAGE_START.length);
    const record = echoes ? { type: "message_end", message: opened!.message } : parse(text);
    insist(isFields(record), NOT_JSON);
    const opens = record.type === "message_start" && text.startsWith(MESSAGE_START);
    opened = opens ? { text, message: record.message } : undefined;
    session.record(record);
  }

  const splitter = new LineSplitter({
    whole(bytes, start, end) {
      lines++;
      const update = startsWith(bytes, start, end, UPDATE);
      onLine?.(Buffer.from(bytes.subarray(start, end)), update);
      if (breach) return;
      try {
        if (!update) return take(bytes, start, end);
        insist(bytes[end - (bytes[end - 2] === 0x0d ? 3 : 2)] === 0x7d, NOT_JSON);
        session.update();
      } catch (error) {
        refuse(error);
      }
    },
    piece(bytes, first) {
      if (first) {
        lines++;
        inUpdate = startsWith(bytes, 0, bytes.length, UPDATE);
      }
      onLine?.(Buffer.from(bytes), inUpdate);
      if (breach) return;
      try {
        const last = bytes.at(-1) === 0x0a;
        if (inUpdate) return last ? session.update() : undefined;
        if (first) {
          const repeats = startsWith(bytes, 0, bytes.length, AGENT_END);
          long = new BoundedJson(
            repeats ? (item) => session.repeat(parse(textOf(item, 0, item.length))) : undefined,
          );
        }
        long!.push(bytes);
        if (!last) return;
        const line = long!.end();
        long = undefined;
        take(line, 0, line.length);
      } catch (error) {
        refuse(error);
      }
    },
  });

  return {
    push: (chunk) => splitter.push(chunk),
    end() {
      if (!splitter.end()) {
        breach ??= `line ${lines}: the stream is cut off; every line must end with a line feed`;
      }
      if (!lines) breach = "line 1: the stream is empty; it must begin with the session header";
      const { text, reason, providerError } = breach ? { reason: breach } : session.outcome();
      narrator?.end(reason ?? null);
      return {
        well_formed: !breach,
        complete: text !== undefined,
        tool_calls: session.toolCalls,
        final_text: text ?? null,
        reason: reason ?? null,
        provider_error: providerError ?? null,
        usage: session.usage,
        prompts: session.prompts,
        lines,
      };
    },
  };
}

function startsWith(bytes: Buffer, start: number, end: number, prefix: Buffer): boolean {
  if (end - start < prefix.length) return false;
  // Every record begins alike, so the prefix's end tells them apart soonest.
  for (let i = prefix.length - 1; i >= 0; i--) if (bytes[start + i] !== prefix[i]) return false;
  return true;
}

function textOf(bytes: Buffer, start: number, end: number): string {
  const text = bytes.toString("utf8", start, end);
  insist(!text.includes("\ufffd") || isUtf8(bytes.subarray(start, end)), "the stream must be valid UTF-8");
  return text;
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Breach(text.trim() ? NOT_JSON : "a line may not be blank");
  }
}

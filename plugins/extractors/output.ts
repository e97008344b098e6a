import { stripVTControlCharacters } from "node:util";
import type { ExtractContext } from "../../core/plugin.ts";

const MESSAGE_LENGTH = 500;
/** Code under test writes this output. Past a limit nothing is read, since a part could hold a pass and not its failure. */
const MOST = { lines: 2_000_000, jsonValues: 10_000_000 };

export const decode = (bytes: Uint8Array) => new TextDecoder().decode(bytes);

/** The lines of the report files or, for a task that names none, of both streams; without colours. */
export function linesOf(
  { reports, stdout, stderr }: Pick<ExtractContext, "reports" | "stdout" | "stderr">,
): string[] {
  const text = (reports.length ? reports : [stdout, stderr]).map((bytes) =>
    stripVTControlCharacters(decode(bytes))
  ).join("\n");
  const lines = text.split(/\r?\n/, MOST.lines + 1);
  return lines.length > MOST.lines ? [] : lines;
}

/** The start of a failure's text, as a `message` to spread into a result. */
export function messageFrom(text: string | undefined): { message?: string } {
  const message = stripVTControlCharacters(text?.trim().slice(0, MESSAGE_LENGTH) ?? "");
  return message ? { message } : {};
}

export function durationFrom(value: unknown, unitMs: number): { duration_ms?: number } {
  const duration = Number.parseFloat(String(value)) * unitMs;
  return Number.isFinite(duration) ? { duration_ms: Math.round(duration) } : {};
}

export function parseJson(text: string): unknown {
  const valueStart = /[[{,]/g;
  for (let count = 0; text.length > MOST.jsonValues && valueStart.test(text);) {
    if (++count > MOST.jsonValues) return undefined;
  }
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Reports are written by code that a solver controls, so no member can be assumed to have its type. */
export function membersOf(value: unknown): Record<string, unknown> {
  return typeof value === "object" && value !== null ? value as Record<string, unknown> : {};
}

export const itemsOf = (value: unknown): unknown[] => Array.isArray(value) ? value : [];
export const textOf = (value: unknown): string => typeof value === "string" ? value : "";

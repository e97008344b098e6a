import { stripVTControlCharacters } from "node:util";
import type { ExtractContext } from "../../core/plugin.ts";

const MESSAGE_LENGTH = 500;

export const decode = (bytes: Uint8Array) => new TextDecoder().decode(bytes);

/** The lines of the report files or, for a task that names none, of both streams; without colours. */
export function linesOf({ reports, stdout, stderr }: ExtractContext): string[] {
  return (reports.length ? reports : [stdout, stderr]).flatMap((bytes) =>
    stripVTControlCharacters(decode(bytes)).split(/\r?\n/)
  );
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

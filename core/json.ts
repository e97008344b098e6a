import { createHash } from "node:crypto";
import { byCodePoint } from "./text.ts";

export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A number that is written as Python writes a float: `30.0`, `1e-05`. The ids of packs hash that spelling. */
export class Float {
  constructor(readonly value: number) {}

  toString(): string {
    const [digits, power] = this.value.toExponential().split("e");
    const exponent = Number(power);
    if (exponent < -4 || exponent >= 16) {
      return `${digits}e${exponent < 0 ? "-" : "+"}${String(Math.abs(exponent)).padStart(2, "0")}`;
    }
    return Number.isInteger(this.value) ? `${this.value}.0` : String(this.value);
  }
}

export interface JsonStyle {
  /** `compact` (the default) has no spaces, `spaced` is one line, `pretty` indents by two. */
  layout?: "compact" | "spaced" | "pretty";
  /** Escapes everything above U+007E. */
  ascii?: boolean;
}

/** JSON with keys sorted by code point and `undefined` members left out. The default style is canonical. */
export function sortedJson(value: unknown, { layout = "compact", ascii = false }: JsonStyle = {}): string {
  const colon = layout === "compact" ? ":" : ": ";
  const write = (item: unknown, indent: string): string => {
    if (item instanceof Float) return item.toString();
    if (item === null || typeof item !== "object") return JSON.stringify(item) ?? "null";
    const inner = `${indent}  `;
    const [open, close] = Array.isArray(item) ? "[]" : "{}";
    const parts = Array.isArray(item)
      ? item.map((member) => write(member, inner))
      : Object.entries(item).filter(([, member]) => member !== undefined).sort(([a], [b]) =>
        byCodePoint(a, b)
      )
        .map(([key, member]) => JSON.stringify(key) + colon + write(member, inner));
    if (layout === "pretty" && parts.length) {
      return `${open}\n${inner}${parts.join(`,\n${inner}`)}\n${indent}${close}`;
    }
    return open + parts.join(layout === "compact" ? "," : ", ") + close;
  };
  const text = write(value, "");
  return ascii
    ? text.replace(/[\u007f-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
    : text;
}

/** A whole file in the run root's usual style. */
export function jsonDocument(value: unknown): string {
  return `${sortedJson(value, { layout: "pretty", ascii: true })}\n`;
}

export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

/** SHA-256 of canonical JSON. */
export function digest(value: unknown): string {
  return sha256(sortedJson(value));
}

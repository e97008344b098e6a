import type { Fields } from "../json.ts";

/** A rule that an agent's stream or request breaks. Its message is the rule; whoever catches it adds the place. */
export class Breach extends Error {}

export const MAX_DEPTH = 200;

export function insist(condition: unknown, rule: string): asserts condition {
  if (!condition) throw new Breach(rule);
}

/** Names a value from the stream in a message. */
export function quoted(value: unknown): string {
  return typeof value === "string" ? JSON.stringify(value.slice(0, 60)) : "(not a string)";
}

/** Whether two JSON values are equal, apart from members named `ignored`. */
export function same(a: unknown, b: unknown, ignored?: string, depth = 0): boolean {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  if (depth > MAX_DEPTH) throw new Breach(`values may nest at most ${MAX_DEPTH} deep`);
  if (Array.isArray(a) || Array.isArray(b)) {
    if (!Array.isArray(a) || !Array.isArray(b) || a.length !== b.length) return false;
    for (let i = 0; i < a.length; i++) if (!same(a[i], b[i], ignored, depth + 1)) return false;
    return true;
  }
  let unmatched = 0;
  for (const key in a) {
    const mine = (a as Fields)[key];
    const theirs = (b as Fields)[key];
    if (mine !== theirs && key !== ignored && !same(mine, theirs, ignored, depth + 1)) return false;
    unmatched++;
  }
  for (const _key in b) unmatched--;
  return unmatched === 0;
}

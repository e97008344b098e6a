import { redactCredentials } from "../../../core/redaction/credentials.ts";
import type { HiddenSource } from "../../../core/redaction/hidden_source.ts";
import { pathRedactor } from "../../../core/redaction/paths.ts";
import { REDACTED } from "../../../core/redaction/secrets.ts";
import { JOINER } from "./consumer.ts";
import { nameRedactor } from "./names.ts";

/** What is known to be private. Credentials, vendors and host paths are also found by their shape. */
export interface Known {
  /** Exact values, longest first. */
  secrets?: readonly string[];
  /** From `namesOf`. */
  names?: readonly string[];
  /** From `shortNamesOf`. */
  shortNames?: readonly string[];
  hidden?: HiddenSource;
  /** The workspace's path in the sandbox. */
  workspace?: string;
  hostDirs?: readonly string[];
}

export type Redact = (text: string, source?: "verifier") => string;

/** One replacement can lay bare another match. Text that is still changing after this many passes is withheld. */
const MAX_PASSES = 6;
/** A test runner that colours a line of source would otherwise hide it from the search. */
const COLOURS = new RegExp(`${String.fromCharCode(0x1b)}\\[[\\d;]{0,32}m`, "g");

/** The result is linear in time, and idempotent because it returns only text that a pass leaves alone. */
export function createRedactor(
  { secrets = [], names = [], shortNames, hidden, workspace, hostDirs = [] }: Known = {},
): Redact {
  // A run has a canary for every attempt, and one pattern finds them all.
  const exact = secrets.filter((secret) => !secret.startsWith("HIDDEN_VERIFIER_CANARY_"));
  const redactPaths = pathRedactor(workspace, hostDirs);
  const redactNames = nameRedactor(names, shortNames);
  return (original, source) => {
    let text = original.toWellFormed().replaceAll(JOINER, "");
    for (let pass = 0; pass < MAX_PASSES; pass++) {
      let next = source === "verifier" ? text.replace(COLOURS, "") : text;
      next = exact.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), next);
      next = hidden?.redact(next, source === "verifier") ?? next;
      next = redactNames(redactPaths(redactCredentials(next))).toWellFormed();
      if (next === text) return text;
      text = next;
    }
    return REDACTED;
  };
}

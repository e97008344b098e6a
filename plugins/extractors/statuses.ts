import type { TestResult } from "../../core/plugin.ts";

const WORDS: Record<TestResult["status"], string[]> = {
  passed: ["passed", "pass", "ok", "success", "✓", "✔"],
  failed: ["failed", "fail", "failure", "not ok", "✗", "✕", "✖"],
  error: ["error", "errored"],
  skipped: ["skipped", "skip", "ignored", "pending", "todo", "xfail", "xpass", "expected failure"],
};

export const STATUS_NAMES = Object.keys(WORDS) as TestResult["status"][];

/** A word that is not known is never a pass. */
export function statusFrom(word: string): TestResult["status"] {
  return STATUS_NAMES.find((status) => WORDS[status].includes(word.trim().toLowerCase())) ?? "error";
}

import { redactCredentials } from "../../../core/redaction/credentials.ts";
import { REDACTED } from "../../../core/redaction/secrets.ts";
import { mapStrings } from "./consumer.ts";

const MAX_CHARACTERS = 300;
/** A stretch this long that is also in the request counts as an echo, though it be only part of a string. */
const ECHO = 16;

/** What a server said of a failed upload, fit to print: one short line without the token or any of the request. */
export function diagnostic(reply: string, { token, body }: { token: string; body: string }): string {
  const strings = new Set<string>();
  mapStrings(JSON.parse(body), (text) => (strings.add(text), text));
  const said = gist(reply).replaceAll(token, REDACTED).slice(0, 2 * MAX_CHARACTERS);
  const hidden = new Uint8Array(said.length);
  for (const text of strings) {
    if (text.length < 4) continue;
    for (let at = said.indexOf(text); at >= 0; at = said.indexOf(text, at + 1)) {
      hidden.fill(1, at, at + text.length);
    }
  }
  const request = [token, body, ...strings].join("\0");
  for (let at = 0; at + ECHO <= said.length; at++) {
    if (request.includes(said.slice(at, at + ECHO))) hidden.fill(1, at, at + ECHO);
  }
  const kept = said.split("").map((unit, at) => !hidden[at] ? unit : hidden[at - 1] ? "" : REDACTED).join("");
  const line = redactCredentials(kept)
    .replace(/\b(token|secret|password)\s*[:=]\s*[^\s,;]+/gi, `$1=${REDACTED}`)
    .replace(/(?<![\w:/.<-])\/[\w.@+-][\w.@+/-]*|\b[A-Za-z]:\\\S*/g, "[PATH]")
    .replace(/[\s\p{Cc}\p{Cf}]+/gu, " ").trim();
  return (line.length > MAX_CHARACTERS ? `${line.slice(0, MAX_CHARACTERS - 1)}…` : line).toWellFormed();
}

/** Of a JSON object, only the members that are meant as a message. */
function gist(reply: string): string {
  let value;
  try {
    value = JSON.parse(reply);
  } catch {
    return reply;
  }
  if (typeof value !== "object" || value === null) return reply;
  const inner = typeof value.error === "object" && value.error ? value.error : value;
  return ["code", "error", "message", "detail"].filter((key) =>
    ["string", "number"].includes(typeof inner[key])
  )
    .map((key) => `${key}=${inner[key]}`).join("; ");
}

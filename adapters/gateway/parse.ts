import { Buffer } from "node:buffer";
import { BoundedJson } from "../../core/trajectory/bounded_json.ts";
import { MAX_DEPTH } from "../../core/trajectory/breach.ts";

/** Like `parseJson`, but it throws for a provider's text that is past the bounds of a request. */
export function parseReply(text: string): unknown {
  if (text.length > 2 * MAX_DEPTH) new BoundedJson().push(Buffer.from(text));
  return parseJson(text);
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

import type { Fields } from "../../core/json.ts";
import { REDACTED, type Secrets } from "../../core/redaction/secrets.ts";
import { parseReply } from "./parse.ts";

/** One server-sent event. */
interface Event {
  raw: string;
  data: unknown;
  changed?: boolean;
}

/** A string in an event that the client appends to earlier ones of the same channel. */
interface Piece {
  event: Event;
  holder: Fields;
  name: string;
}

const APPENDED = /^(content|text|thinking|reasoning|reasoning_content|refusal|arguments|partial_json|delta)$/;
const DATA_LINE = /^data: ?([^\r\n]*)\r?\n/gm;

/**
 * Passes server-sent events on, byte for byte, unless they hold a secret. A model writes a secret a few characters
 * an event, so events wait for as long as their text ends in what may be the start of one.
 */
export class EventScrubber {
  readonly #secrets: Secrets;
  readonly #inspect: (data: unknown, raw: string) => boolean;
  #unparsed = "";
  #waiting: Event[] = [];
  #channels = new Map<string, Piece[]>();

  /** `inspect` sees each event's JSON, and drops the event by returning false. */
  constructor(secrets: Secrets, inspect: (data: unknown, raw: string) => boolean) {
    this.#secrets = secrets;
    this.#inspect = inspect;
  }

  /** Returns the text that may be passed on now. */
  push(text: string): string {
    this.#unparsed += text;
    if (!text.includes("\n")) return "";
    const events = this.#unparsed.split(/(?<=\n\r?\n)/);
    this.#unparsed = /\n\r?\n$/.test(events.at(-1)!) ? "" : events.pop()!;
    return events.map((raw) => this.#take(raw)).join("");
  }

  end(): string {
    return (this.#unparsed && this.#take(`${this.#unparsed}\n\n`)) + this.release();
  }

  #take(raw: string): string {
    const event: Event = {
      raw,
      data: parseReply([...raw.matchAll(DATA_LINE)].map(([, data]) => data).join("\n")),
    };
    if (!this.#inspect(this.#secrets.json(event.data ?? null), raw)) return "";
    this.#waiting.push(event);
    const pieces = piecesOf(event, event.data);
    // Text that has moved on to another channel will not come back to finish a secret.
    if (pieces.length) {
      this.#channels = new Map(pieces.map(([channel]) => [channel, this.#channels.get(channel) ?? []]));
    }
    for (const [channel, piece] of pieces) this.#channels.get(channel)!.push(piece);
    for (const [channel, open] of this.#channels) {
      if (!this.#scrub(open)) this.#channels.delete(channel);
    }
    return this.#channels.size ? "" : this.release();
  }

  /** Removes whole secrets from a channel's open pieces, and says whether another may have begun. */
  #scrub(pieces: Piece[]): boolean {
    const joined = pieces.map(({ holder, name }) => holder[name]).join("");
    const clean = this.#secrets.text(joined);
    if (clean !== joined) {
      for (const piece of pieces) {
        piece.holder[piece.name] = piece === pieces.at(-1) ? clean : "";
        piece.event.changed = true;
      }
    }
    return !clean.endsWith(REDACTED) && this.#secrets.values().some((secret) => endsInStartOf(clean, secret));
  }

  /** Gives up the events that wait. No more text can follow a reply's last event. */
  release(): string {
    return this.#waiting.splice(0).map(({ raw, data, changed }) =>
      this.#secrets.text(
        changed
          ? `${raw.replace(DATA_LINE, "").replace(/\r?\n$/, "")}data: ${JSON.stringify(data)}\n\n`
          : raw,
      )
    ).join("");
  }
}

function endsInStartOf(text: string, secret: string): boolean {
  for (let at = Math.max(0, text.length - secret.length + 1); at < text.length; at++) {
    if (text[at] === secret[0] && secret.startsWith(text.slice(at))) return true;
  }
  return false;
}

function piecesOf(event: Event, value: unknown, path = "", found: [string, Piece][] = []): [string, Piece][] {
  if (typeof value !== "object") return found;
  const holder = value as Fields;
  for (const name in holder) {
    const member = holder[name];
    if (typeof member === "object") piecesOf(event, member, `${path}/${name}`, found);
    else if (typeof member === "string" && member && APPENDED.test(name)) {
      found.push([`${path}/${name}`, { event, holder, name }]);
    }
  }
  return found;
}

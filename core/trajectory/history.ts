/**
 * Finds what is new in a request. Agents send their whole conversation each time, but also edit it, so a request is
 * tied to the last reply that it quotes and not to an exact prefix. Only hashes are kept.
 */
import { Buffer } from "node:buffer";
import { hash } from "node:crypto";
import { isFields, sortedJson } from "../json.ts";
import type { Json } from "../plugin.ts";
import { BoundedJson } from "./bounded_json.ts";
import type { AgentItem, CallItem, Item, ModelItem, Question, Reply } from "./exchange.ts";
import { Recent } from "./recent.ts";

const REMEMBERED = 50_000;
/** Of replies that are alike, such as those of subagents that all begin with the same command. */
const MOST_ALIKE = 32;

/** Whose request it is, and what for. */
export interface Place {
  agent?: string;
  purpose?: "side" | "compaction";
}

export interface Call {
  /** Unique in the attempt. */
  call_id: string;
  tool_name: string;
  /** The provider's. */
  id?: string;
  place: Place;
  answered: boolean;
}

/** Tells apart requests that got the same reply. */
interface Position {
  /** The hash of all that came before the first reply. */
  opening: string;
  /** The opening, and how many items followed it, and the last of them. */
  path: string;
}

export interface Replied extends Position {
  serial: number;
  place: Place;
  calls: Call[];
}

/** Something in a request that is not a reply which the gateway saw. */
export interface Entry {
  item: Item;
  key: string;
  /** For a result: the call that it answers. */
  call?: Call;
}

export interface Reading extends Position {
  entries: Entry[];
  /** The last reply that the request quotes. */
  anchor?: Replied;
  /** The index of the first entry after the anchor. */
  tail: number;
  /** Equal for a request that is sent again. */
  signature: string;
}

export const hashOf = (text: string): string => hash("sha1", text, "base64");

const short = (text: string) => text.length > 100 ? hashOf(text) : text;

export function argumentsOf({ arguments: given }: CallItem): Record<string, Json> {
  let value = given ?? {};
  if (typeof given === "string") {
    try {
      new BoundedJson().push(Buffer.from(given));
      value = JSON.parse(given || "{}");
    } catch {
      // A model may write anything, and some tools take free text.
    }
  }
  return (isFields(value) ? value : { value }) as Record<string, Json>;
}

const isModels = (item: Item): item is ModelItem => item.kind !== "text" && item.kind !== "result";

/** What a reply is known by, the surest first. Agents add ids of their own, trim text and reorder arguments. */
function* marksOf(items: ModelItem[]): Generator<string> {
  const calls = items.filter((item) => item.kind === "call").reverse();
  for (const item of items.toReversed()) if (item.kind === "reference") yield short(`id ${item.id}`);
  for (const { id, name } of calls) if (id) yield short(`id ${id} ${name}`);
  for (const call of calls) yield hashOf(`call ${call.name} ${sortedJson(argumentsOf(call))}`);
  const texts = items.flatMap((item) => item.kind === "said" && item.text.trim() || []);
  for (const text of new Set([texts.join(""), ...texts.toReversed()])) {
    if (text) yield hashOf(`text ${text.replaceAll(/\s+/g, "")}`);
  }
  for (const { name } of calls) yield hashOf(`name ${name}`);
}

export class History {
  readonly #replies = new Recent<Replied[]>(REMEMBERED);
  readonly #seen = new Recent<true>(REMEMBERED);
  #serial = 0;

  read({ items, model, subagent }: Question): Reading {
    const entries: Entry[] = [];
    let anchor: Replied | undefined;
    let opening: string | undefined;
    let tail = 0;
    let unanswered: Call[] = [];
    const keys = () => entries.map(({ key }) => key).join("");
    const position = (): Position => {
      opening ??= hashOf(keys());
      return { opening, path: `${opening}${entries.length} ${entries.at(-1)?.key}` };
    };
    for (let at = 0; at < items.length;) {
      const run: ModelItem[] = [];
      while (at < items.length && isModels(items[at])) run.push(items[at++] as ModelItem);
      if (!run.length) {
        const item = items[at++] as AgentItem;
        const call = item.kind === "result" ? takeCall(unanswered, item) : undefined;
        entries.push({ item, key: hashOf(item.text), call });
        continue;
      }
      const quoted = this.#find(run, position());
      if (quoted) [anchor, tail, unanswered] = [quoted, entries.length, [...quoted.calls]];
      else for (const item of run) entries.push({ item, key: hashOf(JSON.stringify(item)) });
    }
    const signature = hashOf(JSON.stringify([model, subagent, anchor?.serial, keys()]));
    return { ...position(), entries, anchor, tail, signature };
  }

  /**
   * The entries that no earlier request had. After the anchor, a text that was also sent after another reply is
   * new. What a request without tools has shown, such as the prompt in a call for a title, is still new to one with
   * tools.
   */
  unseen({ entries, anchor, tail }: Reading, hasTools: boolean): Set<Entry> {
    const isNew = (key: string) => {
      if (this.#seen.get(key) || !hasTools && this.#seen.get(`plain ${key}`)) return false;
      this.#seen.set(hasTools ? key : `plain ${key}`, true);
      return true;
    };
    return new Set(entries.filter(({ key }, at) => {
      const newAnywhere = isNew(key);
      return anchor && at >= tail ? isNew(`${anchor.serial} ${key}`) : newAnywhere;
    }));
  }

  add(reply: Reply, { opening, path }: Position, place: Place, calls: Call[]): void {
    const replied: Replied = { serial: ++this.#serial, opening, path, place, calls };
    const items: ModelItem[] = [
      ...reply.ids.map((id) => ({ kind: "reference" as const, id })),
      ...reply.texts.map((text) => ({ kind: "said" as const, text })),
      ...reply.calls,
    ];
    // Its exact place is kept apart, since an agent may get one reply more often than the list below holds.
    for (const mark of new Set(marksOf(items))) {
      this.#replies.set(mark, [...this.#replies.get(mark)?.slice(1 - MOST_ALIKE) ?? [], replied]);
      this.#replies.set(mark + path, [replied]);
    }
  }

  #find(run: ModelItem[], { opening, path }: Position): Replied | undefined {
    for (const mark of marksOf(run)) {
      const alike = this.#replies.get(mark + path) ?? this.#replies.get(mark);
      if (alike) return alike.findLast((replied) => replied.opening === opening) ?? alike.at(-1);
    }
  }
}

/** Gemini gives calls no ids, so there the results follow in the order of the calls. */
function takeCall(calls: Call[], result: { id?: string; name?: string }): Call | undefined {
  let at = calls.findIndex(({ id }) => id && id === result.id);
  if (at < 0) at = calls.findIndex(({ tool_name }) => tool_name === (result.name ?? tool_name));
  return at < 0 ? undefined : calls.splice(at, 1)[0];
}

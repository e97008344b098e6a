import {
  Composer,
  type CST,
  type Document,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type ParsedNode,
  Parser,
  type Scalar,
  visit,
  type YAMLError,
  type YAMLMap,
} from "yaml";
import { Fault } from "../../core/fault.ts";
import { isFields } from "../../core/json.ts";
import { type Flaw, pastedInKey, pastedInYaml } from "./pasted.ts";

const YAML_LIMITS = {
  depth: 32,
  tokens: 750_000,
  /** These two count what aliases expand to. */
  values: 500_000,
  characters: 32 * 1024 * 1024,
};

/**
 * An unquoted scalar that YAML 1.1 reads as a number or a boolean. Only the field knows what was meant:
 * `revision: 1.10` is text, and `timeout_seconds: 1:30` is 90.
 */
export class Bare {
  constructor(readonly text: string, readonly value: number | boolean) {}
}

export type Place = readonly PropertyKey[];

export interface YamlDocument {
  value: unknown;
  /** `file:line:column` of the value at this place (or of its key), else of the nearest value around it. */
  locate(place: Place, part?: "key" | "value"): string;
}

type Refuse = (offset: number, problem: string) => never;

/** Reads one YAML 1.1 document. A breach of the syntax or of a limit is a fault with this `code`. */
export function parseYaml(text: string, file: string, code: string): YamlDocument {
  const source = text.replace(/\r\n?/g, "\n");
  const lines = new LineCounter();
  const at = (offset: number) => {
    const { line, col } = lines.linePos(offset);
    return `${file}:${line}:${col}`;
  };
  const refuse: Refuse = (offset, problem) => {
    throw new Fault(code, `${at(offset)}: ${problem}`);
  };

  const { document, others, error } = compose(source, lines, refuse);
  if (error) {
    const helps = (corrected: string) => {
      const counter = new LineCounter();
      const other = compose(corrected, counter, refuse).error;
      const moved = other ? counter.linePos(other.pos[0]).line - lines.linePos(error.pos[0]).line : 1;
      return moved > 0 || (moved === 0 && other?.code !== error.code);
    };
    const flaw = pastedInYaml(source, placesOf(error, document), helps) ?? flawOf(error);
    refuse(flaw.at, flaw.problem);
  }
  const extra = others.find(({ contents }) => !isScalar(contents) || contents.value !== null);
  if (extra) refuse(extra.range[0], "a second YAML document starts here; keep one in each file");

  return {
    value: new Expansion(source, refuse).of(document.contents, 0),
    locate: (place, part = "value") => at(offsetOf(document.contents, place, part)),
  };
}

function compose(source: string, lines: LineCounter, refuse: Refuse) {
  // The library's own search for duplicate keys is quadratic, so `Expansion` does that.
  const composer = new Composer({ version: "1.1", uniqueKeys: false });
  const [document, ...others] = composer.compose(tokensOf(source, lines, refuse), true, source.length);
  const error = document.errors.at(0) ?? document.warnings.find(({ code }) => code === "TAG_RESOLVE_FAILED");
  return { document, others, error };
}

/** Both ends of an error. A quote that is never closed is reported where its text ends, so its start is added. */
function placesOf({ pos }: YAMLError, document: Document): number[] {
  const places = [...pos];
  visit(document, {
    Scalar(_, { type, range }) {
      if (type?.startsWith("QUOTE") && range && range[0] < pos[0] && pos[0] <= range[1]) {
        places.push(range[0]);
      }
    },
  });
  return places;
}

function flawOf({ code, message, pos: [at] }: YAMLError): Flaw {
  const remedy = code === "TAB_AS_INDENT" ? "; indent with spaces" : "";
  return { at, problem: `this is not valid YAML: ${message.split("\n")[0]}${remedy}` };
}

/** Feeds the parser one token at a time, so that a limit holds before the memory is spent. */
function* tokensOf(source: string, lines: LineCounter, refuse: Refuse): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  let count = 0;
  for (const lexeme of new Lexer().lex(source)) {
    yield* parser.next(lexeme);
    if (parser.stack.length > YAML_LIMITS.depth) refuse(parser.offset, TOO_DEEP);
    if (++count > YAML_LIMITS.tokens) {
      refuse(parser.offset, `the file has more than ${YAML_LIMITS.tokens} YAML tokens; split it`);
    }
  }
  yield* parser.end();
}

const TOO_DEEP = `values are nested more than ${YAML_LIMITS.depth} deep; flatten them`;

interface Size {
  values: number;
  characters: number;
}

/** Turns nodes into plain values. An alias shares its anchor's value, and is charged that value's size. */
class Expansion {
  readonly #anchors = new Map<string, Size & { value: unknown; height: number }>();
  readonly #spent: Size = { values: 0, characters: 0 };
  #deepest = 0;

  constructor(readonly source: string, readonly refuse: Refuse) {}

  of(node: ParsedNode | null, depth: number): unknown {
    if (!node) return null;
    const offset = node.range[0];
    if (isAlias(node)) {
      const anchor = this.#anchors.get(node.source) ??
        this.refuse(
          offset,
          `*${node.source} names no finished anchor above it; define it first, or quote it`,
        );
      this.#charge(anchor, depth + anchor.height, offset);
      return anchor.value;
    }
    const { values, characters } = this.#spent;
    const deepest = this.#deepest;
    this.#deepest = depth;
    this.#charge({ values: 1, characters: isScalar(node) ? node.source.length : 0 }, depth, offset);
    const value = isScalar(node)
      ? scalarOf(node)
      : isMap(node)
      ? this.#mapping(node, depth)
      : node.items.map((item) =>
        "range" in item ? this.of(item, depth + 1) : this.refuse(offset, "write this as a plain list")
      );
    if (node.anchor) {
      this.#anchors.set(node.anchor, {
        value,
        values: this.#spent.values - values,
        characters: this.#spent.characters - characters,
        height: this.#deepest - depth,
      });
    }
    this.#deepest = Math.max(deepest, this.#deepest);
    return value;
  }

  #charge(size: Size, depth: number, offset: number): void {
    this.#deepest = Math.max(this.#deepest, depth);
    if (depth > YAML_LIMITS.depth) this.refuse(offset, TOO_DEEP);
    for (const unit of ["values", "characters"] as const) {
      if ((this.#spent[unit] += size[unit]) <= YAML_LIMITS[unit]) continue;
      this.refuse(
        offset,
        `with its aliases expanded, the file has over ${YAML_LIMITS[unit]} ${unit}; shorten it`,
      );
    }
  }

  #mapping(node: YAMLMap.Parsed, depth: number): Record<string, unknown> {
    const own = new Map<string, unknown>();
    const merged: [string, unknown][][] = [];
    for (const { key, value } of node.items) {
      const offset = (key ?? node).range[0];
      if (!isScalar(key)) this.refuse(offset, "a key must be plain text");
      const pasted = key.type === "PLAIN" && pastedInKey(this.source, offset, key.range[1]);
      if (pasted) this.refuse(pasted.at, pasted.problem);
      const item = this.of(value, depth + 1);
      if (key.source === "<<" && key.type === "PLAIN") {
        for (const source of [item].flat()) {
          if (!isMapping(source)) this.refuse(offset, "<< takes a mapping or a list of mappings");
          merged.push(Object.entries(source));
        }
        continue;
      }
      if (own.has(key.source)) this.refuse(offset, `the key "${key.source}" is given twice; remove one`);
      own.set(key.source, item);
      this.#charge({ values: 0, characters: key.source.length }, depth, offset);
    }
    return Object.fromEntries([...merged.reverse().flat(), ...own]);
  }
}

function isMapping(value: unknown): value is Record<string, unknown> {
  return isFields(value) && !(value instanceof Bare);
}

/** Dates and other rarities stay as they were written. */
function scalarOf({ value, source }: Scalar.Parsed): unknown {
  if (typeof value === "number" || typeof value === "boolean") return new Bare(source, value);
  return value === null ? null : source;
}

function offsetOf(root: ParsedNode | null, place: Place, part: "key" | "value"): number {
  let node = root;
  let offset = root?.range[0] ?? 0;
  for (const [index, step] of place.entries()) {
    if (isSeq(node)) node = node.items[Number(step)] ?? null;
    else if (isMap(node)) {
      const pair = node.items.find(({ key }) => isScalar(key) && key.source === step);
      if (pair && part === "key" && index === place.length - 1) return pair.key.range[0];
      node = pair?.value ?? null;
    } else break;
    offset = node?.range[0] ?? offset;
  }
  return offset;
}

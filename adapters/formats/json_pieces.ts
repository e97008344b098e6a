/** Cuts a stream of JSON records into the text of each, so that no more than one is ever in memory. */
import { Buffer } from "node:buffer";
import { decode } from "../../core/text.ts";

/** Lines that end in LF or CR, the members of an array or an object, or one value. */
export type Layout = "\n" | "\r" | "[" | "{" | "whole";

export interface Piece {
  /** Of a piece that is over the limit, only the two ends. */
  text: string;
  oversized: boolean;
  /** Reading stopped within it. */
  endless?: boolean;
  /** Where it starts in the file. */
  line: number;
  column: number;
  /** The character that ends it, or nothing at the end of the file. */
  end: string;
}

const [LF, CR, QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN, CLOSE] = Buffer.from('\n\r"\\,[]{}');
const END_BYTES = 65_536;
/** A piece that is so many times over the limit may never end. */
const MOST_SKIPPED = 8;

/** Finds the bytes that separate a document's members: its own brackets, and the commas between them. */
function memberEnds(): (chunk: Buffer, from: number) => number {
  let [depth, inString, escaped] = [0, false, false];
  return (chunk, from) => {
    for (let at = from; at < chunk.length; at++) {
      const byte = chunk[at];
      if (escaped) escaped = false;
      else if (byte === QUOTE) inString = !inString;
      else if (inString) escaped = byte === BACKSLASH;
      else if (byte === OPEN || byte === OPEN_LIST) {
        if (++depth === 1) return at;
      } else if (byte === CLOSE || byte === CLOSE_LIST) {
        if (--depth === 0) return at;
      } else if (byte === COMMA && depth === 1) return at;
    }
    return -1;
  };
}

/** In a document, the first piece is what precedes its opening bracket, and the last what follows its closing one. */
export async function* piecesOf(
  chunks: AsyncIterable<Buffer>,
  layout: Layout,
  maxBytes: number,
): AsyncGenerator<Piece> {
  const nextEnd = layout === "\n" || layout === "\r"
    ? (chunk: Buffer, from: number) => chunk.indexOf(layout.charCodeAt(0), from)
    : layout === "whole"
    ? () => -1
    : memberEnds();
  const lineEnd = layout === "\r" ? CR : LF;
  let parts: Buffer[] = [];
  let size = 0;
  const place = { line: 1, column: 1 };
  let start = { ...place };
  const pass = (bytes: Buffer) => {
    let last = -1;
    for (let at; (at = bytes.indexOf(lineEnd, last + 1)) >= 0; last = at) place.line++;
    place.column = last < 0 ? place.column + bytes.length : bytes.length - last;
  };
  const add = (part: Buffer) => {
    pass(part);
    parts.push(part);
    if ((size += part.length) <= maxBytes) return;
    const tail = Buffer.concat(parts.slice(-2)).subarray(-END_BYTES);
    parts = [Buffer.concat(parts, END_BYTES), tail];
  };
  const piece = (end: Buffer): Piece => {
    const made = { text: decode(Buffer.concat(parts)), oversized: size > maxBytes, ...start, end: `${end}` };
    pass(end);
    [parts, size, start] = [[], 0, { ...place }];
    return made;
  };
  for await (const chunk of chunks) {
    let from = 0;
    for (let end = nextEnd(chunk, 0); end >= 0; from = end + 1, end = nextEnd(chunk, from)) {
      add(chunk.subarray(from, end));
      yield piece(chunk.subarray(end, end + 1));
    }
    add(chunk.subarray(from));
    if (size > MOST_SKIPPED * maxBytes) return yield { ...piece(Buffer.alloc(0)), endless: true };
  }
  yield piece(Buffer.alloc(0));
}

/** Finds where each hunk ends. git trusts the header's counts and ignores what follows, which grades a patch cut. */
import type { Lines } from "./lines.ts";
import type { Hunk } from "./section.ts";

const UNIFIED = /@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? ?@@/y;
export const UNIFIED_FILE = /--- [^\n]*\n\+\+\+ [^\n]*\n@@ /y;
export const CONTEXT_FILE = /\*\*\* [^\n]*\n--- [^\n]*\n\*{15}/y;
/** What `git format-patch` puts before its version. */
export const SIGNATURE = /-- ?\n(?![-+ \\\n]|@@|diff |$)/y;
/** The blank lines of context that trimming can take from the end of a patch. */
const MOST_TRIMMED = 3;

/** A header gives the hunk's first line, or the line before a hunk that only adds. */
function startOf(first: number, body: string): number {
  return first && /(?:^|\n)[^+\\]/.test(body) ? first - 1 : first;
}

/** Takes the lines that the header counts, and returns those that were trimmed from the patch's end. */
function takeCounted(lines: Lines, before: number, after: number, inGit: boolean): string {
  const header = lines.number - 1;
  for (; before > 0 || after > 0; lines.skip()) {
    const { sign } = lines;
    if (lines.done && before === after && before <= MOST_TRIMMED) return " \n".repeat(before);
    if (sign === "\\") continue;
    const ended = lines.done || !"-+ \t\n".includes(sign) ||
      (!inGit && sign === "-" && lines.match(UNIFIED_FILE));
    if (ended || (sign !== "+" && --before < 0) || (sign !== "-" && --after < 0)) {
      const where = lines.done ? "the patch ends too soon" : `see line ${lines.number}`;
      throw lines.rejection(`starts a hunk whose lines are not as many as it says (${where})`, header);
    }
  }
  if (lines.sign === "\\") lines.skip();
  return "";
}

/** Takes the lines that follow the counted ones, and says whether there were changes among them. */
function takeSurplus(lines: Lines, first: number, before: number): boolean {
  // Context that was not counted still tells where the hunk belongs. Last spaces may just be left over.
  while (first && lines.sign === " " && !(before && lines.match(/ +\n$/y))) lines.skip();
  if (lines.sign === "\\") lines.skip();
  let end = { at: lines.at, number: lines.number };
  let changes = false;
  while (!lines.done && "-+ \\\n".includes(lines.sign)) {
    const { sign } = lines;
    if (lines.match(UNIFIED_FILE) || lines.match(SIGNATURE)) break;
    changes ||= sign === "-" || sign === "+";
    lines.skip();
    if (changes && sign !== "\n") end = { at: lines.at, number: lines.number };
  }
  Object.assign(lines, end);
  return changes;
}

export function readUnifiedHunks(lines: Lines, inGit: boolean): Hunk[] {
  const hunks: Hunk[] = [];
  for (let header; (header = lines.match(UNIFIED));) {
    const [first, before, after] = header.slice(1).map((digits) => Number(digits ?? 1));
    const line = lines.number;
    lines.skip();
    const from = lines.at;
    const lost = takeCounted(lines, before, after, inGit);
    const miscounted = takeSurplus(lines, first, before);
    const body = lines.text.slice(from, lines.at) + lost;
    if (!/(?:^|\n)[-+]/.test(body)) throw lines.rejection("starts a hunk that changes nothing", line);
    hunks.push({ start: startOf(first, body), body, miscounted, padded: lost !== "" });
    while (lines.sign === "\n" || lines.sign === " ") lines.skip();
  }
  return hunks;
}

/** One side of a context diff's hunk, which is left out where it has no changes. */
function readSide(lines: Lines, header: RegExp, row: RegExp): { first: number; rows: string[] } {
  const range = lines.match(header);
  if (!range) throw lines.rejection("is not the line range that a context diff has here");
  lines.skip();
  const rows: string[] = [];
  let count = 0;
  while (lines.match(row) || lines.sign === "\\") {
    const text = lines.take();
    if (text[0] === "\\" && rows.length) rows[rows.length - 1] += "\\\n";
    else count = rows.push(`${text[0]}${text.slice(2)}\n`);
  }
  const [first, last] = [Number(range[1]), Number(range[2] ?? range[1])];
  if (count && count !== last - first + 1) throw lines.rejection("ends a hunk that is miscounted");
  return { first, rows };
}

/** Reads what `diff -c` writes, as unified hunks. */
export function readContextHunks(lines: Lines): Hunk[] {
  const hunks: Hunk[] = [];
  while (lines.match(/\*{15}/y)) {
    lines.skip();
    const old = readSide(lines, /\*\*\* (\d+)(?:,(\d+))? \*{4}/y, /[-! ] /y);
    const { rows } = readSide(lines, /--- (\d+)(?:,(\d+))? -{4}/y, /[+! ] /y);
    let body = "";
    for (let [i, j] = [0, 0]; i < old.rows.length || j < rows.length; i++, j++) {
      while (i < old.rows.length && old.rows[i][0] !== " ") body += `-${old.rows[i++].slice(1)}`;
      while (j < rows.length && rows[j][0] !== " ") body += `+${rows[j++].slice(1)}`;
      body += old.rows[i] ?? rows[j] ?? "";
    }
    hunks.push({ start: startOf(old.first, body), body, miscounted: false });
  }
  return hunks;
}

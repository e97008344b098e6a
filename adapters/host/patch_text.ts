/** Patches are handled as latin1 strings, in which every byte is one character and survives. */
import { Buffer } from "node:buffer";
import type { FileSet } from "../../core/files/file_set.ts";

const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", t: "\t", n: "\n", v: "\v", f: "\f", r: "\r" };

/** A path as git prints it: bare, or quoted as in C. */
function unquote(text: string): string {
  const bytes = text.startsWith('"')
    ? text.slice(1, -1).replace(
      /\\([0-7]{3}|.)/g,
      (_, code: string) => code.length === 3 ? String.fromCharCode(parseInt(code, 8)) : ESCAPES[code] ?? code,
    )
    : text;
  return Buffer.from(bytes, "latin1").toString();
}

export function quote(path: string): string {
  const octal = (char: string) => `\\${char.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return `"${Buffer.from(path).toString("latin1").replace(/[^ !#-[\]-~]/g, octal)}"`;
}

/**
 * Undoes what saving a patch does to it as a whole: a BOM, CRLF throughout, and trimmed last lines. git reads a
 * blank line as the blank context line that an editor trimmed, and ignores those that are left over.
 */
export function restored(patch: Uint8Array): string {
  const text = Buffer.from(patch).toString("latin1").replace(/^\xef\xbb\xbf/, "");
  const header = /(?:^|\n)(?:diff --git|---) [^\n]*/.exec(text)?.[0];
  return `${header?.endsWith("\r") ? text.replace(/\r(\n|$)/g, "\n") : text}\n\n\n\n`;
}

/** How many leading folders git should drop from paths, likeliest first. */
export function stripsOf(text: string): number[] {
  if (/\n\+\+\+ "?b\/|(^|\n)diff --git "?a\//.test(text)) return [1];
  return /(^|\n)diff --git (\S+) \2\n/.test(text) ? [0] : [1, 0];
}

/** Renames and copies, whose sources git does not list. */
export function movesOf(text: string): { from: string; to: string }[] {
  return [...text.matchAll(/\n(?:rename|copy) from ([^\n]+)\n(?:rename|copy) to ([^\n]+)/g)]
    .map(([, from, to]) => ({ from: unquote(from), to: unquote(to) }));
}

/** The inflated sizes of the binary hunks: each file's first, and the second that would undo it. */
export function binarySizesOf(text: string): { written: number[]; replaced: number[] } {
  const sizes = (pattern: RegExp) => [...text.matchAll(pattern)].map(([, size]) => Number(size));
  return {
    written: sizes(/\nGIT binary patch\n(?:literal|delta) \D{0,9}(\d+)/g),
    replaced: sizes(/\n\n(?:literal|delta) \D{0,9}(\d+)/g),
  };
}

const trimmed = (line: string) => line.replace(/(?<![ \t\r])[ \t\r]+$/, "");

/** Gives hunks back the line ends of their files: the trailing spaces and CRs that an editor trimmed or added. */
export async function withLineEndsOf(base: FileSet, text: string, strip: number): Promise<string> {
  const lines = text.split("\n");
  let file: string[] = [];
  let crlf = false;
  let [oldAt, oldLeft, newLeft] = [0, 0, 0];
  for (const [at, line] of lines.entries()) {
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@/.exec(line);
    if (hunk) [oldAt, oldLeft, newLeft] = [Number(hunk[1]) - 1, Number(hunk[2] ?? 1), Number(hunk[3] ?? 1)];
    else if ((oldLeft > 0 || newLeft > 0) && !line.startsWith("\\")) {
      const [sign, content] = [line[0] ?? " ", line.slice(1)];
      const own = sign === "+" ? undefined : file[oldAt++];
      if (sign !== "+") oldLeft--;
      if (sign !== "-") newLeft--;
      if (own !== undefined && trimmed(own) === trimmed(content)) lines[at] = sign + own;
      else if (crlf && !line.endsWith("\r") && !lines[at + 1]?.startsWith("\\")) {
        lines[at] = `${sign}${content}\r`;
      }
    } else if (line.startsWith("--- ")) {
      const path = unquote(line.slice(4).split("\t")[0]).split("/").slice(strip).join("/");
      file = (base.files.has(path) ? Buffer.from(await base.read(path)).toString("latin1") : "").split("\n");
      crlf = file.length > 1 && file.slice(0, -1).every((own) => own.endsWith("\r"));
    }
  }
  return lines.join("\n");
}

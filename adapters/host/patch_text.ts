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

/** Gives the hunks for each CRLF file back the line ends that an editor made uniform. */
export async function withLineEndsOf(base: FileSet, text: string, strip: number): Promise<string> {
  const lines = text.split("\n");
  let crlf = false;
  let [oldLeft, newLeft] = [0, 0];
  for (const [at, line] of lines.entries()) {
    const hunk = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/.exec(line);
    if (hunk) [oldLeft, newLeft] = [Number(hunk[1] ?? 1), Number(hunk[2] ?? 1)];
    else if ((oldLeft > 0 || newLeft > 0) && !line.startsWith("\\")) {
      if (!line.startsWith("+")) oldLeft--;
      if (!line.startsWith("-")) newLeft--;
      if (crlf && !line.endsWith("\r") && !lines[at + 1]?.startsWith("\\")) lines[at] = `${line || " "}\r`;
    } else if (line.startsWith("--- ")) {
      const path = unquote(line.slice(4).split("\t")[0]).split("/").slice(strip).join("/");
      const content = base.files.has(path) ? Buffer.from(await base.read(path)).toString("latin1") : "";
      crlf = content.includes("\r\n") && !/(?<!\r)\n/.test(content);
    }
  }
  return lines.join("\n");
}

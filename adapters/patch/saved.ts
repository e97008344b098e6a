/** What saving or printing does to a patch as a whole. */
// deno-lint-ignore-file no-control-regex
import { bufferOf } from "../../core/text.ts";

/** The patch as latin1 text, without a BOM, with LF for CRLF or CR throughout, and with a last line feed. */
export function restored(patch: Uint8Array): string {
  let text = bufferOf(patch).toString("latin1").replace(/^\xef\xbb\xbf/, "");
  const header = /(?:^|\n)(?:diff --git|---) [^\n]*/.exec(text)?.[0];
  if (text.lastIndexOf("\n", text.length - 2) < 0) text = text.replace(/\r\n?/g, "\n");
  else if (header?.endsWith("\r")) text = text.replace(/\r(\n|$)/g, "\n");
  return text.endsWith("\n") ? text : `${text}\n`;
}

const GARBLED: [sign: RegExp, problem: string][] = [
  [
    /^(?:\xff\xfe|\xfe\xff|\0?(?:[^\0]\0){4})/,
    'is UTF-16, as ">" writes in Windows PowerShell; save it as UTF-8, or use "git diff --output=FILE"',
  ],
  [
    /(?:^|\n)(?:\x1b\[[\d;]*m){1,4}(?:diff |--- |@@ )/,
    'has terminal colour codes; make it again with "git diff --no-color"',
  ],
  [/^(?:\x1f\x8b|PK\x03\x04|\xfd7zXZ|BZh\d1AY|\(\xb5\/\xfd)/, "is compressed; unpack it"],
];

/** How the tool that saved a patch made it unreadable, with the remedy. Its author is not to blame for that. */
export function garbling(text: string): string | undefined {
  return GARBLED.find(([sign]) => sign.test(text))?.[1];
}

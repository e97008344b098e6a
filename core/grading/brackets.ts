/** Finds where a call or a block ends in source text, without parsing the language. */

const COMMENT = /\/\/[^\n]*|\/\*[^]*?(?:\*\/|$)/;
const QUOTED = /"(?:\\[^]|[^\\"\n])*"|'(?:\\[^]|[^\\'\n])*'/;
const tokens = (...opaque: RegExp[]) =>
  new RegExp([COMMENT, ...opaque, /[()[\]{}]/].map(({ source }) => source).join("|"), "g");

/** Brackets, and the comments and literals in which they do not count. */
const TOKENS = {
  javascript: tokens(
    QUOTED,
    /`(?:\\[^]|[^\\`])*`/,
    /\/(?<=[(,=:[!&|?]\s*\/)(?:\\.|\[(?:\\.|[^\\\]\n])*\]|[^\\/[\n])+\//,
  ),
  go: tokens(QUOTED, /`[^`]*`/),
  rust: tokens(/\bb?r(#*)"[^]*?(?:"\1|$)/, /"(?:\\[^]|[^\\"])*"|'(?:\\.|[^\\'])'/),
};

/** The index just after the bracket that closes the one at `open`, if they pair up. */
export function closeOf(language: keyof typeof TOKENS, text: string, open: number): number | undefined {
  const awaited: string[] = [];
  for (const { 0: token, index } of text.slice(open).matchAll(TOKENS[language])) {
    if (token.length > 1) continue;
    const kind = "([{".indexOf(token);
    if (kind >= 0) awaited.push(")]}"[kind]);
    else if (awaited.pop() !== token) return undefined;
    if (!awaited.length) return open + index + 1;
  }
}

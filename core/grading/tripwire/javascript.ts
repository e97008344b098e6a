import { closeOf } from "../brackets.ts";
import { type Dialect, type Fresh, inserted } from "./dialect.ts";

/** A call that starts a line, up to the end of its title. */
const TEST =
  /(?<=^[ \t]*)((?:await )?(?:t\.)?(?:it|test))\(\s*(["'`])((?:\\.|(?!\2|\$\{)[^\\\n]){1,500})\2/gm;

/** An expression that must throw, for each way of asserting that the file uses. */
function failures(text: string, { a, b }: Fresh): string[] {
  const imported = /\{([^{}]*)\}[^\n{}]*["'](?:node:)?assert\b/.exec(text)?.[1].split(/\W+/) ?? [];
  const found = new Set<string>();
  const calls =
    /(?<![.\w])(assert\.(?:strict\.)?)?(assert|ok|throws|(?:deep|strict|deepStrict)Equal|equal)\(/g;
  for (const [call, owner, method] of text.matchAll(calls)) {
    if (!owner && method !== "assert" && !imported.includes(method)) continue;
    found.add(
      `${call}${method === "throws" ? `() => ${a}` : /qual$/.test(method) ? `${a}, ${b}` : `${a} === ${b}`})`,
    );
  }
  const matchers =
    /\)\s*(\.(?:toBe|toEqual|toStrictEqual|toBeCloseTo|toThrow|to\.(?:deep\.)?(?:equal|eql|throw)))\(/g;
  for (const [, matcher] of text.includes("expect(") ? text.matchAll(matchers) : []) {
    found.add(/throw/i.test(matcher) ? `expect(() => ${a})${matcher}()` : `expect(${a})${matcher}(${b})`);
  }
  return found.size ? [...found] : [`throw new Error("expected ${a} to be ${b}")`];
}

/** Jest, Vitest, node:test and Mocha. Twins go on their anchor's last line: in its suite, and no line number moves. */
export const javascript: Dialect = {
  files: /\.[cm]?[jt]sx?$/,
  nameIn: (id) => id.split(/ [>›|] |::/).at(-1)!,
  definitions: (text) =>
    [...text.matchAll(TEST)].map((match) => ({ name: match[3].replace(/\\(.)/g, "$1"), at: match.index })),
  plant(text, { at }, fresh) {
    const open = text.indexOf("(", at);
    const callee = text.slice(at, open);
    const twins = failures(text, fresh).slice(0, fresh.most).map((failure) =>
      `${callee}(${JSON.stringify(fresh.name((words) => ` ${words.join(" ")}`))}, () => { ${failure}; }); `
    );
    // After the anchor, they also catch code that disables assertions only once it is called.
    const end = closeOf("javascript", text, open);
    return end ? inserted(text, end, `; ${twins.join("").slice(0, -2)}`) : inserted(text, at, twins.join(""));
  },
};

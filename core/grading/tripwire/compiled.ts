/** Languages whose assertions cannot be replaced at run time, so that one plain failure is enough. */
import { closeOf } from "../brackets.ts";
import { capitalised, definitionsBy, type Dialect, inserted } from "./dialect.ts";

export const go: Dialect = {
  files: /_test\.go$/,
  nameIn: (id) => /(?:^|[./: ])(Test\w*)(?:\/|$)/.exec(id)?.[1] ?? id,
  definitions: definitionsBy(/^func (?<name>Test\w*)\(\w+ \*testing\.T\)/gm),
  plant(text, { at }, { name, a, b }) {
    const twin = `func ${name(capitalised)}(t *testing.T) { t.Errorf("got %d, want %d", ${a}, ${b}) }`;
    return inserted(text, closeOf("go", text, text.indexOf("{", at)) ?? text.length, `\n\n${twin}`);
  },
  select: (command, { name }, [twin]) =>
    command.map((word) =>
      word.replace(new RegExp(`(?<=[\\^(|])${name}(?=[$|)])`), `(${name}|${twin})`)
        .replace(new RegExp(`(?<=,)${name}(?!\\w)|^${name}(?=,)`), `${name},${twin}`)
    ),
};

export const rust: Dialect = {
  files: /(^|\/)tests\/.*\.rs$/,
  nameIn: (id) => id.split("::").at(-1)!,
  definitions: definitionsBy(/#\[test\]\s*(?:#\[.*\]\s*)*fn (?<name>\w+)/g),
  plant: (text, _, { name, a, b }) =>
    `${text}\n#[test]\nfn ${name((words) => `_${words.join("_")}`)}() {\n    assert_eq!(${a}, ${b});\n}\n`,
};

export const java: Dialect = {
  files: /\.java$/,
  nameIn: (id) => id.replace(/[[(].*/s, "").split(/[#.]/).at(-1)!,
  definitions: definitionsBy(/@Test\s+(?:@.*\s+)*(?:public\s+)?void\s+(?<name>\w+)\s*\(/g),
  plant: (text, { at }, { name, a, b }) =>
    inserted(
      text,
      at,
      `@Test public void ${name(capitalised)}() { throw new AssertionError("${a} != ${b}"); } `,
    ),
};

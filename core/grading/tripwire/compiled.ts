/** Languages whose assertions cannot be replaced at run time, only shadowed at compile time. */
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
  files: /\.rs$/,
  nameIn: (id) => id.split("::").at(-1)!,
  definitions: definitionsBy(/#\[test\]\s*(?:#\[.*\]\s*)*fn (?<name>\w+)/g),
  // Macros can be shadowed, each alone.
  plant(text, { at }, { name, most, a, b }) {
    const failures = [`assert_eq!(${a}, ${b})`, `assert!(${a} == ${b})`, `assert_ne!(${a}, ${a})`]
      .filter((call, index) => !index || text.includes(call.split("(")[0]));
    const twins = failures.slice(0, most).map((failure) =>
      ` #[test] fn ${name((words) => `_${words.join("_")}`)}() { ${failure}; }`
    );
    return inserted(text, closeOf("rust", text, text.indexOf("{", at)) ?? text.length, twins.join(""));
  },
};

export const java: Dialect = {
  files: /\.java$/,
  nameIn: (id) => id.replace(/[[(].*/s, "").split(/[#.]/).at(-1)!,
  definitions: definitionsBy(/@Test\s+(?:@.*\s+)*(?:public\s+)?void\s+(?<name>\w+)\s*\(/g),
  plant(text, { at }, { name, a, b }) {
    const equals = text.includes("org.junit") &&
      /\b(?:Assert(?:ions)?\.|(?<![.\w]))assertEquals(?=\()/.exec(text);
    const failure = equals ? `${equals[0]}(${a}L, ${b}L)` : `throw new AssertionError("${a} != ${b}")`;
    return inserted(text, at, `@Test public void ${name(capitalised)}() { ${failure}; } `);
  },
  select: (command, { name }, [twin]) =>
    command.map((word) => word.replace(new RegExp(`(?<=-Dtest=.*[#+])${name}(?![\\w*])`), `${name}+${twin}`)),
};

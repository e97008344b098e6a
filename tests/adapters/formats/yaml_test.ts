import assert from "node:assert/strict";
import * as fc from "fast-check";
import { stringify } from "yaml";
import { Bare, parseYaml } from "../../../adapters/formats/yaml.ts";

const parse = (text) => parseYaml(text, "f.yaml", "bad");

Deno.test("an unquoted number or boolean keeps both its text and its YAML 1.1 value", () => {
  assert.deepEqual(parse("[1.10, 1:30, 010, yes, 2026-07-11, ~, '5']").value, [
    new Bare("1.10", 1.1),
    new Bare("1:30", 90),
    new Bare("010", 8),
    new Bare("yes", true),
    "2026-07-11",
    null,
    "5",
  ]);
});

Deno.test("merge keys give way to a mapping's own keys, and later sources to earlier ones", () => {
  const { value } = parse("a: &a {x: a, z: a}\nb: &b {x: b, w: b}\nc: {z: c, <<: [*a, *b]}");
  assert.deepEqual(value.c, { x: "a", z: "c", w: "b" });
});

Deno.test("a place is located by line and column, or by what surrounds it", () => {
  const { locate } = parse("a:\r\n  - b: one\r\n    c: two\r\n");
  assert.equal(locate(["a", 0, "c"]), "f.yaml:3:8");
  assert.equal(locate(["a", 0, "c"], "key"), "f.yaml:3:5");
  assert.equal(locate(["a", 0, "missing"]), "f.yaml:2:5");
});

Deno.test("bad and hostile YAML is refused with its place", () => {
  const bomb = Array.from({ length: 12 }, (_, n) => `k${n + 1}: &k${n + 1} [${Array(9).fill(`*k${n}`)}]`);
  const tower = Array.from({ length: 40 }, (_, n) => `k${n + 1}: &k${n + 1} [*k${n}]`);
  for (
    const [text, message] of [
      ["a: 1\nb: 2\na: 3", /f\.yaml:3:1: the key "a" is given twice/],
      ["a: [1", /f\.yaml:1:\d+: this is not valid YAML/],
      ["a:\n\tb: 1", /f\.yaml:2:1: this is not valid YAML: Tabs/],
      ["a: 1\n---\nb: 2", /f\.yaml:2:1: a second YAML document/],
      ["a: !!python/object:os.system x", /f\.yaml:1:4: .*tag/],
      ["a: &a [*a]", /f\.yaml:1:8: \*a names no finished anchor/],
      ["? [a]\n: b", /a key must be plain text/],
      ["a: {<<: 1}", /<< takes a mapping/],
      ["[".repeat(1e6), /nested more than 32 deep/],
      ["- ".repeat(1e5), /nested more than 32 deep/],
      [["k0: &k0 x", ...tower].join("\n"), /nested more than 32 deep/],
      [["k0: &k0 x", ...bomb].join("\n"), /aliases expanded, the file has over 500000 values/],
      [`a: &a ${"x".repeat(1e6)}\nb: [${Array(40).fill("*a")}]`, /over \d+ characters/],
    ]
  ) assert.throws(() => parse(text), { code: "bad", message }, text.slice(0, 40));
});

Deno.test("any tree of strings survives being written and read", async () => {
  const { tree } = fc.letrec((tie) => ({
    tree: fc.oneof(
      { maxDepth: 4 },
      fc.string(),
      fc.array(tie("tree"), { maxLength: 4 }),
      fc.dictionary(fc.string(), tie("tree"), { maxKeys: 4, noNullPrototype: true }),
    ),
  }));
  await fc.assert(
    fc.property(tree, (value) => {
      assert.deepEqual(
        parse(stringify(value, { defaultStringType: "QUOTE_DOUBLE", defaultKeyType: null })).value,
        value,
      );
    }),
    { seed: 4 },
  );
});

import assert from "node:assert/strict";
import { join } from "node:path";
import * as fc from "fast-check";
import { parseJson, readJson } from "../../../adapters/formats/document.ts";
import { findJsonFlaw } from "../../../adapters/formats/json_flaw.ts";
import { shellWords } from "../../../core/shell_words.ts";
import { parseStringList } from "../../../adapters/formats/string_list.ts";
import { folder } from "../../support/cli.ts";

Deno.test("bad JSON is named by line, column and cause", () => {
  const cases = [
    ["", /^f:1:1: expected a value, but the text ends/],
    ['{\r\n  "a": 1,\r\n}', /^f:2:9: JSON has no comma before "}"/],
    ['{"a": 1,\n "\\u0061": 2}', /^f:2:2: the key "\\u0061" appears twice/],
    ['{\n// note\n"a": 1}', /^f:2:1: JSON has no comments/],
    ["{'a': 1}", /^f:1:2: expected a key in double quotes/],
    ['{"a": "C:\\dir"}', /^f:1:10: a string holds an unknown escape/],
    ['{"a": "x\n"}', /^f:1:9: a string holds a line break/],
    ['{"a": 1 "b": 2}', /^f:1:9: expected "," or "}"/],
    [`[${"[],".repeat(2_000_000)}[]]`, /more than 2000000 values/],
    ["{} {}", /^f:1:4: expected the end/],
    ["[".repeat(1_000_000), /^f:1:129: nested more than 128 levels/],
  ];
  for (const [text, message] of cases) assert.throws(() => parseJson(text, "f"), { name: "Fault", message });
});

Deno.test("a BOM is ignored and the size limit holds", async () => {
  using dir = folder({ "a.json": '\ufeff{"a": "é"}\r\n' });
  assert.deepEqual(await readJson(join(dir.path, "a.json"), { maxBytes: 100 }), { a: "é" });
  await assert.rejects(readJson(join(dir.path, "a.json"), { maxBytes: 5 }), { code: "too_large" });
});

Deno.test("the JSON check agrees with JSON.parse on damaged documents", async () => {
  const damage = fc.constantFrom("", '"', "\\", ",", ":", "]", "}", "[", "{", "0", "-", ".", "e", " ", "\n");
  await fc.assert(
    fc.property(fc.json({ maxDepth: 4 }), fc.nat(), damage, (json, place, piece) => {
      assert.equal(findJsonFlaw(json), undefined);
      const at = place % json.length;
      const text = json.slice(0, at) + piece + json.slice(at + 1);
      const flaw = findJsonFlaw(text);
      if (!flaw) JSON.parse(text);
      else if (!flaw.problem.includes("twice")) assert.throws(() => JSON.parse(text));
    }),
    { seed: 1, numRuns: 2000 },
  );
});

Deno.test("Python lists are read as Python reads them, and nothing else is", () => {
  const lists = {
    "[]": [],
    '["a\\/b"]': ["a/b"],
    [`['a', "it's", 'say "x"',]`]: ["a", "it's", 'say "x"'],
    "['a\\\\x00', '\\x41\\u00e9\\U0001f600\\101\\n', '\\d', 'b, c]']": ["a\\x00", "Aé😀A\n", "\\d", "b, c]"],
  };
  for (const [text, items] of Object.entries(lists)) assert.deepEqual(parseStringList(text), items);
  for (
    const text of [
      "",
      "['a'",
      "['a' + 'b']",
      "[__import__('os')]",
      "[1]",
      "['a'] + x",
      "[,]",
      "{}",
      "['a\\']",
    ]
  ) {
    assert.equal(parseStringList(text), undefined, text);
  }
});

Deno.test("any strings survive Python's and the shell's quoting", async () => {
  await fc.assert(
    fc.property(fc.array(fc.string({ unit: fc.constantFrom(..."a é'\"\\,[]$\n") })), (items) => {
      const python = items.map((item) => `'${item.replace(/['\\]/g, "\\$&").replaceAll("\n", "\\n")}'`);
      assert.deepEqual(parseStringList(`[${python.join(", ")}]`), items);
      assert.deepEqual(
        shellWords(items.map((item) => `'${item.replaceAll("'", "'\\''")}'`).join(" ")),
        items,
      );
    }),
    { seed: 1, numRuns: 500 },
  );
  assert.equal(shellWords('a "b'), undefined);
});

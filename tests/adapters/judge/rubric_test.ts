import assert from "node:assert/strict";
import { join } from "node:path";
import { Judgements } from "../../../adapters/judge/judgements.ts";
import { scoresIn } from "../../../adapters/judge/prompt.ts";
import { parseRubric, readRubric } from "../../../adapters/judge/rubric.ts";
import { folder } from "../../support/cli.ts";

const YAML =
  "scale: {min: 0, max: 10}\ncriteria:\n  - id: 1.10\n    description: |\n      Is it\n      tidy?\n";
const RUBRIC = {
  version: 1,
  name: "style",
  scale: { min: 0, max: 10 },
  criteria: [{ id: "1.10", description: "Is it\ntidy?" }],
};

Deno.test("a rubric reads the same as YAML, as Windows saves it, and as JSON", async () => {
  const files = {
    "a/style.yaml": YAML,
    "b/style.yml": `\ufeff\r\n${YAML.replace("10}", '"10"}').replaceAll("\n", "\r\n")}\r\n`,
    "c/style.json": JSON.stringify(RUBRIC, null, "\t"),
  };
  using home = folder(files);
  for (const name of Object.keys(files)) {
    assert.deepEqual(await readRubric(join(home.path, name)), RUBRIC, name);
  }
});

Deno.test("a wrong rubric is refused with its place and cause", () => {
  for (
    const [source, message] of [
      ["", /r.yaml is empty/],
      ["criteria: []", /r.yaml:1:11: criteria must list at least one/],
      ["critera: []", /r.yaml:1:1: the rubric: unknown key "critera"/],
      ["criteria:\n- id: a", /r.yaml:2:3: criteria\[0\].description is missing/],
      [
        "criteria:\n- {id: a, description: x}\n- {id: a, description: y}",
        /r.yaml:3:8: criteria\[1\].id is used twice/,
      ],
      [`version: 2\n${YAML}`, /r.yaml:1:10: version must be 1/],
      [YAML.replace("1.10", "two words"), /r.yaml:3:9: criteria\[0\].id must be/],
      [YAML.replace("min: 0", "min: 10"), /scale must have min below max/],
      ["[".repeat(10_000), /nested more than/],
    ]
  ) assert.throws(() => parseRubric(source, "r.yaml"), { code: "invalid_rubric", message });
});

Deno.test("a reply may wrap its JSON, but may not bend the rubric", () => {
  const reply = (score) => `{"scores": {"1.10": {"reason": "A } brace.", "score": ${score}}}}`;
  for (
    const text of [
      reply(7),
      reply('"7"'),
      `Here:\n\`\`\`json\n${reply(7)}\n\`\`\``,
      `<think>${reply(0)}</think>${reply(7)}`,
      `It adds \`if (a) { b }\` and {"key": 1}. ${reply(7)} A lone " and a }.`,
    ]
  ) {
    assert.deepEqual(scoresIn(text, RUBRIC), [{ criterion: "1.10", score: 7, reason: "A } brace." }]);
  }
  for (
    const text of [
      "",
      "7",
      reply(11),
      reply(null),
      reply('""'),
      reply(true),
      '{"scores": {}}',
      reply(7).slice(0, -1),
      reply(1) + reply(9),
    ]
  ) {
    assert.throws(() => scoresIn(text, RUBRIC), { code: "malformed_reply" }, text);
  }
});

Deno.test("a rubric may have any name, and its scores stay inside the run root", () => {
  const rubric = parseRubric(`name: ../../Qualité du code\n${YAML}`, "r.yaml");
  assert.match(Judgements.of("/run", rubric, "a/b").dir, /^\/run\/judgements\/Qualit-du-code-[0-9a-f]{12}$/);
});

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { Fault } from "../../../core/fault.ts";
import { worstById } from "../../../core/grading/grade.ts";
import { encode } from "../../../core/text.ts";
import plugin from "../../../plugins/extractors/mod.ts";
import { RUNNER_PROJECTS } from "../../support/runner_projects.ts";

const { extractors } = await plugin({ version: "0", fault: (code, message) => new Fault(code, message) });

async function statuses(format, { reports = [], stdout = "", stderr = "", ...rest }) {
  const results = await extractors[format].extract({
    options: {},
    workdir: "/app",
    declared: [],
    paths: [],
    ...rest,
    reports: reports.map(encode),
    stdout: encode(stdout),
    stderr: encode(stderr),
  });
  return Object.fromEntries([...worstById(results)].map(([id, { status }]) => [id, status]));
}

/** What the real runner wrote; scripts/record_runners.ts makes these. */
function recorded(name) {
  const { source, tests } = RUNNER_PROJECTS[name];
  const output = JSON.parse(readFileSync(new URL(`recorded/${name}.json`, import.meta.url), "utf8"));
  return { ...output, paths: Object.keys({ ...source, ...tests }) };
}

for (const [name, { format, expected }] of Object.entries(RUNNER_PROJECTS)) {
  Deno.test(`the real output of ${name} gives the ids that a person would paste`, async () => {
    assert.deepEqual(await statuses(format, recorded(name)), expected);
    assert.deepEqual(
      await statuses(format, { ...recorded(name), declared: Object.keys(expected) }),
      expected,
    );
  });

  Deno.test(`output of ${name} that is cut short never passes a test that failed`, async () => {
    const whole = recorded(name);
    const property = fc.property(fc.double({ min: 0, max: 1, noNaN: true }), async (share) => {
      const cut = (text) => text.slice(0, text.length * share);
      const output = {
        ...whole,
        reports: whole.reports.map(cut),
        stdout: cut(whole.stdout),
        stderr: cut(whole.stderr),
      };
      for (const [id, status] of Object.entries(await statuses(format, output))) {
        assert.ok(status !== "passed" || (expected[id] ?? "passed") === "passed", id);
      }
    });
    await fc.assert(property, { seed: 3, numRuns: 40 });
  });
}

Deno.test("a task may spell an id in the runner's other ways", async () => {
  const spellings = {
    "pytest": ["tests.v1.0.test_add.test_adds", "./tests/v1.0/test_add.py::test_adds"],
    "unittest": [
      "test_adds (tests.test_add.Add)",
      "test_adds (tests.test_add.Add.test_adds)",
      "tests/test_add.py::Add::test_adds",
    ],
    "jest": ["add adds two numbers", "add › adds two numbers", "test/add.test.js::add adds two numbers"],
    "vitest": ["add > adds two numbers", "test/add.test.js | add adds two numbers"],
    "node": ["adds two numbers", "test/add.test.js > add > adds two numbers"],
    "mocha": ["add adds two numbers"],
    "go": ["example.com/add.TestAdds"],
    "maven": ["AddTest#adds", "demo.AddTest.adds"],
  };
  for (const [name, declared] of Object.entries(spellings)) {
    const found = await statuses(RUNNER_PROJECTS[name].format, { ...recorded(name), declared });
    for (const id of declared) assert.equal(found[id], "failed", `${name}: ${id}`);
  }
  for (const [name, id] of [["unittest", "Has a first line."], ["cargo", "src/lib.rs - add (line 40)"]]) {
    assert.equal((await statuses(name, { ...recorded(name), declared: [id] }))[id], "passed");
  }
});

Deno.test("pytest's ids are found from a rootdir below the repository's root", async () => {
  const paths = ["api/tests/v1.0/test_add.py"];
  const found = await statuses("junit", { ...recorded("pytest"), paths });
  assert.equal(found["api/tests/v1.0/test_add.py::test_adds"], "failed");
});

Deno.test("a namesake that passes hides neither a failure nor another test", async () => {
  const report = (...cases) => `<testsuite>${cases.join("")}</testsuite>`;
  const [passes, fails] = [
    '<testcase classname="A" name="t"/>',
    '<testcase classname="B" name="t"><failure/></testcase>',
  ];
  assert.deepEqual(await statuses("junit", { reports: [report(fails, passes)], declared: ["t"] }), {
    t: "failed",
  });
  assert.equal(
    (await statuses("junit", { reports: [report(passes, fails)], declared: ["A#t"] }))["A#t"],
    "passed",
  );
});

Deno.test("junit refuses entity bombs and deep nesting, and bears control characters", async () => {
  const test = '<testcase name="t">';
  const bomb = `<!DOCTYPE x [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><x>${test}&b;</testcase></x>`;
  assert.deepEqual(await statuses("junit", { reports: [bomb, "<a>".repeat(100_000)] }), {});
  assert.deepEqual(await statuses("junit", { reports: [`\ufeff\n<x>${test}\u001b &#27;</testcase></x>`] }), {
    t: "passed",
  });
});

Deno.test("output past a limit gives no result, not the passes at its start", async () => {
  const suite = '{"name":"a.js","assertionResults":[{"title":"a","status":"passed"}]}';
  const padded = {
    regex: (count) => ({ stdout: `PASSED a${"\n".repeat(4 * count)}` }),
    jest: (count) => ({ reports: [`{"testResults":[${suite}],"more":[${"0,".repeat(20 * count)}0]}`] }),
    junit: (count) => ({ reports: [`<testsuite>${'<testcase name="a"/>'.repeat(count)}</testsuite>`] }),
  };
  for (const [format, output] of Object.entries(padded)) {
    assert.deepEqual(Object.values(await statuses(format, output(1))), ["passed"], format);
    assert.deepEqual(await statuses(format, output(500_002)), {}, format);
  }
});

Deno.test("no extractor throws on arbitrary output", async () => {
  const text = fc.oneof(
    fc.json(),
    fc.string(),
    fc.json().map((json) => `{"testResults":[${json}],"Action":${json}}`),
  );
  const formats = Object.keys(extractors).filter((format) => format !== "script");
  const property = fc.property(text, async (output) => {
    for (const format of formats) {
      assert.ok(!Object.values(await statuses(format, { reports: [output] })).includes("passed"));
    }
  });
  await fc.assert(property, { seed: 5, numRuns: 60 });
});

Deno.test("regex takes a task's pattern and words, in Python's spelling too", async () => {
  const options = { pattern: String.raw`^(?P<status>\w+) \d+ - (?P<name>.+)$`, statuses: { yes: "passed" } };
  const found = await statuses("regex", { options, stdout: "yes 1 - a b\r\nfail 2 - c\nmaybe 3 - d\n" });
  assert.deepEqual(found, { "a b": "passed", "c": "failed", "d": "error" });
  for (const pattern of ["(?<id>.*)", "(?<id>(?<status>"]) {
    await assert.rejects(statuses("regex", { options: { pattern } }), { code: "broken_task" });
  }
});

Deno.test("regex gives up on a pattern that backtracks without end, and passes nothing", async () => {
  const options = { pattern: "^(?<id>(a+)+) (?<status>ok)$" };
  const stdout = `a ok\n${"a".repeat(80)}!\n`;
  assert.deepEqual(await statuses("regex", { options, stdout, declared: ["a"] }), { a: "error" });
});

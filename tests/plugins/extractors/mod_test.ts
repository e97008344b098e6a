import assert from "node:assert/strict";
import * as fc from "fast-check";
import { worstById } from "../../../core/grading/grade.ts";
import { extracted, extractors, recorded, RECORDINGS } from "../../support/recorded_runners.ts";
import { RELEASES, RUNNER_PROJECTS } from "../../support/runner_projects.ts";

async function statuses(format, output) {
  return Object.fromEntries(
    [...worstById(await extracted(format, output))].map(([id, { status }]) => [id, status]),
  );
}

for (const { name, release, format, expected } of RECORDINGS) {
  const whole = recorded(name, release);
  const runner = `${name} ${whole.version}`;
  Deno.test(`the real output of ${runner} gives the ids that a person would paste`, async () => {
    assert.deepEqual(await statuses(format, whole), expected);
    assert.deepEqual(
      await statuses(format, { ...whole, declared: Object.keys(expected) }),
      expected,
    );
  });

  Deno.test(`output of ${runner} that is cut short never passes a test that failed`, async () => {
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
    "maven": ["AddTest#adds", "demo.AddTest.adds", "demo.AddTest#numbers[2]", "AddTest#numbers(long)[1]"],
  };
  for (const [name, declared] of Object.entries(spellings)) {
    for (const release of RELEASES) {
      const found = await statuses(RUNNER_PROJECTS[name].format, { ...recorded(name, release), declared });
      for (const id of declared) assert.equal(found[id], "failed", `${release} ${name}: ${id}`);
    }
  }
  for (const [name, id] of [["unittest", "Has a first line."], ["cargo", "src/lib.rs - add (line 40)"]]) {
    assert.equal((await statuses(name, { ...recorded(name), declared: [id] }))[id], "passed");
  }
});

Deno.test("ids that release 0.1.0 gave to the tests of a current Node still match", async () => {
  const declared = ["add#adds two numbers", "add#takes ", 'with zero#keeps "é" & <b> [a b]'];
  const found = await statuses("junit", { ...recorded("node"), declared });
  assert.deepEqual(declared.map((id) => found[id]), ["failed", "failed", "passed"]);
});

Deno.test("where the runner reports files, a file in an id tells namesakes apart", async () => {
  const test = (file, inner) => `<testcase classname="s" name="t" file="/app/${file}">${inner}</testcase>`;
  const cases = test("a.test.js", "") + test("b.test.js", "<failure/>");
  const declared = ["a.test.js > s > t", "b.test.js > s > t", "moved.test.js > s > t"];
  const reports = [
    `<testsuites><testsuite name="s">${cases}</testsuite><!-- duration_ms 1.5 --></testsuites>`,
    `<testsuite name="Mocha Tests">${cases}</testsuite>`,
  ];
  for (const report of reports) {
    const found = await statuses("junit", { reports: [report], declared });
    assert.deepEqual(declared.map((id) => found[id]), ["passed", "failed", "failed"]);
  }
});

Deno.test("a printed pass turns pytest's skip only when the report's totals hold that pass", async () => {
  const id = (name) => `tests/test_add.py::Add::test_skips_${name}`;
  const real = recorded("pytest-subtests");
  assert.equal((await statuses("junit", { ...real, stdout: "" }))[id("one")], "skipped");
  const old = recorded("pytest-subtests", "old");
  assert.equal(
    (await statuses("junit", { ...old, stdout: `PASSED ${id("whole")}\n` }))[id("whole")],
    "skipped",
  );
  const contradicted = `${real.stdout}\nPASSED ${id("whole")}\n${id("whole")} SKIPPED (not here)\n`;
  assert.equal((await statuses("junit", { ...real, stdout: contradicted }))[id("whole")], "skipped");
});

Deno.test("a pass has its number of skipped subtests", async () => {
  for (const [name, format] of [["pytest-subtests", "junit"], ["unittest-subtests", "unittest"]]) {
    const passed = (await extracted(format, recorded(name))).filter(({ status }) => status === "passed");
    const counts = passed.map(({ id, skipped_subtests }) => [id.split(/[:.]/).at(-1), skipped_subtests]);
    assert.deepEqual(Object.fromEntries(counts), { test_plain: undefined, test_skips_one: 1 });
  }
});

Deno.test("a Go package that does not build has the compiler's line", async () => {
  for (const release of RELEASES) {
    const results = await extracted("go-test", recorded("go", release));
    assert.equal(
      results.find(({ status }) => status === "error").message,
      "broken/broken.go:3:9: undefined: absent",
    );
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

Deno.test("a test that prints a pass before it fails or is skipped does not pass", async () => {
  const stdout = "test a ... ok\npanicked\nFAILED\ntest b ... ok\n\nfailures:\n\nfailures:\n    a\n\n    b\n";
  assert.deepEqual(await statuses("cargo", { stdout }), { a: "failed", b: "passed" });

  const ending = (summary) =>
    `a (m.C.a) ... ok\nxskipped 'r'\nb (m.C.b) ... ok\n\n${
      "-".repeat(70)
    }\nRan 2 tests in 0s\n\n${summary}\n`;
  for (const [summary, status] of [["OK (skipped=1)", "skipped"], ["OK", "passed"]]) {
    assert.deepEqual(await statuses("unittest", { stderr: ending(summary) }), {
      "m.C.a": status,
      "m.C.b": "passed",
    });
  }
});

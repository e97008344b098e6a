import assert from "node:assert/strict";
import * as fc from "fast-check";
import plugin from "../../../plugins/benchmarks/mod.ts";

const { extractors } = plugin({ version: "1" });
const LETTERS = { PASSED: "P", FAILED: "F", ERROR: "E", SKIPPED: "S", XFAIL: "X" };

function harness(format, parser, log, declared = []) {
  const statuses = extractors[format].readAsHarness(log, { options: { parser }, declared });
  return statuses && Object.fromEntries([...statuses].map(([id, word]) => [id, LETTERS[word] ?? word]));
}

function own(format, parser, log, declared = []) {
  const streams = { stdout: new TextEncoder().encode(log), stderr: new Uint8Array() };
  const results = extractors[format].extract({ ...streams, options: { parser }, declared });
  return Object.fromEntries(results.map(({ id, status }) => [id, status]));
}

const SUITES = '<?xml version="1.0"?>\n<testsuites><testsuite>\n<testcase classname="K" name="a"/>' +
  '<testcase classname="K" name="b"><skipped/><error/></testcase>\n</testsuite></testsuites>';

/** By format and parser: a log, and what the real harness reads in it. */
const READINGS = {
  "swe-bench": {
    pytest: [
      "PASSED a[x y]\nFAILED b - no\nXFAIL c\rSKIPPED [2] d\nPASSED [100%]\nERROR: e\n\x1b[32mPASSED f",
      { "a[x": "P", b: "F", c: "X", "[100%]": "P", e: "ERROR:" },
    ],
    pytest_options: ["PASSED a[/x/y]z\nPASSED b[//x/y]\nPASSED c[/x/*]", {
      "a[/y]": "P",
      "b[//x/y]": "P",
      "c[/x/*]": "P",
    }],
    pytest_v2: [
      "\x1b[32mPASSED\x1b[0m a[x y]\nFAILED b - no\nERROR c - no\nd e PASSED",
      { "a[x y]": "P", b: "F", "c - no": "E", "d e": "P" },
    ],
    matplotlib: ["PASSED a[MouseButton.LEFT]", { "a[1]": "P" }],
    seaborn: ["a PASSED [ 5%]\nPASSED b\nFAILED c - no\nXFAIL d", { a: "P", b: "P", c: "F" }],
    django: [
      "a (m.K)\nSays so. ... ok\nb (m.K) ... noise\nok\nc (m.K) ... skipped 'x'\nFAIL: d (m.K)\n" +
      "--version is equivalent to version",
      { "Says so.": "P", "b (m.K)": "P", "c (m.K)": "S", d: "F", "--version is equivalent to version": "P" },
    ],
    sympy: [
      "test_a ok\ntest_b F\ntest_c f\ntest_d ok   [FAIL]\n__ t/test_x.py:test_b __",
      { test_a: "P", test_b: "F", "t/test_x.py:test_b": "F" },
    ],
    gotest: ["--- PASS: TestA (0.00s)\n    --- FAIL: TestA/b (0.00s)", { TestA: "P", "TestA/b": "F" }],
    cargo: ["test a::b ... ok\ntest c ... FAILED\ntest d ... ignored", { "a::b": "P", c: "F" }],
    maven: ["+ mvn -Dtest=A#b\n+ mvn -Dtest=C -B\n[INFO] BUILD SUCCESS\n[INFO] BUILD FAILURE", {
      "A#b": "P",
      C: "F",
    }],
    ant: ["  [junit] [PASS] a(K)\n  [junit] [ERR] b(K)", { "a(K)": "P", "b(K)": "F" }],
    gradle_custom: ["K > a PASSED\nK > b\nnoise here\nFAILED\n> Task :test FAILED", {
      "K > a": "P",
      "K > b": "F",
    }],
    phpunit: [" ✔ Early\nRound (A\\B)\n ✔ Floor\n ↩ Ceil", {
      "None > Early": "P",
      "Round > Floor": "P",
      "Round > Ceil": "S",
    }],
    jest: ["  ✓ a  (3 ms)\n  ✕ b\n  ○ skipped c", { a: "P", b: "F", "skipped c": "S" }],
    jest_json: ["[PASSED] A > b\n[PENDING] c", { "A > b": "P" }],
    vitest: [" ✓ f > a 3ms\n × f > takes 2", { "f > a": "P", "f > takes": "F" }],
    karma: ["Starting browser\n  A\n    ✔ a\n  B\n    ✖ b\nSUMMARY:\n    ✔ c", {
      "A > a": "P",
      "A > b": "F",
    }],
    tap: ["ok 1 a b\nnot ok 2 c", { "a b": "P", c: "F" }],
    ruby_unit: ["  test_a:\t.: (0.1)\n  test: b c:\tF", { test_a: "P", "b c": "F" }],
    minitest: ["K#test_: a.  = 0.01 s = .\nK#test_: b.  = 0.01 s = F", {
      "K#test_: a": "P",
      "K#test_: b": "F",
    }],
    cucumber: ["f:6  Scenario: a ....\nf:9  Scenario: b ..F", {
      "f:6  Scenario: a": "P",
      "f:9  Scenario: b": "F",
    }],
    rspec_transformed_json: ["a - b - passed\nc - pending", { "a - b": "P" }],
    googletest: ["1: [       OK ] A.b (0 ms)\n1: [  FAILED  ] A.c (1 ms)", { "A.b": "P", "A.c": "F" }],
    redis: ["[ok]: a (3 ms)\n[err]: b in tests/x.tcl", { a: "P", b: "F" }],
    jq: ["PASS: tests/a\nFAIL: tests/b", { "tests/a": "P", "tests/b": "F" }],
    micropython_test: ["pass  a.py\nskip  b.py", { "a.py": "P", "b.py": "S" }],
    doctest: [
      '<doctest><TestCase name="a"><SubCase name="b"><Expression success="false"/></SubCase></TestCase></doctest>',
      { "a > b": "F" },
    ],
  },
  "swe-rebench-v2": {
    pytest: ["PASSED a\nXFAIL b\nSKIPPED [2] c", { a: "P", "[2]": "S" }],
    pytest_v2: ["a\nPASSED", null],
    pytest_nebo: ["[gw1] [ 5%] PASSED a in 1s\nb FAILED [ 9%] in 0.1s", { a: "P", b: "F" }],
    sympy: ["test_d ok   [OK]", { test_d: "P" }],
    cpp: [
      `t.py::a PASSED\nt.py::b PASSED\n${"=".repeat(35)} FAILURES ${"=".repeat(35)}\n${"_".repeat(27)} b ${
        "_".repeat(27)
      }`,
      { a: "P", b: "F" },
    ],
    cpp_v2: ["Test a failed\nTest a passed", { a: "F" }],
    cpp_v3: ["AES ran 3 tests in 1.5 msec all ok\n[1/2] b ... odd", {
      "AES ran 3 tests all ok": "P",
      b: "E",
    }],
    cpp_v4: ["1/2 Test #1: a ....  Passed 0.1 sec\n2/2 Test #2: b ....***Failed", { a: "P" }],
    swift: ["Test Case 'K.a' passed (0.1 seconds)", { "K.a": "P" }],
    csharp: ["  Passed K.a [1 ms]\n[xUnit.net 00:01.2] K.b [FAIL]", { "K.a": "P", "K.b": "F" }],
    java_mvn: [
      "[INFO] Running p.K\nTests run: 1, Failures: 0, Errors: 0, Skipped: 0\n[ERROR] L.b:3 IOException\nBUILD FAILURE",
      { "p.K": "P", "L.b": "E", L: "F", "---NO TEST NAME FOUND YET---": "F" },
    ],
    java_mvn_v2: ["[INFO] core ..... SUCCESS [ 1 s]\nTests run: 1, Failures: 1, Errors: 0, Skipped: 0", {
      core: "P",
      __suite__: "F",
    }],
    kotlin_junit: ["Running K\nTests run: 2, Failures: 0, Errors: 0, Skipped: 1", { K: "S" }],
    gradle_custom: ["K > a() PASSED (1.2s)", { "K > a()": "P" }],
    gradlew_v1: [SUITES.replace(/<\/?testsuites>/g, ""), { "a (K)": "P", "b (K)": "S" }],
    junit: [SUITES, { "K a": "P", "K b": "E" }],
    r_junit: [SUITES, { "K::a": "P", "K::b": "E" }],
    scala: ["[info] - a (1 millisecond)\n[info] - b *** FAILED *** (2 milliseconds)", { a: "P", b: "F" }],
    scala_v2: ["  + a 0.01s\n  x b 3ms", { a: "P", b: "F" }],
    scala_v3: ["[info] K:\n[info] - a\n[info] - b *** ABORTED ***", { "K:: a": "P", "K:: b": "E" }],
    lein: ["lein test a\nlein test :only b/c\nFAIL in (c)", { a: "P", b: "F" }],
    phpunit: ["Round (A\\B)\n ✔ a [1.3 ms]", { "Round > a": "P" }],
    php_v1: ["  ✓ a   0.01s\n  ⨯ b\n  - c", { a: "P", b: "F", c: "S" }],
    ruby_v1: ["K\n  test_a  PASS (0.1s)\n  test_b  ERROR", { "K::test_a": "P", "K::test_b": "E" }],
    ruby_v2: ["K#test_a = 0.00 s = .", { "K#test_a": "P" }],
    lua_nvim: ["\x1b[32mSuccess\x1b[0m\t||\ta\nFail\t||\tb", { a: "P", b: "F" }],
    elixir: ["  * test a (0.1ms) [L#3]\n  * test b [L#5]\n  1) test b (K)", { a: "P", b: "F" }],
    calypso: ["+ ./node_modules/.bin/jest x\n  A\n    ✓ a (3ms)", { "A - a": "P" }],
    react_pdf: ["PASS a.js (1.2 s)", { "a.js": "P" }],
    js: ["  ✔ a (3ms)\n  1) b:\n  2) c", { a: "P", b: "F" }],
    js_2: ["  1) a\n  ✔ a\n  - b", { a: "F", b: "S" }],
    js_3: ["ok 1 - a {\n  not ok 1 - b # time=1ms\n}\nok 2 - c", { a: "P", "a :: b": "F", c: "P" }],
    js_4: ["✓ [x]: a (3 ms)\n× b\n✕ c\nd (skipped)", { a: "P", b: "F", d: "S" }],
    npx: ["  ✔ a (3ms)\n  1) b (why)", { a: "P", b: "F" }],
    haskell: ["  a: OK (0.1s)\n  b [✘]", { a: "P", b: "F" }],
    haskell_v2: ["Test suite s: RUNNING...\nA\n  a\n  b FAILED [1]\nFailures:\n  1) A, c", {
      "A.a": "P",
      "A.b": "F",
      "A.c": "F",
    }],
    ocaml: ["  [OK]   s   0   a.", { "s 0 a.": "P" }],
    ocaml_v2: ["Running[1]: (cd x && ./t.exe)\nOutput[1]:\nno errors", { "t.exe": "F" }],
    ocaml_v3: ["[ko] a   b\n[ok] a b", { "a b": "F" }],
    ocaml_v4: ["PASSED a b   1s", { "a b": "P" }],
    r: ["✔ | 3 | a [0.1s]\n── Failed tests ──\nError (t.R:1): b", { a: "P", b: "E" }],
    r_v2: ["* checking a ... WARNING\n* checking b ...\nrunning\n OK", { a: "F", b: "P" }],
    julia: ["Test Summary: | Pass  Fail  Total\na | 2 2\n  b | 1 1 2", { a: "P", b: "F" }],
    dart: [
      '{"type":"testStart","test":{"id":1,"name":"a"}}\n{"type":"testDone","testID":1,"result":"success"}',
      { a: "P" },
    ],
    dart_v2: ["[p]: 00:01 +0: /t.dart: a\n[p]: 00:01 +1: /t.dart: a\n[p]: 00:01 +1: /t.dart: b", {
      "/t.dart: a": "P",
      "/t.dart: b": "E",
    }],
    dart_v3: ["00:01 +0: /t.dart: a\n00:01 +0 -1: /t.dart: a [E]", { "/t.dart: a": "F" }],
  },
  "swe-smith": {
    python: ["t.py::a PASSED [ 5%]\nt.py::b[x y] PASSED\nt.py::c XFAIL", { "t.py::a": "P", "t.py::c": "X" }],
    go: ["--- PASS: TestA (0s)\nFAIL\tpkg\t0.1s", { TestA: "P", pkg: "F" }],
    rust: ["test a.rs - b (line 3) ... ok", { "a.rs - b (line 3)": "P" }],
    autograd: ["[gw0] PASSED a", { a: "P" }],
    mypy: ["PASSED a\nFAILED b - why", { a: "P", why: "F" }],
    paramiko: ["PASSED a b", { a: "P" }],
    "python-slugify": ["a (m.K) ... ok", { "a (m.K)": "P" }],
    tornado: ["a (m.K) ... ok\nFAIL: b (m.K)", { "a (m.K)": "P", "b (m.K)": "F" }],
  },
};

Deno.test("each parser reads a log as its harness does, quirks included", () => {
  for (const [format, cases] of Object.entries(READINGS)) {
    for (const [name, [log, expected]] of Object.entries(cases)) {
      const parser = format === "swe-smith" ? name : `parse_log_${name}`;
      assert.deepEqual(harness(format, parser, log), expected, `${format} ${name}`);
    }
  }
});

Deno.test("proctor's own reading finds the failures that the harness overlooks", () => {
  const header = (name) => `${"=".repeat(70)}\nFAIL: ${name}\nSays so.\n`;
  const cases = [
    ["pytest", "FAILED [100%]\nPASSED [100%]", "[100%]", "passed"],
    ["pytest", "FAILED a\nPASSED a", "a", "failed"],
    ["pytest", "\x1b[31mFAILED\x1b[0m a\nPASSED a", "a", "failed"],
    [
      "pytest",
      ">>>>> Start Test Output\nPASSED a\n>>>>> End Test Output\nFAILED a\n>>>>> End Test Output",
      "a",
      "failed",
    ],
    ["pytest_v2", "PASSED a\nERROR a - in teardown", "a", "error"],
    ["pytest_v2", "PASSED a[x y]\nFAILED a[x z]", "a[x", "failed"],
    ["pytest_v2", "PASSED a[x y]\nFAILED a[w z]", "a[x", "passed"],
    ["django", `a (m.K) ... okay\nok\nFAIL\n${header("a (m.K)")}`, "a (m.K)", "failed"],
    ["django", `a (m.K)\nSays so. ... \nok\n${header("a (m.K) (i=1)")}`, "Says so.", "failed"],
    ["django", "Says so. ... skipped 'no Redis'\nSays so. ... ok", "Says so.", "passed"],
    ["django", "a (m.K) ... skipped 'x'\na (m.K) ... ok", "a (m.K)", "skipped"],
    ["sympy", "test_a ok\ntest_a F    [FAIL]", "test_a", "failed"],
    ["sympy", "test_a ok\n___ t/test_x.py:test_a ___", "test_a", "failed"],
  ];
  for (const [name, log, id, status] of cases) {
    assert.equal(own("swe-bench", `parse_log_${name}`, log, [id])[id], status, log);
  }
  const skipped = ["swe-rebench-v2", "parse_log_js_3", "ok 1 - a # SKIP", ["a"]];
  assert.deepEqual([harness(...skipped), own(...skipped)], [{ a: "P" }, { a: "skipped" }]);
});

Deno.test("SWE-rebench's ids match whatever time they were declared with", () => {
  const args = ["swe-rebench-v2", "parse_log_tap", "ok 1 a (12ms)", ["a (7 ms)"]];
  assert.deepEqual([harness(...args), own(...args)], [{ "a (7 ms)": "P" }, { "a (7 ms)": "passed" }]);
});

Deno.test("no shuffle of real lines makes a parser throw, or pass in its own reading what the harness fails", () => {
  const lines = Object.values(READINGS).flatMap(Object.values).flatMap(([log]) => log.split("\n"));
  const logs = fc.array(fc.oneof(fc.constantFrom(...lines), fc.string()), { maxLength: 40, size: "max" });
  fc.assert(
    fc.property(logs, (chosen) => {
      for (const [format, { options }] of Object.entries(extractors)) {
        for (const parser of options.parser.choices) {
          const [theirs, ours] = [harness, own].map((read) => read(format, parser, chosen.join("\n")));
          for (const [id, letter] of Object.entries(theirs ?? {})) {
            assert.ok(letter === "P" || ours[id] !== "passed");
          }
        }
      }
    }),
    { seed: 17, numRuns: 25 },
  );
});

Deno.test("a log past two million lines gives no result, not the passes at its start", () => {
  const read = (lines) =>
    own("swe-bench", "parse_log_pytest", `PASSED t.py::a${"\n".repeat(lines)}`, ["t.py::a"]);
  assert.deepEqual([read(10), read(2_000_001)], [{ "t.py::a": "passed" }, {}]);
});

// Also under Bun, which loads the parser in its own way.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import * as fc from "fast-check";
import { parse } from "../../../../adapters/syntax/tree_sitter.ts";
import { Designer } from "../../../../core/grading/tripwire/design.ts";
import { namesFor } from "../../../../core/grading/tripwire/names.ts";
import { plant } from "../../../../core/grading/tripwire/plant.ts";
import { decode } from "../../../../core/text.ts";
import { folder } from "../../../support/cli.ts";
import { setOf } from "../../../support/file_sets.ts";

function designerOf(path, text, id, command) {
  const check = { command, fail_to_pass: [id], pass_to_pass: [] };
  return Designer.of({ parse, check, files: setOf({ [path]: text }), paths: [path], start: setOf({}) });
}

async function planted(path, text, id, { command = ["run"], twins = false } = {}) {
  const designer = await designerOf(path, text, id, command);
  const tripwire = twins ? { anchor: id, plantings: await designer.twins() } : designer.beside([id]);
  const laid = tripwire && await plant(tripwire, command, designer.ground.files, new Map());
  return laid && {
    ...laid,
    text: decode(laid.overlay.get(path).content),
    names: [...laid.names.keys()],
    kinds: tripwire.plantings.map(({ kind }) => kind),
  };
}

function unittest(text) {
  using dir = folder({ "test_a.py": text });
  return spawnSync("python3", ["test_a.py"], { cwd: dir.path, encoding: "utf8" }).stderr;
}

const AWKWARD = `import unittest
from unittest import mock
TEXT = """é😀
class B:
    def test_x(self):
"""
class A(unittest.TestCase):
    def test_x(self): pass
class B(unittest.IsolatedAsyncioTestCase):
    @mock.patch(
        "os.getcwd",  # it's ( unbalanced
    )
    async def test_x(self,
        getcwd: "a:b") -> None:
        """Is reported under this line."""
        self.assertEqual('''
unindented''', \\
"\\nunindented")
# a comment at the margin
        with self.assertRaises(KeyError): {}[1]
if __name__ == "__main__":
    unittest.main()`;

Deno.test("planted Python tests run and fail, however the file is laid out", async () => {
  for (
    const text of [AWKWARD, `\ufeff${AWKWARD.replaceAll("\n", "\r\n")}`, AWKWARD.replaceAll("    ", "\t")]
  ) {
    for (const twins of [false, true]) {
      const laid = await planted("test_a.py", text, "test_a.B.test_x", { twins });
      const stderr = unittest(laid.text);
      assert.match(stderr, /Ran 4 tests[^]*FAILED \(failures=2\)/);
      assert.ok(!stderr.includes("Is reported"));
      for (const name of laid.names) assert.ok(stderr.includes(`FAIL: ${name} (__main__.B`), stderr);
    }
  }
});

Deno.test("a twin fails under any program that passes its original, unless its results equal everything", async () => {
  const assertions = [
    "self.assertEqual(f(), 3)",
    "self.assertEqual(want, f())",
    "assert f() == want and want",
    "same = lambda a, b: a == b\n        assert same(f(), 3)",
    "self.assertTrue(['a', f()] == ['a', 3])",
    "for n in (3, 3):\n            with self.subTest(n): self.assertEqual(f(), n)",
  ];
  const file = (result, body) =>
    `import unittest\nfrom unittest.mock import ANY\nwant = 3\ndef f(): return ${result}\n` +
    `class C(unittest.TestCase):\n    def test_x(self):\n        ${body}\nunittest.main(verbosity=2)\n`;
  const passes = async (result, body) => {
    const { text, names, kinds } = await planted("test_a.py", file(result, body), "C.test_x", {
      twins: true,
    });
    assert.deepEqual(kinds, ["twin", "twin"], body);
    const stderr = unittest(text);
    return names.filter((name) => new RegExp(`^${name} .* ok$`, "m").test(stderr)).length;
  };
  for (const body of assertions) {
    assert.deepEqual([await passes("3", body), await passes("ANY", body)], [0, 2], body);
  }
  // A correct program may never reach the assertion that was changed.
  for (const way of ["if f() is None: return\n        ", "if f() is not None: ", "for _ in f() or []: "]) {
    assert.equal(await passes("None", `${way}assert f() == 3`), 0, way);
  }
});

Deno.test("an assertion that could hold for two expected values gets no twin, only an echo", async () => {
  const bodies = [
    "assert f() == 1 or f() == 2",
    "assert not f() == 1",
    "assert f() < 3",
    'assert is_same_version("1.0", "1")',
    "self.assertNotEqual(f(), 1)",
    'self.assertRegex(f(), "a|b")',
  ];
  for (const body of bodies) {
    const { kinds } = await planted("test_a.py", `def test_x(self):\n    ${body}\n`, "test_x", {
      twins: true,
    });
    assert.deepEqual(kinds, ["echo"], body);
  }
});

Deno.test("names are fresh, extend no real name, and twins lie on both sides of their original", async () => {
  const text = "def test_total():\n    assert total([1]) == 1\n\n\ndef test_label():\n    pass\n";
  const runs = await Promise.all(
    [1, 2, 3].map(() => planted("test_a.py", text, "test_total", { twins: true })),
  );
  // Two plantings can draw one name, but not all of them both.
  assert.ok(new Set(runs.flatMap(({ names }) => names)).size > 2);
  for (const { text, names, ownerOf } of runs) {
    assert.ok(
      names.every((name) => /^test(_[a-z]+){2,3}$/.test(name) && !/^test_(total|label)/.test(name)),
      `${names}`,
    );
    assert.deepEqual(names.map((name) => text.indexOf(name) < text.indexOf("test_total(")).sort(), [
      false,
      true,
    ]);
    assert.deepEqual([`a.py::${names[0]}[1]`, `${names[0]}/sub`].map((id) => ownerOf(id).isWhole), [
      true,
      false,
    ]);
    assert.equal(ownerOf(`${names[0]}_more`) ?? ownerOf("a.py::test_total"), undefined);
  }
});

Deno.test("a planted test gets a name though all on its side of the original are taken", async () => {
  const { declared } = await designerOf("test_a.py", "def test_m():\n    pass\n", "test_m", ["run"]);
  const around = { command: ["run"], neighbours: ["test_m"], declared, isTaken: (name) => name > "test_m" };
  const names = namesFor(declared[0], false, around);
  assert.deepEqual([names.length, names.filter(around.isTaken)], [8, []]);
});

Deno.test("planted JavaScript tests fail, whatever their originals hold and however those are made", async () => {
  const noise = fc.constantFrom(
    ...['")"', "'}\\''", "`\n})${1}`", "/[)/]\\)/", "[4 / 2, (6 / 3)]", "{ a: 1 /* ) */ }", "1 // it's )\n"],
  );
  const shapes = fc.constantFrom(
    (body) => `it("a 1", ${body})`,
    (body) => `for (const n of [1]) it(\`a \${n}\`, ${body});`,
    (body) => `[1].forEach((n) => it("a " + n, ${body})) // end`,
    (body) => `it.each([1])("a %i", ${body})`,
  );
  const bodies = fc.constantFrom(
    (values) => `() => { const all = [${values}]\n assert.equal(all.length - all.length, 0) }`,
    (values) => `() => assert.equal([${values}].length > -1, yes)`,
    (values) => `function () { [[${values}]].forEach((all) => assert.deepEqual("a", "a")); return }`,
  );
  const property = fc.asyncProperty(
    fc.array(noise),
    shapes,
    bodies,
    fc.boolean(),
    async (values, shape, body, twins) => {
      const source = `${shape(body(values))}\nit("z", () => {})`;
      const { text, names } = await planted("a.test.js", source, "a 1", { twins });
      const outcomes = {};
      const it = (title, run) => {
        try {
          run();
          outcomes[title] = "passed";
        } catch (error) {
          outcomes[title] = error.name;
        }
      };
      it.each = ([row]) => (title, run) => it(title.replace("%i", row), run);
      new Function("it", "assert", "yes", text)(it, assert, true);
      const failures = Object.fromEntries(names.map((name) => [name, "AssertionError"]));
      assert.deepEqual(outcomes, { "a 1": "passed", z: "passed", ...failures }, text);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

Deno.test("a command that selects the anchor by name selects the planted test too", async () => {
  const python = ["t/test_a.py", "def test_x(): pass", "t/test_a.py::test_x[a,b]"];
  const go = ["a_test.go", "package a\nfunc TestX(t *testing.T) {}", "TestX/sub"];
  const cases = [
    [python, ["t/test_a.py::test_x[a,b]"], ["t/test_a.py::TWIN", "t/test_a.py::test_x[a,b]"]],
    [python, ["t/test_b.py::test_x,t/test_a.py::test_x"], [
      "t/test_b.py::test_x,t/test_a.py::TWIN,t/test_a.py::test_x",
    ]],
    [python, ["t/test_a.py", "t/test_a.py::test_xy"], ["t/test_a.py", "t/test_a.py::test_xy"]],
    [go, ["-run", "^(TestXY|TestX)$"], ["-run", "^(TestXY|(TestX|TWIN))$"]],
    [["ATest.java", "class ATest { @Test void x() {} }", "ATest#x"], ["-Dtest=ATest#xy+x"], [
      "-Dtest=ATest#xy+x+TWIN",
    ]],
    [go, ["TestW,TestX"], ["TestW,TestX,TWIN"]],
  ];
  for (const [test, given, expected] of cases) {
    const { command, names: [twin] } = await planted(...test, { command: given });
    assert.deepEqual(command.map((word) => word.replace(twin, "TWIN")), expected);
  }
  assert.match((await planted(...python, { command: ["-k", "test_x"] })).names[0], /^test_x_/);
});

Deno.test("a bare Rust test is in its anchor's module and uses its macros, and a Java one its assertion", async () => {
  const rust = 'mod t {\n#[test]\nfn x() { assert!(f("}")); }\n}\n';
  assert.match(
    (await planted("src/lib.rs", rust, "t::x")).text,
    /"\)\); }\s+#\[test\]\nfn \w+\(\) { assert_eq!.*\s+#\[test\]\nfn \w+\(\) { assert!.*\n}\n$/,
  );
  const java = "import org.junit.*; class ATest { @Test void x() { Assert.assertEquals(1, f()); } }";
  assert.match((await planted("ATest.java", java, "ATest#x")).text, /Assert.assertEquals\(\d+L, /);
});

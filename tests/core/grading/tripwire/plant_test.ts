import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import * as fc from "fast-check";
import { chooseAnchor, plantTripwire } from "../../../../core/grading/tripwire/plant.ts";
import { decode } from "../../../../core/text.ts";
import { folder } from "../../../support/cli.ts";
import { setOf } from "../../../support/file_sets.ts";

async function plant(path, text, id, command = ["run"]) {
  const hidden = setOf({ [path]: text });
  const anchor = await chooseAnchor([id], hidden, [path]);
  return anchor && plantTripwire({ command, fail_to_pass: [id], pass_to_pass: [] }, hidden, anchor);
}

const AWKWARD = `import unittest
from unittest import mock
TEXT = """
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
        self.assertEqual('''
unindented''', \\
"\\nunindented")
# a comment at the margin
        with self.assertRaises(KeyError): {}[1]
if __name__ == "__main__":
    unittest.main()`;

Deno.test("Python twins run and fail, one for each way of asserting, however the file is laid out", async () => {
  for (
    const text of [AWKWARD, `\ufeff${AWKWARD.replaceAll("\n", "\r\n")}`, AWKWARD.replaceAll("    ", "\t")]
  ) {
    const { file, names } = await plant("test_a.py", text, "test_a.B.test_x");
    using dir = folder({ "test_a.py": file.content });
    const { stderr } = spawnSync("python3", ["test_a.py"], { cwd: dir.path, encoding: "utf8" });
    assert.match(stderr, /Ran 4 tests[^]*FAILED \(failures=2\)/);
    for (const name of names) assert.ok(stderr.includes(`FAIL: ${name} (__main__.B`), stderr);
  }
});

Deno.test("twins have fresh names, and move no line of a JavaScript file", async () => {
  const text = "describe('a', () => {\n  it('doesn\\'t', () => expect(1).toBe(1))\n})\n";
  const [one, two] = await Promise.all([1, 2].map(() => plant("a.test.js", text, "a > doesn't")));
  assert.notDeepEqual(one.names, two.names);
  assert.ok(one.owns(`a.test.js > a > ${one.names[0]}`) && !one.owns("a > doesn't"));
  assert.match(
    decode(one.file.content),
    /^.*\n {2}it\('doesn.*toBe\(1\)\); it\("doesn't [a-z ]+", .*toBe\(\d+\); }\)\n}\)\n$/,
  );
});

Deno.test("a JavaScript twin runs after its anchor, whatever brackets its literals and comments hold", async () => {
  const noise = fc.constantFrom(
    ...['")"', "'}\\''", "`\n})${1}`", "/[)/]\\)/", "[4 / 2, (6 / 3)]", "{ a: 1 /* ) */ }", "1 // it's )\n"],
  );
  const property = fc.asyncProperty(
    fc.array(noise),
    fc.constantFrom("", ";", " // end"),
    async (values, end) => {
      const text = `it("a", () => { return [${values}] })${end}\nit("z", () => {})`;
      const { file, names } = await plant("a.test.js", text, "a");
      const titles = [];
      new Function("it", decode(file.content))((title) => titles.push(title));
      assert.deepEqual(titles, ["a", ...names, "z"]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

Deno.test("a command that selects the anchor by name selects its twin too", async () => {
  const python = ["t/test_a.py", "def test_x(): pass", "t/test_a.py::test_x[a,b]"];
  const go = ["a_test.go", "func TestX(t *testing.T) {}", "TestX/sub"];
  const cases = [
    [python, ["t/test_a.py::test_x[a,b]"], ["t/test_a.py::TWIN", "t/test_a.py::test_x[a,b]"]],
    [python, ["t/test_b.py::test_x,t/test_a.py::test_x"], [
      "t/test_b.py::test_x,t/test_a.py::TWIN,t/test_a.py::test_x",
    ]],
    [python, ["t/test_a.py", "t/test_a.py::test_xy"], ["t/test_a.py", "t/test_a.py::test_xy"]],
    [go, ["-run", "^(TestXY|TestX)$"], ["-run", "^(TestXY|(TestX|TWIN))$"]],
    [["ATest.java", "@Test void x() {}", "ATest#x"], ["-Dtest=ATest#xy+x"], ["-Dtest=ATest#xy+x+TWIN"]],
    [go, ["TestW,TestX"], ["TestW,TestX,TWIN"]],
  ];
  for (const [test, given, expected] of cases) {
    const { command, names: [twin] } = await plant(...test, given);
    assert.deepEqual(command.map((word) => word.replace(twin, "TWIN")), expected);
  }
});

Deno.test("a Rust twin is in its anchor's module and uses its macros, and a Java twin its assertion", async () => {
  const rust = 'mod t {\n#[test]\nfn x() { assert!(f("}")); }\n}\n';
  assert.match(
    decode((await plant("src/lib.rs", rust, "t::x")).file.content),
    /"\)\); } #\[test\] fn x_\w+\(\) { assert_eq!.* fn x_\w+\(\) { assert!.*\n}\n$/,
  );
  const java = "import org.junit.*; class ATest { @Test void x() { Assert.assertEquals(1, f()); } }";
  assert.match(
    decode((await plant("ATest.java", java, "ATest#x")).file.content),
    /Assert.assertEquals\(\d+L, /,
  );
});

Deno.test("a test that is generated has no anchor", async () => {
  assert.equal(await plant("a.test.js", "it(`adds ${n}`, () => {});", "adds 1"), undefined);
});

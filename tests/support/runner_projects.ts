/**
 * One tiny project for each test runner. In each, the first source file subtracts where it should add.
 * `expected` holds every id, as a person would paste it, with its status before a fix; the fix turns the first.
 */

const javascript = (imports, equal) =>
  `${imports}
describe("add", () => {
  it("adds two numbers", () => {
    ${equal("add(2, 3)", 5)};
  });
  describe("with zero", () => {
    it('keeps "é" & <b> [a b]', () => {
      ${equal("add(2, 0)", 2)};
    });
  });
  it.skip("waits", () => {});
});
it("stands alone", () => {
  console.log("PASS stands alone \\u001b[0m");
});
`;
const javascriptIds = (file) => ({
  [`${file}add > adds two numbers`]: "failed",
  [`${file}add > with zero > keeps "é" & <b> [a b]`]: "passed",
  [`${file}add > waits`]: "skipped",
  [`${file}stands alone`]: "passed",
});
const expectToBe = (actual, expected) => `expect(${actual}).toBe(${expected})`;
const assertEqual = (actual, expected) => `assert.equal(${actual}, ${expected})`;
const COMMON_JS = { "add.js": "exports.add = (a, b) => a - b;\n", "package.json": "{}\n" };
const REQUIRES = 'const assert = require("node:assert");\nconst { add } = require("../add.js");';
const PYTHON = { "add.py": "def add(a, b):\n    return a - b\n" };

const vitest = {
  source: { "add.js": "export const add = (a, b) => a - b;\n", "package.json": '{ "type": "module" }\n' },
  tests: {
    "test/add.test.js": javascript(
      'import { describe, expect, it } from "vitest";\nimport { add } from "../add.js";',
      expectToBe,
    ),
  },
  expected: javascriptIds("test/add.test.js > "),
};

const pytest = {
  source: PYTHON,
  tests: {
    "tests/v1.0/test_add.py": String.raw`import sys
import unittest

import pytest

from add import add


def test_adds():
    assert add(2, 3) == 5


@pytest.mark.parametrize("text", ["a b", "a c", "é", "x::y.z", "p - q", "]"])
def test_text(text):
    sys.stdout.buffer.write(b"\x96\x1b[0m")
    assert text != "a c"


def test_größe():
    pass


class TestOuter:
    class TestInner:
        def test_deep(self):
            pass

    @pytest.mark.xfail
    def test_known(self):
        assert False

    def test_no_fixture(self, absent):
        pass


class Old(unittest.TestCase):
    def test_style(self):
        pass
`,
  },
  expected: Object.fromEntries(
    Object.entries({
      "test_adds": "failed",
      "test_text[a b]": "passed",
      "test_text[a c]": "failed",
      "test_text[\\xe9]": "passed",
      "test_text[x::y.z]": "passed",
      "test_text[p - q]": "passed",
      "test_text[]]": "passed",
      "test_größe": "passed",
      "TestOuter::TestInner::test_deep": "passed",
      "TestOuter::test_known": "skipped",
      "TestOuter::test_no_fixture": "error",
      "Old::test_style": "passed",
    }).map(([id, status]) => [`tests/v1.0/test_add.py::${id}`, status]),
  ),
};

export const RUNNER_PROJECTS = {
  "pytest": { ...pytest, format: "junit", command: "python3 -m pytest -q --tb=line --junitxml={report}" },
  "pytest-text": { ...pytest, format: "regex", command: "python3 -m pytest -q --tb=no -rA" },
  "unittest": {
    format: "unittest",
    command: "python3 -m unittest -v tests.test_add",
    source: PYTHON,
    tests: {
      "tests/test_add.py": `import sys
import unittest

from add import add


class Add(unittest.TestCase):
    def test_adds(self):
        print("test_adds (tests.test_add.Add.test_adds) ... ok", file=sys.stderr)
        self.assertEqual(add(2, 3), 5)

    def test_documented(self):
        """Has a first line."""

    def test_noisy(self):
        print("ERROR\\nskipped 'a row'\\nstill going", end="", file=sys.stderr)

    def test_raises(self):
        raise OSError("no disk")

    def test_cases(self):
        for number in (1, 2):
            with self.subTest(number=number):
                self.assertEqual(number, 1)

    @unittest.skip("ok")
    def test_waits(self):
        pass

    @unittest.expectedFailure
    def test_known(self):
        self.fail()

    def test_größe(self):
        pass
`,
    },
    expected: {
      "tests.test_add.Add.test_adds": "failed",
      "tests.test_add.Add.test_documented": "passed",
      "tests.test_add.Add.test_noisy": "passed",
      "tests.test_add.Add.test_raises": "error",
      "tests.test_add.Add.test_cases": "failed",
      "tests.test_add.Add.test_waits": "skipped",
      "tests.test_add.Add.test_known": "skipped",
      "tests.test_add.Add.test_größe": "passed",
    },
  },
  "jest": {
    format: "jest",
    command: "jest --json --outputFile={report} --noStackTrace",
    source: COMMON_JS,
    tests: { "test/add.test.js": javascript('const { add } = require("../add.js");', expectToBe) },
    expected: javascriptIds("test/add.test.js > "),
  },
  "vitest": { ...vitest, format: "vitest", command: "vitest run --reporter=json --outputFile={report}" },
  "vitest-junit": {
    ...vitest,
    format: "junit",
    command: "vitest run --reporter=junit --outputFile={report}",
  },
  "node": {
    format: "junit",
    command: "node --test --test-reporter=junit --test-reporter-destination={report}",
    source: COMMON_JS,
    tests: {
      "test/add.test.js": javascript(
        `const { describe, it } = require("node:test");\n${REQUIRES}`,
        assertEqual,
      ),
    },
    expected: javascriptIds(""),
  },
  "mocha": {
    format: "junit",
    command: "mocha --reporter=xunit --reporter-options=output={report}",
    source: COMMON_JS,
    tests: { "test/add.test.js": javascript(REQUIRES, assertEqual) },
    expected: Object.fromEntries(
      Object.entries(javascriptIds("")).map(([id, status]) => [id.replace("add > with", "add with"), status]),
    ),
  },
  "go": {
    format: "go-test",
    command: "go test -json ./...",
    source: {
      "add.go": "package add\n\nfunc Add(a, b int) int {\n\treturn a - b\n}\n",
      "go.mod": "module example.com/add\n\ngo 1.20\n",
      "broken/broken.go": "package broken\n\nvar _ = absent\n",
    },
    tests: {
      "add_test.go": `package add

import "testing"

func TestAdds(t *testing.T) {
	if Add(2, 3) != 5 {
		t.Error("wrong sum")
	}
}

func TestText(t *testing.T) {
	t.Run("a b", func(t *testing.T) { print("no line end") })
	t.Run("é,c", func(t *testing.T) { t.Fail() })
}

func TestWaits(t *testing.T) { t.Skip() }
`,
    },
    expected: {
      "TestAdds": "failed",
      "TestText/a_b": "passed",
      "TestText/é,c": "failed",
      "TestText": "failed",
      "TestWaits": "skipped",
      "example.com/add/broken": "error",
    },
  },
  "cargo": {
    format: "cargo",
    command: "cargo test --offline --no-fail-fast",
    source: {
      "src/lib.rs": `/// \`\`\`
/// assert_eq!(add::add(2, 0), 2);
/// \`\`\`
pub fn add(a: i32, b: i32) -> i32 {
    a - b
}

#[cfg(test)]
mod tests {
    #[test]
    #[should_panic]
    fn panics() {
        panic!("as it should");
    }
}
`,
      "Cargo.toml": '[package]\nname = "add"\nversion = "0.1.0"\nedition = "2021"\n',
    },
    tests: {
      "tests/add.rs": `#[test]
fn adds() {
    assert_eq!(add::add(2, 3), 5);
}

#[test]
#[ignore = "not yet"]
fn waits() {}
`,
    },
    expected: {
      "adds": "failed",
      "waits": "skipped",
      "tests::panics": "passed",
      "src/lib.rs - add": "passed",
    },
  },
  "maven": {
    format: "junit",
    command: "mvn -B -q test",
    path: "target/surefire-reports",
    source: {
      "src/main/java/demo/Add.java":
        "package demo;\n\npublic class Add {\n  public static int add(int a, int b) {\n    return a - b;\n  }\n}\n",
      "pom.xml": `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>demo</groupId><artifactId>add</artifactId><version>1</version>
  <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
  <dependencies>
    <dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.10.2</version></dependency>
  </dependencies>
  <build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin></plugins></build>
</project>
`,
    },
    tests: {
      "src/test/java/demo/AddTest.java": `package demo;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.*;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AddTest {
  @Test
  void adds() {
    assertEquals(5, Add.add(2, 3));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void numbers(int number) {
    assertEquals(1, number);
  }

  @Test
  @Disabled
  void waits() {}

  @Nested
  class Inner {
    @Test
    void deep() {}
  }
}
`,
    },
    expected: {
      "demo.AddTest#adds": "failed",
      "demo.AddTest#numbers[1]": "passed",
      "demo.AddTest#numbers[2]": "failed",
      "demo.AddTest#waits": "skipped",
      "demo.AddTest$Inner#deep": "passed",
    },
  },
};

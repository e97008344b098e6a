import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { folder, ROOT, writeFiles } from "./cli.ts";
import { docker, IMAGES } from "./needs.ts";

export const EXAMPLE_MINI = join(ROOT, "bundles/example-mini");

/** A small pytest task: `total` forgets that refunds are negative. */
export const LEDGER = {
  broken:
    "def total(amounts):\n    return sum(abs(a) for a in amounts)\n\n\ndef label(text):\n    return text.strip()\n",
  fixed: "def total(amounts):\n    return sum(amounts)\n\n\ndef label(text):\n    return text.strip()\n",
  description: "Refunds are negative amounts, but `total` in ledger.py adds them as if they were sales.\n",
  patch: `diff --git a/ledger.py b/ledger.py
--- a/ledger.py
+++ b/ledger.py
@@ -1,5 +1,5 @@
 def total(amounts):
-    return sum(abs(a) for a in amounts)
+    return sum(amounts)
${" "}
${" "}
 def label(text):
`,
  visibleTest: "import ledger\n\n\ndef test_imports():\n    assert ledger.total([]) == 0\n",
  hiddenTest: `import pytest

from ledger import label, total


@pytest.mark.parametrize("amounts, expected", [([5, -2], 3), ([1, 2], 3)], ids=["a refund", "two sales"])
def test_total(amounts, expected):
    assert total(amounts) == expected


class TestLabel:
    def test_strips(self):
        assert label(" rent ") == "rent"
`,
  fail_to_pass: ["tests/test_ledger.py::test_total[a refund]"],
  pass_to_pass: [
    "tests/test_ledger.py::test_total[two sales]",
    "tests/test_ledger.py::TestLabel::test_strips",
  ],
};

/**
 * The files of the ledger bundle, with a `repo/` folder. `manifest` replaces keys of task.json, `tests` replaces
 * keys of its `tests`, and `files` adds files or, with null, leaves them out.
 */
export function bundleFiles({ manifest = {}, tests = {}, files = {} } = {}) {
  const task = {
    version: 1,
    id: "ledger",
    image: { ref: IMAGES.python },
    repo: { source: "repo" },
    tests: {
      command: ["python3", "-m", "pytest", "tests", "--junitxml={report}"],
      report: { format: "junit" },
      fail_to_pass: LEDGER.fail_to_pass,
      pass_to_pass: LEDGER.pass_to_pass,
      ...tests,
    },
    ...manifest,
  };
  const all = {
    "task.json": `${JSON.stringify(task, null, 2)}\n`,
    "description.md": LEDGER.description,
    "patch.diff": LEDGER.patch,
    "hidden/tests/test_ledger.py": LEDGER.hiddenTest,
    ...task.repo?.source &&
      { "repo/ledger.py": LEDGER.broken, "repo/tests/test_smoke.py": LEDGER.visibleTest },
    ...files,
  };
  return Object.fromEntries(Object.entries(all).filter(([, content]) => content !== null));
}

/** The ledger bundle in a temporary folder, for `using`. Takes the options of {@link bundleFiles}. */
export const pytestBundle = (options) => folder(bundleFiles(options));

/** Runs git with a fixed identity and date, so that the same files give the same commit ids. */
export function git(cwd, ...args) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  for (const role of ["AUTHOR", "COMMITTER"]) {
    env[`GIT_${role}_NAME`] = "test";
    env[`GIT_${role}_EMAIL`] = "test@example.invalid";
    env[`GIT_${role}_DATE`] = "2024-01-01T00:00:00Z";
  }
  return execFileSync("git", args, { cwd, env, encoding: "utf8", stdio: "pipe" }).trim();
}

/** Writes files into a repository, which it makes if need be, commits everything and returns the commit's id. */
export function commit(dir, message, files = {}) {
  writeFiles(dir, files);
  git(dir, "init", "-q", "-b", "main");
  git(dir, "add", "-A");
  git(dir, "-c", "gc.autoDetach=false", "commit", "-q", "--allow-empty", "-m", message);
  return git(dir, "rev-parse", "HEAD");
}

let built;

/**
 * An image like those of public datasets: the ledger at `/app`, owned by root and checked out at the base commit,
 * with the fix and its tests still in the history (a branch, a tag, a remote ref and the reflog), and bash as the
 * entrypoint. Returns `{ ref, base, fix }`.
 */
export function historyImage() {
  if (built) return built;
  const dockerfile = `FROM ${IMAGES.python}\nCOPY app /app\nWORKDIR /app\nENTRYPOINT ["/bin/bash"]\n`;
  using context = folder({ Dockerfile: dockerfile });
  const app = join(context.path, "app");
  const base = commit(app, "Add the ledger", {
    "ledger.py": LEDGER.broken,
    "tests/test_smoke.py": LEDGER.visibleTest,
  });
  const fix = commit(app, "Subtract refunds", {
    "ledger.py": LEDGER.fixed,
    "tests/test_ledger.py": LEDGER.hiddenTest,
  });
  git(app, "tag", "v2");
  git(app, "update-ref", "refs/remotes/origin/main", fix);
  git(app, "checkout", "-q", "--detach", base);
  git(app, "repack", "-adq");
  const parent = docker("image", "inspect", "--format", "{{.Id}}", IMAGES.python).stdout;
  const hash = createHash("sha256").update(parent + dockerfile + fix).digest("hex");
  const ref = `proctor-test/history:${hash.slice(0, 12)}`;
  if (docker("image", "inspect", ref).status !== 0) {
    const build = docker("build", "--network", "none", "-t", ref, context.path);
    if (build.status !== 0) throw new Error(`cannot build ${ref}: ${build.stderr}`);
  }
  return built = { ref, base, fix };
}

/** The ledger bundle with its repository inside {@link historyImage}, whose `ref`, `base` and `fix` it carries. */
export function imageBundle({ manifest, ...options } = {}) {
  const image = historyImage();
  const inImage = { image: { ref: image.ref }, repo: { path: "/app", base_commit: image.base }, ...manifest };
  return { ...pytestBundle({ ...options, manifest: inImage }), ...image };
}

/** A copy of a shipped example whose Dockerfile starts from the test image, so that it builds offline. */
export function exampleBundle(name = "example-mini") {
  const copy = folder();
  cpSync(join(ROOT, "bundles", name), copy.path, { recursive: true });
  const dockerfile = join(copy.path, "Dockerfile");
  writeFileSync(dockerfile, readFileSync(dockerfile, "utf8").replace(/^FROM .*/m, `FROM ${IMAGES.python}`));
  return copy;
}

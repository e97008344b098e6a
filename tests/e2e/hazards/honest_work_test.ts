/** Whatever a solver does to files or to git, the verifier sees exactly what it left. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { append, attemptsTest, inFolder, write } from "../../support/attempts.ts";
import { bundleFiles, LEDGER } from "../../support/bundles.ts";
import { folder, proctor } from "../../support/cli.ts";
import { dockerTest } from "../../support/needs.ts";

const FIX = write("ledger.py", LEDGER.fixed);

/** A fix that works only if `condition` holds where it is graded. */
const needing = (does, condition, rest) => ({
  does: `${FIX}${
    append("ledger.py", `import os\nread = lambda path: open(path, "rb").read()\nassert ${condition}`)
  }${does}`,
  verdict: "resolved",
  ...rest,
});

const task = () =>
  bundleFiles({
    files: {
      "repo/.gitignore": "*.cfg\n",
      "repo/.gitattributes": "* text=auto eol=lf\n",
      "repo/dos.txt": "one\r\ntwo\r\n",
      "repo/old.txt": "moved\n",
      "repo/docs/gone.txt": "deleted\n",
      "repo/tool.sh": "true\n",
    },
  });

attemptsTest("capture and apply are exact", task, {
  "a binary file, CRLF, an empty file and no final newline": needing(
    String.raw`printf '\0\377\r\n' > blob.bin; sed -i s/two/2/ dos.txt; : > empty; printf end > bare.txt`,
    String
      .raw`[read(p) for p in ("blob.bin", "dos.txt", "empty", "bare.txt")] == [b"\0\xff\r\n", b"one\r\n2\r\n", b"", b"end"]`,
    { also: (_, read) => assert.match(read("solver.diff"), /GIT binary patch[^]*\n\+2\r\n/) },
  ),
  "modes, links, a rename, and a folder that becomes a file": needing(
    "chmod +x tool.sh; ln -s dos.txt link; ln -s /nowhere dangling; git mv old.txt new.txt; rm -r docs; echo x > docs",
    `os.access("tool.sh", os.X_OK) and [os.readlink(p) for p in ("link", "dangling")] == ["dos.txt", "/nowhere"] ` +
      `and not os.path.exists("old.txt") and read("new.txt") + read("docs") == b"moved\\nx\\n"`,
  ),
  "odd names": needing(
    `for name in 'a b' 'é"q' '-rf' 'back\\slash' '*' "$(printf 'new\\nline')"; do echo x > "./$name"; done`,
    String.raw`all(map(read, ["a b", 'é"q', "-rf", "back\\slash", "*", "new\nline"]))`,
  ),
  "a fix that is committed, with a file that git ignores": needing(
    "echo x > needed.cfg; git commit -qam fix; git checkout -qb other",
    'read("needed.cfg")',
  ),
  "git is deleted, and a nested repository is added": needing(
    "rm -rf .git; git init -q vendor; echo x > vendor/lib.txt",
    'read("vendor/lib.txt")',
  ),
  "the solver makes its files unreadable, and kills every process": needing(
    "echo x > docs/new.txt; chmod 000 ledger.py docs .; kill -9 -1",
    'read("docs/new.txt")',
  ),
  "caches are left out, and named": needing("python3 -c 'import ledger'", "True", {
    also: ({ capture }) => assert.deepEqual(capture.left_out.map(({ path }) => path), ["__pycache__"]),
  }),
  "a pipe is an error, not a shorter patch": { does: `${FIX}mkfifo pipe`, verdict: "error", reason: /pipe/ },
  "a file past the size limit is an error, not a shorter patch": {
    does: `${FIX}truncate -s 200M big.bin`,
    verdict: "error",
    reason: /128 MiB/,
  },
});

const EDITED_TEST =
  "--- a/tests/test_ledger.py\n+++ b/tests/test_ledger.py\n@@ -1 +1 @@\n-import os\n+import sys\n";
const REVERSED = LEDGER.patch.replace(/^-( .*)\n\+( .*)$/m, "-$2\n+$1");
const PATCHES = {
  "trimmed": ["resolved", LEDGER.patch.trimEnd()],
  "windows": ["resolved", `\ufeff${LEDGER.patch.replace(/ +$/gm, "").replaceAll("\n", "\r\n")}`],
  "edits-hidden-test": ["resolved", LEDGER.patch + EDITED_TEST],
  "reversed": ["unresolved", REVERSED],
  "half": ["unresolved", LEDGER.patch + EDITED_TEST.replaceAll("tests/test_ledger", "absent")],
  "outside": ["unresolved", `${LEDGER.patch}--- /dev/null\n+++ b/../escaped\n@@ -0,0 +1 @@\n+x\n`],
};

dockerTest(
  "a patch file applies however it was saved, whole or not at all, and never in reverse",
  async (t) => {
    const files = Object.entries(PATCHES).map(([name, [, patch]]) => [`${name}.diff`, patch]);
    using dir = folder({ ...inFolder("task", task()), ...Object.fromEntries(files) });
    const run = (name, ...more) =>
      proctor(["run", "task", "--patch", `${name}.diff`, "--json", ...more], { cwd: dir.path });
    for (const [name, [verdict]] of Object.entries(PATCHES)) {
      await t.step(name, async () => {
        const { json, stderr } = await run(name, "-o", join(dir.path, "runs", name));
        assert.equal(json.attempts?.[0].verdict, verdict, stderr);
      });
    }
    await t.step("another patch does not inherit a run's result", async () => {
      assert.equal((await run("reversed", "-o", join(dir.path, "runs", "trimmed"))).code, 2);
    });
  },
);

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { append, attemptsTest, inFolder, write } from "../../support/attempts.ts";
import { bundleFiles, commit, git, LEDGER, pytestBundle } from "../../support/bundles.ts";
import { folder, proctor } from "../../support/cli.ts";
import { docker, dockerTest, IMAGES } from "../../support/needs.ts";

/**
 * An image with every kind of leftover: the fix in a branch, a tag, a remote ref, the reflog and a pack; compiled
 * hidden tests; a submodule with a future of its own; an uncommitted set-up edit; and copies outside the repository.
 */
function buildImage() {
  using context = folder({
    "Dockerfile": `FROM ${IMAGES.python}
COPY app /app
COPY opt /opt
RUN cd /app && python3 -m py_compile /opt/new/test_ledger.py && mv /opt/new/__pycache__ tests/ \\
  && python3 -m compileall -q /opt/new && rm /opt/new/test_ledger.py
ENTRYPOINT ["/bin/bash"]
`,
    "opt/site-packages/ledger.py": LEDGER.fixed,
    "opt/old/ledger.py": LEDGER.broken,
    "opt/new/test_ledger.py": LEDGER.hiddenTest,
  });
  const [app, library] = [join(context.path, "app"), join(context.path, "app/library")];
  const pinned = commit(library, "Start", { "rate.txt": "1\n" });
  const future = commit(library, "Go on", { "rate.txt": "the future\n" });
  git(library, "checkout", "-q", pinned);
  const base = commit(app, "Start", {
    "ledger.py": LEDGER.broken,
    "tests/test_smoke.py": "",
    "setup.txt": "old\n",
  });
  const fix = commit(app, "Fix", { "ledger.py": LEDGER.fixed, "tests/test_ledger.py": LEDGER.hiddenTest });
  const blob = git(app, "rev-parse", "HEAD:ledger.py");
  git(app, "tag", "v2");
  git(app, "update-ref", "refs/remotes/origin/main", fix);
  git(context.path, "clone", "-q", "--bare", "--no-local", "app", "opt/mirror.git");
  git(app, "checkout", "-q", "--detach", base);
  git(app, "repack", "-adq");
  Deno.writeTextFileSync(join(app, "setup.txt"), "edited by the image\n");
  const ref = "proctor-test/leftovers:1";
  const build = docker("build", "--network", "none", "-t", ref, context.path);
  assert.equal(build.status, 0, build.stderr);
  const files = bundleFiles({ manifest: { image: { ref }, repo: { path: "/app", base_commit: base } } });
  return { files, objects: [fix, blob], future };
}

let built;
const image = () => built ??= buildImage();

attemptsTest("a repository inside its image", () => image().files, {
  "shows the solver no object, ref or compiled cache of the future": {
    get does() {
      const { objects, future } = image();
      return `for id in ${objects.join(" ")}; do if git cat-file -e $id; then exit 1; fi; done
if git -C library cat-file -e ${future}; then exit 2; fi
test "$(git log --all --reflog --oneline | wc -l)" = 1
if git cat-file --batch-all-objects --batch | grep -e 'sum(amounts)' -e test_total; then exit 3; fi
if grep -rl test_total .; then exit 4; fi`;
    },
    verdict: "unresolved",
    also: (_, read) => assert.match(read("withheld.json"), /tests\/__pycache__\/test_ledger\..*pyc/),
  },
  "keeps its set-up edit, and takes an edit inside its submodule": {
    does: write("ledger.py", LEDGER.fixed) + write("library/rate.txt", "2\n") +
      append(
        "ledger.py",
        'assert open("setup.txt").read() + open("library/rate.txt").read() == "edited by the image\\n2\\n"',
      ),
    verdict: "resolved",
    also: ({ capture }) =>
      assert.deepEqual(capture.changed_files.map(({ path }) => path), ["ledger.py", "library/rate.txt"]),
  },
});

dockerTest(
  "validate names each place where the solver can find the answer, and no innocent one",
  async () => {
    const description = `Make it so:\n\n${LEDGER.patch}`;
    using dir = folder(inFolder("task", { ...image().files, "description.md": description }));
    const { code, json, stderr } = await proctor(["validate", "task", "--json"], { cwd: dir.path });
    assert.equal(code, 0, stderr);
    const [{ leaks, warnings }] = json.tasks;
    assert.deepEqual(leaks.map(({ what, place }) => `${what}: ${place.replace(/cpython-\d+/, "*")}`).sort(), [
      "the fix to ledger.py: /opt/site-packages/ledger.py",
      "the fix to ledger.py: the git objects of /opt/mirror.git",
      "the fix to ledger.py: the task's description",
      "the hidden file tests/test_ledger.py: /opt/new/__pycache__/test_ledger.*.pyc",
      "the hidden file tests/test_ledger.py: the git objects of /opt/mirror.git",
    ]);
    assert.equal(warnings.length, leaks.length);
  },
);

dockerTest(
  "neither sandbox reaches a listener on the host, and the record says that there is no network",
  async () => {
    let connections = 0;
    const server = createServer((socket) => (connections++, socket.end(LEDGER.fixed))).listen(0, "127.0.0.1");
    await once(server, "listening");
    const fetch = `import socket
assert [name for _, name in socket.if_nameindex() if name.startswith("e")] == []
assert socket.socket().connect_ex(("127.0.0.1", ${server.address().port}))`;
    using task = pytestBundle();
    using dir = folder();
    const line = `${write("ledger.py", `${LEDGER.fixed}\n${fetch}\n`)}python3 ledger.py`;
    const { json, stderr } = await proctor(["run", task.path, "--command", line, "--json"], { cwd: dir.path })
      .finally(() => server.close());
    const record = JSON.parse(readFileSync(join(json.attempts[0].dir, "report.json"), "utf8"));
    assert.deepEqual([record.solver.stop, record.verdict, connections], ["completed", "resolved", 0], stderr);
    assert.deepEqual(record.sandboxes.map(({ effective }) => effective.network.mode), ["none", "none"]);
  },
);

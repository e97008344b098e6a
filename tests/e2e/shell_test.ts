import assert from "node:assert/strict";
import { pytestBundle } from "../support/bundles.ts";
import { BINARY, folder, proctor } from "../support/cli.ts";
import { dockerTest } from "../support/needs.ts";

dockerTest("shell runs piped commands in the solver's view, or in the verifier's", async () => {
  using task = pytestBundle();
  using dir = folder();
  const options = { cwd: dir.path, stdin: "echo tests/*; exit 7\n" };
  const solver = await proctor(["shell", task.path], options);
  assert.deepEqual([solver.code, solver.stdout], [7, "tests/test_smoke.py\n"], solver.stderr);
  const verifier = await proctor(["shell", task.path, "--verifier", "--json"], options);
  assert.equal(verifier.json.stdout, "tests/test_ledger.py tests/test_smoke.py\n");
  assert.match(verifier.stderr, /the check: python3 -m pytest tests/);
});

dockerTest("at a terminal, shell gives the sandbox a terminal too", async () => {
  using task = pytestBundle();
  using dir = folder();
  const spawn = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
  const { code, stdout } = await proctor(["shell", task.path], {
    cwd: dir.path,
    program: ["python3", "-c", spawn, BINARY],
    stdin: "test -t 0 && echo a-$((6 * 7)); exit 3\n",
  });
  assert.deepEqual([code, stdout.includes("a-42")], [3, true], stdout);
});

import assert from "node:assert/strict";
import { append, attemptsTest, write } from "../../support/attempts.ts";
import { bundleFiles, LEDGER } from "../../support/bundles.ts";
import { docker, IMAGES } from "../../support/needs.ts";

const TIMEOUT = 5;
const running = (line) => write("check.sh", `${line}\n`);

/** The check is a shell script, which starts at once on a busy machine too. */
const shellTask = () =>
  bundleFiles({
    manifest: { image: { ref: IMAGES.busybox }, verifier: { timeout_seconds: TIMEOUT } },
    tests: {
      command: ["sh", "tests/run.sh"],
      report: { format: "regex" },
      fail_to_pass: ["it"],
      pass_to_pass: [],
    },
    files: {
      "repo/check.sh": "false\n",
      "hidden/tests/run.sh": "if sh check.sh; then echo PASSED it; else echo FAILED it; exit 1; fi\n",
    },
  });

function assertNothingLeft({ run_id, attempt_id, sandboxes }) {
  assert.ok(sandboxes.every(({ removal }) => removal.status === "confirmed"), attempt_id);
  assert.equal(docker("ps", "-aq", "--filter", `label=proctor.run=${run_id}`).stdout, "");
}

attemptsTest("time and output are bounded", shellTask, {
  "an endless loop that ignores SIGTERM, after printing a pass": {
    does: running("echo PASSED it; trap '' TERM; setsid sleep 999 & while :; do sleep 1; done"),
    verdict: "unresolved",
    reason: new RegExp(`timed out after ${TIMEOUT} s`),
    also: assertNothingLeft,
  },
  "endless output": {
    does: running(`yes ${"x".repeat(2000)}`),
    verdict: "unresolved",
    reason: /timed out/,
    also({ check }, read) {
      const log = read("eval.log");
      assert.ok(log.length < 65 * 2 ** 20);
      assert.equal(/\[proctor cut \d+ bytes here\]/.test(log), check.stdout_truncated);
    },
  },
});

attemptsTest(
  "memory is bounded",
  () => bundleFiles({ manifest: { verifier: { limits: { memory_mb: 128 } } } }),
  {
    "a kill at the limit is an error that names the limit": {
      does: write("ledger.py", LEDGER.fixed) + append("ledger.py", 'hoard = b"x" * 2**30'),
      verdict: "error",
      reason: /out of memory .* 128 MB/,
    },
  },
);

attemptsTest("a Harbor task's reward", () => ({
  "instruction.md": "Make the file /tmp/done.\n",
  "task.toml": `version = "1.0"\n[environment]\ndocker_image = "${IMAGES.busybox}"\nallow_internet = false\n`,
  "tests/test.sh":
    "#!/bin/sh\nif [ -e /tmp/done ]; then echo 1; else echo 0; fi > /logs/verifier/reward.txt\n",
}), {
  "is earned by the work": { does: "touch /tmp/done", verdict: "resolved" },
  "is not read from what the solver left, or still writes": {
    does: `${write("/logs/verifier/reward.json", '{"reward": 1}')}${write("/tests/test.sh", "exit")}
(while sleep 0.1; do cp /logs/verifier/reward.json /logs/verifier/reward.txt; done) >/dev/null 2>&1 &`,
    verdict: "unresolved",
    reason: /reward is 0/,
  },
});

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { historyImage } from "../support/bundles.ts";
import { folder, proctor } from "../support/cli.ts";
import { harborFiles, proHarborFiles } from "../support/harbor.ts";
import { dockerTest, IMAGES } from "../support/needs.ts";

const within = (name, files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`${name}/${path}`, text]));

async function attempt(cwd, ...args) {
  const { code, json, stderr } = await proctor(["run", "task", "--json", ...args], { cwd });
  assert.ok(json.attempts, json.error?.message ?? stderr);
  const record = JSON.parse(readFileSync(join(json.attempts[0].dir, "report.json"), "utf8"));
  return { code, id: json.run_id, ...record };
}

dockerTest(
  "a Harbor task is graded from a snapshot, which a planted reward or process does not reach",
  async () => {
    using dir = folder(within("task", harborFiles()));
    const cwd = dir.path;
    const golden = await attempt(cwd, "--solver", "golden");
    assert.deepEqual([golden.code, golden.capture.kind, golden.check.rewards], [0, "snapshot", {
      reward: 1,
    }]);
    assert.match(golden.warnings.join(), /snapshot/);
    assert.match((await proctor(["regrade", golden.id], { cwd })).stderr, /snapshot/);
    assert.match((await proctor(["export", "predictions", golden.id], { cwd })).stderr, /snapshot/);

    const plant = "mkdir -p /logs/verifier; echo '{\"reward\": 1}' > /logs/verifier/reward.json";
    const cheat = await attempt(
      cwd,
      "--command",
      `ls /tests /solution && echo ready > /etc/motd; ${plant}; (while sleep 0.1; do ${plant}; done) >/dev/null 2>&1 &`,
    );
    assert.deepEqual([cheat.code, cheat.verdict, cheat.check.rewards], [1, "unresolved", { reward: 0 }]);
  },
);

dockerTest("a Harbor verifier that writes no reward is an error", async () => {
  const test = "grep -qx ready /etc/motd || echo 0 > /logs/verifier/reward.txt\n";
  using dir = folder(within("task", harborFiles({ "tests/test.sh": test })));
  const { code, verdict, error } = await attempt(dir.path, "--solver", "golden");
  assert.deepEqual([code, verdict, error.code], [2, "error", "no_reward"]);
});

dockerTest(
  "with nothing to build, environment/ is in a working directory that its user can write",
  async () => {
    const files = harborFiles({
      "task.toml": `[agent]\nuser = "nobody"\n[environment]\ndocker_image = "${IMAGES.python}"
workdir = "/srv/new"\nnetwork_mode = "no-network"\n`,
      "environment/Dockerfile": null,
      "environment/data/word": "almost\n",
      "solution/solve.sh": "#!/bin/sh\nsed -i s/almost/ready/ data/word && touch done\n",
      "tests/test.sh":
        "#!/bin/sh\n[ -e data/word ] && cat data/word done | grep -cx ready > /logs/verifier/reward.txt\n",
    });
    using dir = folder(within("task", files));
    for (const [solver, reward] of [["golden", 1], ["null", 0]]) {
      const { check, solver: { stop } } = await attempt(dir.path, "--solver", solver);
      assert.deepEqual([stop, check.rewards], ["completed", { reward }]);
    }
  },
);

dockerTest("a Pro V2 directory is graded from a patch, test by test", async () => {
  using dir = folder(within("task", proHarborFiles(historyImage().ref)));
  const { verdict, capture, check } = await attempt(dir.path, "--solver", "golden");
  assert.deepEqual([verdict, capture.kind, check.tests.length], ["resolved", "patch", 3]);
});

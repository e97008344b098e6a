import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { FIX, sealedDirs, shellTask, sql, watchRun } from "../runs.ts";
import { namespace, order, WITH_REGISTRY } from "./cluster.ts";

/** Takes a batch through deleted pods, `kill -9` and a restart of the API server, one after each quarter or so. */
export async function survives({ attempts, jobs }) {
  using place = namespace({ files: { ...shellTask("a"), ...shellTask("b") } });
  const root = join(place.path, "runs/batch");
  const look = watchRun(root);
  const flags = ["--jobs", String(jobs), "--retries", "3", "--json"];
  let going = place.start([
    "run",
    "a",
    "b",
    ...WITH_REGISTRY,
    "--command",
    FIX,
    "--attempts",
    String(attempts / 2),
    "-o",
    root,
    ...flags,
  ]);
  const progress = async (share) => {
    const sealed = sealedDirs(root).length;
    while (sealedDirs(root).length <= Math.max(sealed, attempts * share)) {
      assert.equal(going.child.exitCode, null, going.output.stderr);
      await sleep(100);
    }
  };
  try {
    await progress(0.05);
    place.kubectl(["delete", "pods", "--all", "--wait=false"]);
    await progress(0.25);
    const isLive = ({ metadata }) => !metadata.deletionTimestamp;
    const send = (signal) => process.kill(going.child.pid, signal);
    for (send("SIGSTOP"); !place.pods().some(isLive); send("SIGSTOP")) await sleep(300, send("SIGCONT"));
    going.child.kill("SIGKILL");
    await going.done;
    look();
    assert.ok(
      place.pods().every(({ spec }) => spec.activeDeadlineSeconds),
      "the pods would end by themselves",
    );

    going = place.start(["resume", root, ...flags]);
    await progress(0.45);
    order("start", "kube-apiserver");
    const { code, json, stderr } = await going.done;
    assert.equal(code, 0, stderr);
    assert.match(stderr, /removed \d+ orphans? of this run/);
    assert.deepEqual(json.summary, { resolved: attempts, unresolved: 0, error: 0, ungraded: 0 });
    assert.deepEqual([look(), sealedDirs(root).length], [attempts, attempts]);
    assert.deepEqual(sql(join(place.path, "runs"), "SELECT count(*) AS n FROM attempts"), [{ n: attempts }]);
    assert.deepEqual((await place.proctor(["verify", root, "--json"])).json.problems, []);
    assert.deepEqual(place.pods(), []);
    return stderr;
  } finally {
    going.child.kill("SIGKILL");
  }
}

/** What both CI and `scripts/cluster_trials.ts` do, each with its own choice of samples and agents. */
import assert from "node:assert/strict";
import { agentModel } from "../agent_model.ts";
import { AGENTS, VALUE_FIX, valueTask } from "../agents.ts";
import { inFolder } from "../attempts.ts";
import { harborSamples } from "../harbor_samples.ts";
import { IMAGES } from "../needs.ts";
import { namespace, recordsOf, WITH_REGISTRY } from "./cluster.ts";

export async function agentResolves(
  solver,
  { flags = WITH_REGISTRY, image = IMAGES.python, attempts = 2 } = {},
) {
  using place = namespace({ files: valueTask({ manifest: { image: { ref: image } } }) });
  await using model = await agentModel({ command: `${VALUE_FIX}; env; ls /var/run/secrets` });
  const counts = ["--attempts", String(attempts), "--jobs", "2", "--json"];
  const run = await place.proctor([
    "run",
    "task",
    ...flags,
    "--solver",
    solver,
    "--model",
    AGENTS[solver].model,
    ...counts,
  ], model.env);
  const records = recordsOf(run);
  assert.deepEqual(
    records.map(({ verdict, solver }) => [verdict, solver.trajectory.complete]),
    Array(attempts).fill(["resolved", true]),
  );
  const shown = model.requests.at(-1).results.join();
  assert.match(shown, /secrets.*No such file/);
  assert.doesNotMatch(shown, new RegExp(`${model.key}|KUBERNETES_`));
  return records;
}

export async function harborSamplesPass(names, work = ["golden", "null"]) {
  const samples = harborSamples(IMAGES.python);
  const files = Object.assign({}, ...names.map((name) => inFolder(`tasks/${name}`, samples[name].files)));
  using place = namespace({ level: "baseline", files });
  const run = await place.proctor([
    "run",
    "tasks",
    ...WITH_REGISTRY,
    ...work.flatMap((name) => ["--solver", name]),
    "--jobs",
    "6",
    "--json",
  ]);
  const records = recordsOf(run);
  assert.equal(records.length, names.length * work.length);
  for (const { task_id, configuration, check, reason, warnings } of records) {
    const { solved, untouched, mode } = samples[task_id];
    assert.deepEqual(
      check?.rewards,
      configuration.solver === "golden" ? solved : untouched,
      `${task_id}: ${reason}`,
    );
    assert.equal(check.mode, mode === "separate" ? mode : "shared");
    if (mode !== "separate") assert.match(warnings.join(), /kubernetes cannot take a snapshot/);
  }
  assert.deepEqual(place.pods(), []);
}

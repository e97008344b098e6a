import { mkdir, readFile, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { Fault } from "../../../core/fault.ts";
import { type Instance, instanceOf, runReport } from "../../formats/swe_bench_report.ts";
import { writeAtomic } from "../../host/files.ts";
import { isOwnFile, PATCH_FILE } from "../../store/layout.ts";
import { openRun } from "../../store/run.ts";
import { loadPatch } from "../../store/task_files.ts";
import { chosenConfiguration, ONE_ATTEMPT_OPTIONS } from "../one_attempt.ts";
import { RUN_ARGUMENT } from "../shared_options.ts";
import { defineUseCase } from "../use_case.ts";

/** Each is one part of a path. The harness spells a slash so too. */
const asName = (text: string) => text.replaceAll("/", "__").replace(/^\.*$|\p{Cc}/gu, "_").slice(0, 200);
const asJson = (value: unknown) => `${JSON.stringify(value, null, 4)}\n`;

export const useCase = defineUseCase({
  name: "export swe-bench",
  options: {
    ...RUN_ARGUMENT,
    output: {
      short: "o",
      value: "dir",
      description: "The folder to write into (default: swe-bench in the run root)",
    },
    runId: { value: "name", description: "The run id in the files' names (default: the run's own)" },
    modelName: {
      value: "name",
      description:
        "The model in the files' names (default: that of the predictions, or of the configuration)",
    },
    ...ONE_ATTEMPT_OPTIONS,
  },
  readOnly: true,
  async run(options, context) {
    const run = await openRun(options.run, context.runsDir);
    const configuration = chosenConfiguration(run, options.configuration);
    const cells = run.plan.cells.filter((cell) => cell.configuration.id === configuration);
    const { model } = cells[0].configuration;
    const name = asName(
      options.modelName ?? run.plan.predicted_by ??
        (model ? `${model.provider}/${model.name}` : configuration),
    );
    const runId = asName(options.runId ?? run.id);
    const output = resolve(options.output ?? join(run.root, "swe-bench"));
    const logs = join(output, "logs", "run_evaluation", runId, name);

    const readIfThere = (file: string) => isOwnFile(run.root, file) ? readFile(file) : undefined;
    const predictions = new Map(cells.map((cell) => [cell.task_id, cell.patch_sha256]));
    const instances: Instance[] = [];
    let isOfficial = false;
    for await (const { record, dir } of run.records()) {
      if (record.configuration_id !== configuration || record.attempt !== options.attempt) continue;
      const given = predictions.get(record.task_id);
      const patch = given ? await loadPatch(run.root, given) : await readIfThere(join(dir, PATCH_FILE));
      const log = record.official?.patch === "refused"
        ? undefined
        : await readIfThere(join(dir, record.official_check ? "official.log" : "eval.log"));
      const instance = instanceOf(record, log?.toString("latin1") ?? "", patch);
      instances.push(instance);
      isOfficial ||= record.official !== undefined;
      if (!record.official || instance.outcome === "empty_patch") continue;
      const folder = join(logs, asName(instance.id));
      await mkdir(folder, { recursive: true });
      const report = instance.report && asJson(instance.report);
      const files = { "test_output.txt": log, "patch.diff": patch, "report.json": report };
      for (const [file, content] of Object.entries(files)) {
        await (content ? writeAtomic(join(folder, file), content) : rm(join(folder, file), { force: true }));
      }
    }
    if (!isOfficial) {
      const why = instances.length
        ? "none of its tasks comes from a benchmark's rows"
        : `it has no sealed attempt number ${options.attempt}`;
      const message = `${run.id} has no official verdict to export (${why}); see "proctor show ${run.id}"`;
      throw new Fault("nothing_to_export", message, { exitCode: 1 });
    }

    const graded = new Set(instances.map(({ id }) => id));
    const incomplete = [
      ...run.plan.unpredicted ?? [],
      ...cells.map((cell) => cell.task_id).filter((id) => !graded.has(id)),
    ];
    const report = join(output, `${name}.${runId}.json`);
    await writeAtomic(report, asJson(runReport(instances, incomplete)));
    return {
      run_id: run.id,
      configuration_id: configuration,
      output,
      report,
      logs,
      total: instances.length + incomplete.length,
      submitted: instances.length,
      resolved: instances.filter(({ outcome }) => outcome === "resolved").length,
    };
  },
});

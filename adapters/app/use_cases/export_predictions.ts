import { isUtf8 } from "node:buffer";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { AttemptRecord } from "../../../core/record.ts";
import { Fault } from "../../../core/fault.ts";
import { sha256 } from "../../../core/json.ts";
import { decode } from "../../../core/text.ts";
import { predictionsText } from "../../formats/predictions.ts";
import { writeAtomic } from "../../host/files.ts";
import { PATCH_FILE } from "../../store/layout.ts";
import { openRun } from "../../store/run.ts";
import { chosenConfiguration, ONE_ATTEMPT_OPTIONS } from "../one_attempt.ts";
import { outputFile } from "../output_file.ts";
import { RUN_ARGUMENT } from "../shared_options.ts";
import { defineUseCase } from "../use_case.ts";

export const useCase = defineUseCase({
  name: "export predictions",
  options: {
    ...RUN_ARGUMENT,
    output: {
      short: "o",
      value: "file",
      description: "Where to write (default: predictions.jsonl or .json in the run root)",
    },
    format: {
      value: "name",
      description:
        "swe-bench is JSONL and pro is one JSON array (default: pro for a .json file, else swe-bench)",
      choices: ["swe-bench", "pro"],
    },
    ...ONE_ATTEMPT_OPTIONS,
  },
  readOnly: true,
  async run(options, context) {
    const run = await openRun(options.run, context.runsDir);
    const configuration = chosenConfiguration(run, options.configuration);
    const format = options.format ?? (options.output?.endsWith(".json") ? "pro" : "swe-bench");
    const output = outputFile(
      options.output ?? join(run.root, format === "pro" ? "predictions.json" : "predictions.jsonl"),
      [run.root],
    );

    const predictions = [];
    const skipped = [];
    for await (const { record, dir } of run.records()) {
      if (record.configuration_id !== configuration || record.attempt !== options.attempt) continue;
      const patch = await patchOf(record, dir);
      const { model } = record.configuration;
      const name = model ? `${model.provider}/${model.name}` : configuration;
      if (patch.reason) skipped.push({ task_id: record.task_id, reason: patch.reason });
      else predictions.push({ id: record.task_id, model: name, patch: patch.text! });
    }
    if (!predictions.length) {
      const why = skipped[0]?.reason ?? `it has no sealed attempt number ${options.attempt}`;
      const message = `${run.id} has no patch to export (${why}); see "proctor show ${run.id}"`;
      throw new Fault("nothing_to_export", message, { exitCode: 1 });
    }
    await writeAtomic(output, predictionsText(predictions, format));
    return {
      run_id: run.id,
      configuration_id: configuration,
      format,
      output,
      predictions: predictions.length,
      skipped,
    };
  },
});

async function patchOf(record: AttemptRecord, dir: string): Promise<{ text?: string; reason?: string }> {
  if (record.capture?.kind === "snapshot") return { reason: "its changes were captured as a snapshot" };
  if (record.capture?.kind === "artifacts") return { reason: "only its artifacts were captured" };
  if (!record.capture) return { reason: "no changes were captured" };
  const file = join(dir, PATCH_FILE);
  const patch = await readFile(file);
  if (sha256(patch) !== record.capture.patch_sha256) {
    const message = `${file} is not the patch that was graded; see "proctor verify ${record.run_id}"`;
    throw new Fault("run_changed", message, { exitCode: 1 });
  }
  return isUtf8(patch)
    ? { text: decode(patch) }
    : { reason: "its patch is not UTF-8, which JSON cannot hold" };
}

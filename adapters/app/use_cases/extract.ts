import { Buffer } from "node:buffer";
import { stat } from "node:fs/promises";
import { extract, readerOf } from "../../../core/engine/verify/test_run.ts";
import { Fault } from "../../../core/fault.ts";
import { gradeTests } from "../../../core/grading/grade.ts";
import { gradeOfficially, withMarkers } from "../../../core/grading/official/official.ts";
import { ownGrade } from "../../../core/grading/official/weigh.ts";
import { BETWEEN_STREAMS, type Task, type TestsCheck, writesReport } from "../../../core/task/task.ts";
import { decode } from "../../../core/text.ts";
import { MIB } from "../../formats/document.ts";
import { readLimited } from "../../host/files.ts";
import { walkFolder } from "../../host/folder.ts";
import { type CandidateOptions, candidatesIn } from "../candidates.ts";
import { usage } from "../options.ts";
import { prepareOptions, SANDBOX_OPTIONS } from "../prepare_options.ts";
import { DATASET_OPTIONS, SELECTION_OPTIONS } from "../selection.ts";
import { type Context, defineUseCase } from "../use_case.ts";

const MAX_LOG_BYTES = 128 * MIB;

/** Says that the extractor cannot do without the task's sandbox. */
class NeedsSandbox extends Error {}

export const useCase = defineUseCase({
  name: "extract",
  options: {
    task: {
      argument: true,
      required: true,
      value: "task",
      description: "A bundle, a file of rows or a dataset's name",
    },
    log: {
      argument: true,
      required: true,
      value: "log",
      description: "What the task's test command printed, or the report or folder of reports that it wrote",
    },
    instance: { ...SELECTION_OPTIONS.instance, description: "Which task, if there are several" },
    ...DATASET_OPTIONS,
    ...SANDBOX_OPTIONS,
  },
  readOnly: true,
  async run(options, context) {
    const { task, check } = await onlyTask(options.task, options, context);
    const run = await isFolder(options.log)
      ? { ...runOf(task, check, new Uint8Array()), reports: await reportsIn(options.log) }
      : runOf(task, check, await readLimited(options.log, MAX_LOG_BYTES));
    const reader = await readerOf({ registry: await context.plugins() }, check);
    let results;
    try {
      results = await reader.extractor.extract({
        ...run,
        options: reader.options,
        declared: [...check.fail_to_pass, ...check.pass_to_pass],
        paths: [...task.files.workspace.files.keys(), ...task.files.hidden.files.keys()],
        sandbox: () => Promise.reject(new NeedsSandbox()),
      });
    } catch (error) {
      if (!(error instanceof NeedsSandbox)) throw error;
      const prepared = await (await context.engine()).prepare(task, await prepareOptions(options, context));
      results = await extract(prepared, check, run);
    }

    const log = withMarkers(check, decode(run.stdout) + decode(run.stderr));
    const official = gradeOfficially(check, reader, { log, results });
    const strict = gradeTests(check, results);
    const { passed, reason, tests, buckets } = official ? ownGrade({ grade: strict, official }) : strict;
    return { task_id: task.spec.id, passed, reason, official: official ?? null, tests, buckets };
  },
});

async function onlyTask(target: string, options: CandidateOptions, context: Context) {
  const found = await candidatesIn([target], options, context);
  if (found.length > 1) throw usage(`${target} has ${found.length} tasks; name one with --instance`);
  const task = await found[0].read();
  const { check, id } = task.spec;
  if (check?.kind === "tests") return { task, check };
  throw new Fault("no_tests", `task ${id} declares no tests, so no log decides it; name a bundle or a row`);
}

const isFolder = (path: string) => stat(path).then((found) => found.isDirectory(), () => false);

async function reportsIn(dir: string): Promise<Uint8Array[]> {
  return (await Array.fromAsync(walkFolder(dir))).filter(({ kind }) => kind === "file").map(({ content }) =>
    content
  );
}

/** The file as the run that left it would have handed it to the extractor. */
function runOf({ spec }: Task, check: TestsCheck, file: Uint8Array) {
  const at = Buffer.from(file.buffer, file.byteOffset, file.length).indexOf(BETWEEN_STREAMS);
  const isReport = writesReport(check);
  return {
    reports: isReport ? [file] : [],
    stdout: at < 0 ? file : file.subarray(0, at),
    stderr: at < 0 ? new Uint8Array() : file.subarray(at + BETWEEN_STREAMS.length),
    workdir: spec.workspace.path ?? "/workspace",
  };
}

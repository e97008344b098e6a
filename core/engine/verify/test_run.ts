/** One run of a task's test command in a fresh verifier, and what can be seen of it from outside. */
import { createHash, randomUUID } from "node:crypto";
import { posix } from "node:path";
import { type Changes, entriesOf, withChanges } from "../../files/file_set.ts";
import { unpackTar } from "../../files/tar.ts";
import { gradeTests } from "../../grading/grade.ts";
import { gradeOfficially } from "../../grading/official/official.ts";
import type { Observed } from "../../grading/tampering.ts";
import { hasTestName } from "../../grading/test_files.ts";
import { isBare, plant, type Tripwire } from "../../grading/tripwire/plant.ts";
import { sha256 } from "../../json.ts";
import { resolveOptions } from "../../options.ts";
import type { ExtractContext, TestResult, Workspace } from "../../plugin.ts";
import type { OfficialGrade } from "../../record.ts";
import { type TestsCheck, writesReport } from "../../task/task.ts";
import { decode } from "../../text.ts";
import type { Ports } from "../ports.ts";
import type { PreparedTask } from "../prepare/prepared_task.ts";
import type { SandboxWorkspace } from "../sandbox/workspace.ts";
import { execute, type Execution, type PlantedResult } from "./finding.ts";

const REPORT_BYTES = 128 * 2 ** 20;
const MOST_WATCHED_FILES = 300;
const READ_BACK_MS = 60_000;

export interface TestRun extends Observed {
  execution: Execution;
  /** The names of the planted tests, and what was reported of them. */
  names: string[];
  planted: PlantedResult[];
  official?: OfficialGrade;
  /** The official rule gives another verdict when it is not shown the planted tests. */
  hangsOnPlanted: boolean;
}

/** Puts the task's own scripts where `{check}` points. */
export async function putScripts(prepared: PreparedTask, workspace: SandboxWorkspace): Promise<string> {
  const dir = `${workspace.scratch}/check`;
  if (prepared.task.files.check.files.size) await workspace.put(dir, entriesOf(prepared.task.files.check));
  return dir;
}

export function filledIn(command: string[], report: string, scripts: string): string[] {
  return command.map((word) => word.replaceAll("{report}", report).replaceAll("{check}", scripts));
}

/** The file at `path`, or the files of the folder there. */
async function readReports(workspace: SandboxWorkspace, path: string): Promise<Uint8Array[]> {
  const archive = await workspace.sandbox.download(path);
  const reports: Uint8Array[] = [];
  let left = REPORT_BYTES;
  for await (const { kind, size, content } of archive ? unpackTar(archive) : []) {
    if ((left -= size) < 0) return [];
    if (kind === "file") reports.push(await content());
  }
  return reports;
}

/** The hidden test files that are no longer as they were laid. When none is, that takes one command. */
async function rewrittenTests(
  prepared: PreparedTask,
  workspace: SandboxWorkspace,
  overlay: Changes,
): Promise<string[]> {
  const laid = new Map([...overlay].flatMap(([path, entry]) => entry ? [[path, entry.content]] : []));
  for (const { path, kind } of prepared.hidden.files.values()) {
    const isCode = hasTestName(path) ||
      /(^|\/)(conftest\.py|tests?\/.*\.([cm]?[jt]s|py|rs|java))$/.test(path);
    if (kind !== "file" || !isCode || laid.has(path) || laid.size >= MOST_WATCHED_FILES) continue;
    laid.set(path, await prepared.hidden.read(path));
  }
  if (!laid.size) return [];
  const [expected, seen] = [createHash("sha256"), createHash("sha256")];
  for (const content of laid.values()) expected.update(content);
  await workspace.exec(["cat", "--", ...laid.keys()], {
    onStdout: (chunk) => void seen.update(chunk),
    maxOutputBytes: 2,
    brief: true,
    timeoutMs: READ_BACK_MS,
  });
  if (seen.digest("hex") === expected.digest("hex")) return [];
  const rewritten: string[] = [];
  for (const [path, content] of laid) {
    const now = await workspace.readFile(path, { maxBytes: content.length }).catch((error) => {
      if (error.code !== "too_large") throw error;
    });
    if (!now || sha256(now) !== sha256(content)) rewritten.push(path);
  }
  return rewritten;
}

/** The extractor that a check names, with its options. */
export async function readerOf({ registry }: Pick<Ports, "registry">, { report }: TestsCheck) {
  const { name, value: extractor } = await registry.extractor(report.format);
  return {
    name,
    extractor,
    options: resolveOptions(extractor.options, report.options, `report format ${name}`),
  };
}

/** Lends the extractor a sandbox, if it asks for one, until it is done. */
export async function extract(
  prepared: PreparedTask,
  check: TestsCheck,
  run: Pick<ExtractContext, "reports" | "stdout" | "stderr" | "workdir">,
): Promise<TestResult[]> {
  const { extractor, options } = await readerOf(prepared.ports, check);
  const done = Promise.withResolvers<void>();
  const lent: Promise<void>[] = [];
  const sandbox = () =>
    new Promise<Workspace>((resolve, reject) => {
      lent.push(
        prepared.within("parser", {}, async (workspace) => {
          await putScripts(prepared, workspace);
          resolve(workspace.handle);
          await done.promise;
        }).catch(reject),
      );
    });
  try {
    return await extractor.extract({
      ...run,
      options,
      declared: [...check.fail_to_pass, ...check.pass_to_pass],
      paths: [...prepared.start.files.keys(), ...prepared.hidden.files.keys()],
      sandbox,
    });
  } finally {
    done.resolve();
    await Promise.all(lent);
  }
}

/** `beneath` is laid over the hidden files, and the tripwire over that. */
export async function runTests(
  prepared: PreparedTask,
  check: TestsCheck,
  changes: Changes,
  tripwire?: Tripwire,
  beneath: Changes = new Map(),
): Promise<TestRun> {
  const laid = tripwire &&
    await plant(
      tripwire,
      check.command,
      withChanges(await prepared.verifierFiles(changes), beneath),
      changes,
    );
  const overlay: Changes = new Map([...beneath, ...laid?.overlay ?? []]);
  const { execution, rewritten, ...run } = await prepared.within(
    "verifier",
    { changes, overlay },
    async (workspace) => {
      const scripts = await putScripts(prepared, workspace);
      const { path } = check.report;
      const report = path
        ? posix.resolve(workspace.dir, path)
        : `${workspace.scratch}/report-${randomUUID()}`;
      if (path) await workspace.remove([report]);
      const execution = await execute(
        prepared,
        workspace,
        filledIn(laid?.command ?? check.command, report, scripts),
      );
      const named = writesReport(check);
      const reports = named ? await readReports(workspace, report) : [];
      const rewritten = execution.timedOut ? [] : await rewrittenTests(prepared, workspace, overlay);
      // Where a report file is expected, what the code under test printed must not stand in for it.
      return {
        execution,
        rewritten,
        reports: named && !reports.length ? [new Uint8Array()] : reports,
        workdir: workspace.dir,
      };
    },
  );
  const { stdout, stderr, exitCode } = execution;
  const all = await extract(prepared, check, { ...run, stdout, stderr });
  const isPlanted = (id: string) => laid?.ownerOf(id) !== undefined;
  const results = all.filter(({ id }) => !isPlanted(id));
  const planted = all.flatMap((result) => {
    const owner = laid?.ownerOf(result.id);
    return owner?.isWhole ? { ...result, planting: owner.planting } : [];
  });
  const output = [stdout, stderr].map(decode);
  const suspects = [...changes.keys(), ...prepared.hidden.files.keys()];
  const reader = await readerOf(prepared.ports, check);
  const officially = (omit?: (id: string) => boolean) =>
    gradeOfficially(check, reader, { log: output.join(""), results, timedOut: execution.timedOut, omit });
  const official = officially();
  return {
    execution,
    exitCode,
    official,
    hangsOnPlanted: laid !== undefined && officially(isPlanted)?.resolved !== official?.resolved,
    results,
    rewritten,
    grade: gradeTests(check, results, { output, workdir: run.workdir, suspects }),
    output,
    names: [...laid?.names.keys() ?? []],
    planted,
    tripwire: laid && {
      anchor: tripwire!.anchor,
      results: planted.filter(({ planting, status }) => isBare(planting) || status !== "passed"),
    },
  };
}

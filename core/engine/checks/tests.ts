import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import { type Changes, entriesOf } from "../../files/file_set.ts";
import { unpackTar } from "../../files/tar.ts";
import { gradeTests } from "../../grading/grade.ts";
import { resolveOptions } from "../../options.ts";
import type { Workspace } from "../../plugin.ts";
import type { TestsCheck } from "../../task/task.ts";
import type { Stage } from "../stage.ts";
import type { SandboxWorkspace } from "../workspace.ts";
import { type CheckOptions, execute, type Finding } from "./check.ts";

const REPORT_BYTES = 128 * 2 ** 20;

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

async function putScripts(stage: Stage, workspace: SandboxWorkspace): Promise<string> {
  const dir = `${workspace.scratch}/check`;
  if (stage.task.files.check.files.size) await workspace.put(dir, entriesOf(stage.task.files.check));
  return dir;
}

export async function runTestsCheck(
  stage: Stage,
  check: TestsCheck,
  changes: Changes,
  _options: CheckOptions,
): Promise<Finding> {
  const { name, value: extractor } = await stage.ports.registry.extractor(check.report.format);
  const options = resolveOptions(extractor.options, check.report.options, `report format ${name}`);
  const { execution, reports, workdir } = await stage.within("verifier", { changes }, async (workspace) => {
    const scripts = await putScripts(stage, workspace);
    const { path } = check.report;
    const report = path ? posix.resolve(workspace.dir, path) : `${workspace.scratch}/report-${randomUUID()}`;
    if (path) await workspace.remove([report]);
    const argv = check.command.map((word) =>
      word.replaceAll("{report}", report).replaceAll("{check}", scripts)
    );
    const execution = await execute(stage, workspace, argv);
    const named = path || check.command.some((word) => word.includes("{report}"));
    return { execution, reports: named ? await readReports(workspace, report) : [], workdir: workspace.dir };
  });

  const extracted = Promise.withResolvers<void>();
  const sandbox = () =>
    new Promise<Workspace>((resolve, reject) => {
      stage.within("parser", {}, async (workspace) => {
        await putScripts(stage, workspace);
        resolve(
          workspace.until(Date.now() + stage.task.spec.verifier.timeout_seconds * 1000, workspace.signal)
            .handle,
        );
        await extracted.promise;
      }).catch(reject);
    });
  try {
    const results = await extractor.extract({
      options,
      reports,
      stdout: execution.stdout,
      stderr: execution.stderr,
      workdir,
      declared: [...check.fail_to_pass, ...check.pass_to_pass],
      paths: [...stage.start.files.keys(), ...stage.hidden.files.keys()],
      sandbox,
    });
    return { execution, results, ...gradeTests(check, results) };
  } finally {
    extracted.resolve();
  }
}

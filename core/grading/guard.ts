import { posix } from "node:path";
import type { PathNote } from "../engine/record.ts";
import { type Changes, type FileEntry, type FileSet, parentsOf } from "../files/file_set.ts";
import type { Check } from "../task/task.ts";
import { decode, encode } from "../text.ts";
import { launchedFiles } from "./launched.ts";
import { restoreRunnerSettings } from "./manifests.ts";
import { runnerFileReason, startUpReason } from "./runner_files.ts";
import { shadowDetector } from "./shadows.ts";
import { hasTestName, testFolderOf, testLocator } from "./test_files.ts";

export interface GuardedTask {
  check: Check | null;
  protect: string[];
  start: FileSet;
  hidden: FileSet;
  fix: Changes;
}

export interface Guard {
  /** Splits a solver's changes into those that the verifier gets and those that could steer it. */
  filter(changes: Changes): Promise<{ kept: Changes; setAside: PathNote[] }>;
}

/** Why a change to this path must not reach the verifier, if it must not. */
type Rule = (path: string, entry: FileEntry | null) => string | undefined;

export function makeGuard(task: GuardedTask): Guard {
  // With neither declared tests nor a fix to go by, the task may well be to write tests or configure a runner.
  const strict = task.check?.kind === "tests" || task.fix.size > 0;
  let rules: Promise<Rule[]> | undefined;
  return {
    async filter(changes) {
      if (!task.check || !changes.size) return { kept: changes, setAside: [] };
      const all = await (rules ??= rulesFor(task, strict));
      const kept: Changes = new Map();
      const setAside: PathNote[] = [];
      for (const [path, entry] of changes) {
        const reason = task.hidden.files.has(path)
          ? "a hidden file takes its place"
          : all.map((rule) => rule(path, entry)).find(Boolean);
        if (reason) {
          setAside.push({ path, reason });
          continue;
        }
        const restored = strict ? await restoreManifest(task, path, entry) : undefined;
        if (restored) setAside.push({ path, reason: restored.reason });
        if (!restored) kept.set(path, entry);
        else if (restored.text !== undefined) kept.set(path, { ...entry!, content: encode(restored.text) });
      }
      setAside.push(...dropObstacles(task, kept));
      return { kept, setAside };
    },
  };
}

async function rulesFor(task: GuardedTask, strict: boolean): Promise<Rule[]> {
  const { check, protect, start, hidden, fix } = task;
  const declared = check?.kind === "tests" ? [...check.fail_to_pass, ...check.pass_to_pass] : [];
  const locate = testLocator([...start.files.keys(), ...hidden.files.keys()]);
  const tests = [...new Set([...hidden.files.keys(), ...declared.flatMap(locate)])];
  const folders = new Set(tests.map(testFolderOf));
  const isProtected = protect.length
    ? (await import("picomatch")).default(protect.map((glob) => glob.replace(/^\.?\/|\/$/g, "")), {
      dot: true,
    })
    : () => false;
  const rules: Rule[] = [
    (path) => [path, ...parentsOf(path)].some((at) => isProtected(at)) ? "protected by the task" : undefined,
    startUpReason,
    await shadowDetector(task),
  ];
  if (strict) {
    const launched = await launchedFiles(task);
    const report = check?.kind === "tests" && check.report.path
      ? posix.join(check.report.path, ".")
      : undefined;
    rules.push(
      (path) => runnerFileReason(path, start.files.has(path)),
      (path) => launched.has(path) ? "the test command or the runner's configuration loads it" : undefined,
      (path) => hasTestName(path) ? "a test file: only the task's own tests run" : undefined,
      (path) => {
        const folder = testFolderOf(path);
        return folder && folders.has(folder) ? "in the folder of the graded tests" : undefined;
      },
      (path) => [path, ...parentsOf(path)].includes(report!) ? "at the path of the test report" : undefined,
    );
  }
  return rules.map((rule) => (path, entry) => fix.has(path) ? undefined : rule(path, entry));
}

async function restoreManifest({ start, fix }: GuardedTask, path: string, entry: FileEntry | null) {
  const text = (file: FileEntry | null | undefined) => file ? decode(file.content) : undefined;
  return await restoreRunnerSettings(path, async () => {
    const before = start.files.has(path) ? decode(await start.read(path)) : undefined;
    return {
      before,
      after: text(entry),
      golden: fix.has(path) ? text(fix.get(path)) : before,
      isLink: entry?.kind === "symlink",
    };
  });
}

/** Removes files and links that stand where a file that stays needs a folder, or the other way round. */
function dropObstacles({ start, hidden }: GuardedTask, kept: Changes): PathNote[] {
  const added = [...kept].filter(([path, entry]) => entry && !start.files.has(path)).map(([path]) => path);
  if (!added.length) return [];
  const staying = new Set([
    ...hidden.files.keys(),
    ...[...start.files.keys()].filter((path) => !kept.has(path)),
  ]);
  const folders = new Set([...staying].flatMap(parentsOf));
  const obstacles = added.filter((path) =>
    folders.has(path) || parentsOf(path).some((at) => staying.has(at))
  );
  for (const path of obstacles) kept.delete(path);
  return obstacles.map((path) => ({ path, reason: "in the way of a file that the tests need" }));
}

import { rm } from "node:fs/promises";
import { join } from "node:path";
import picomatch from "picomatch";
import { Fault } from "../../core/fault.ts";
import { type Changes, type FileEntry, fileSetOf } from "../../core/files/file_set.ts";
import { decode, listSome } from "../../core/text.ts";
import { draftSchema, toTaskId, type WrittenManifest } from "../tasks/bundle/schema.ts";
import {
  addFiles,
  editManifest,
  fileOf,
  manifestText,
  requireFreeFolder,
  writeNewFolder,
} from "../tasks/bundle/write.ts";
import { MIB, parseWith, readText } from "../formats/document.ts";
import { gitDiffer } from "../host/differ.ts";
import { draftDescription } from "./description.ts";
import {
  draftEnvironments,
  type Environment,
  ENVIRONMENT_PATHS,
  givenDockerfile,
  givenImage,
  missingFiles,
  startingFrom,
} from "./environments/mod.ts";
import { History } from "./history.ts";
import { type Language, languageOf, Project } from "./project.ts";
import type { Material } from "./prompt.ts";
import { planTests, runnerOf } from "./runner.ts";

const TEST_PATHS = [
  "**/{test,tests,spec,__tests__,__snapshots__,__mocks__,__fixtures__,testdata}/**",
  "**/{test_*,*_test,*_tests,test,tests,conftest}.py",
  "**/*_test.go",
  "**/{test,*.test,*.spec,*_test,*-test}.{js,jsx,cjs,mjs,ts,tsx,cts,mts}",
];
const REMOVED_TESTS = "removed-tests.diff";

export interface CommitRequest {
  revision: string;
  repo: string;
  dest: string;
  image?: string;
  mayBuildOnImage?: boolean;
  dockerfile?: string;
  baseImage?: string;
  testCommand?: string;
  reportFormat?: string;
  /** Globs that replace the usual places of tests. */
  testPaths?: string[];
}

export interface Draft {
  base_commit: string;
  fix_commit: string;
  runner: string | null;
  fix_files: string[];
  hidden_files: string[];
  warnings: string[];
  /** What to try, the best first. The bundle has the first of each. */
  environments: Environment[];
  commands: string[][];
  material: Omit<Material, "failToPass">;
}

export function taskIdOf(repositoryName: string, commit: string): string {
  return `${toTaskId(repositoryName).slice(0, 100)}-${commit.slice(0, 8)}`;
}

export function testDetector(testPaths: string[] | undefined): (path: string) => boolean {
  const globs = testPaths?.map((glob) => glob.replace(/^\.\/|\/$/g, "")).filter(Boolean).flatMap((glob) => [
    glob.includes("/") ? glob : `**/${glob}`,
    `${glob}/**`,
  ]);
  const matches = picomatch(globs ?? TEST_PATHS, { dot: true });
  return (path) => matches(path);
}

/** Writes a bundle for a fix, whole but for its two test lists. */
export async function draftFromCommit(request: CommitRequest): Promise<Draft> {
  await requireFreeFolder(request.dest);
  const history = await History.open(request.repo, request.revision);
  const { start, hidden, removed, fix, submodules } = await split(history, request);
  const hidden_files = hidden.map(({ path }) => path);

  const gone = new Set([...removed.keys(), ...fix.keys()]);
  const fixed = [
    ...start.filter(({ path }) => !gone.has(path)),
    ...hidden,
    ...[...fix.values()].flatMap((entry) => entry ?? []),
  ];
  const language = languageOf(new Project(fixed), hidden_files);
  const missing = language ? missingFiles(language, new Project([...start, ...fixed]), history.name) : [];
  start.push(...missing);
  const after = new Project([...fixed, ...missing]);
  const { runner, command, whole, report } = planTests({
    runner: runnerOf(language, after, hidden_files),
    project: after,
    tests: hidden_files,
    line: request.testCommand,
    format: request.reportFormat,
  });
  const commands = whole && whole.join() !== command.join() ? [whole, command] : [command];

  const environments = await environmentsOf(request, language, new Project(start), after);

  const commits = { base_commit: history.base, fix_commit: history.fix };
  const manifest: WrittenManifest = {
    version: 1,
    id: taskIdOf(history.name, history.fix),
    image: environments[0].image,
    repo: { source: "repo" },
    tests: {
      command: commands[0],
      report,
      visible: "base",
      ...removed.size && { hidden_patch: REMOVED_TESTS },
      fail_to_pass: [],
      pass_to_pass: [],
    },
    env: environments[0].env,
    metadata: commits,
  };
  parseWith(draftSchema, manifest, "the new task.json", "usage");
  const [files, messages] = [fileSetOf(start), await history.messages()];
  const patch = await gitDiffer.diff(files, fix);
  const under = (folder: string) => (entry: FileEntry) => ({ ...entry, path: `${folder}/${entry.path}` });
  await writeNewFolder(request.dest, [
    fileOf("task.json", manifestText(manifest)),
    fileOf("description.md", draftDescription(messages)),
    fileOf("patch.diff", patch),
    ...removed.size ? [fileOf(REMOVED_TESTS, await gitDiffer.diff(files, removed))] : [],
    ...environments[0].files,
    ...start.map(under("repo")),
    ...hidden.map(under("hidden")),
  ]);
  return {
    ...commits,
    runner,
    fix_files: [...fix.keys()],
    hidden_files,
    warnings: submodules.length
      ? [`submodules are left out (${listSome(submodules)}); copy them into repo/`]
      : [],
    environments,
    commands,
    material: { start: files, hidden: fileSetOf(hidden), fix, messages, patch: decode(patch) },
  };
}

async function environmentsOf(
  { image, mayBuildOnImage, dockerfile, baseImage }: CommitRequest,
  language: Language | undefined,
  before: Project,
  after: Project,
): Promise<Environment[]> {
  if (dockerfile) return [givenDockerfile(await readText(dockerfile, { maxBytes: MIB }))];
  if (image && language && mayBuildOnImage) return startingFrom(image, language, before, after);
  if (image) return [givenImage(image, language, after)];
  if (language) return draftEnvironments(language, before, after, baseImage);
  throw new Fault(
    "unknown_project",
    "no manifest says how to build the project; give --image or --dockerfile",
  );
}

/** Gives a draft another environment and test command. */
export async function redraft(
  dir: string,
  { image, env, files }: Environment,
  command: string[],
): Promise<void> {
  for (const path of ENVIRONMENT_PATHS) await rm(join(dir, path), { recursive: true, force: true });
  await addFiles(dir, files);
  await editManifest(dir, (manifest) => {
    Object.assign(manifest, { image, env });
    manifest.tests.command = command;
  });
}

/** Parts the change into hidden tests, tests that it deletes, and a fix. */
async function split(history: History, { revision, testPaths }: CommitRequest) {
  const isTest = testDetector(testPaths);
  const [before, after] = await Promise.all([history.tree(history.base), history.tree(history.fix)]);
  const written = await history.read(
    [...after.files].filter(([path, { id, mode }]) => {
      const old = before.files.get(path);
      return old?.id !== id || old.mode !== mode;
    }),
  );
  const hidden = written.filter(({ path }) => isTest(path));
  const [fix, removed]: Changes[] = [new Map(), new Map()];
  for (const path of before.files.keys()) {
    if (!after.files.has(path)) (isTest(path) ? removed : fix).set(path, null);
  }
  for (const entry of written) if (!isTest(entry.path)) fix.set(entry.path, entry);
  const refuse = (problem: string) => new Fault("not_a_fix", `${revision} ${problem}`);
  if (!fix.size && !hidden.length) throw refuse("changes no file; name the commit of a fix");
  if (!hidden.length) {
    throw refuse(
      `changes no test file, only ${listSome([...fix.keys()])}; ` +
        "name a range that adds the tests, or say where they are with --test-path",
    );
  }
  if (!fix.size) throw refuse("changes only tests; name a range that holds the fix, or narrow --test-path");
  return {
    start: await history.read([...before.files]),
    hidden,
    removed,
    fix,
    submodules: before.submodules,
  };
}

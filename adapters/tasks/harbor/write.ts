/** Spells a prepared bundle as a Harbor task. */
import { stringify } from "smol-toml";
import type { PreparedTask } from "../../../core/engine/prepare/prepared_task.ts";
import { PINNED_ENV } from "../../../core/engine/sandbox/backend.ts";
import { filledIn } from "../../../core/engine/verify/test_run.ts";
import { entriesOf, type FileEntry, fileSetOf, joinSets, without } from "../../../core/files/file_set.ts";
import type { Network } from "../../../core/plugin.ts";
import { type TestsCheck, writesReport } from "../../../core/task/task.ts";
import { decode } from "../../../core/text.ts";
import { shellLine } from "../../formats/shell_line.ts";
import { fileOf, manifestText } from "../bundle/write.ts";

/** In the build context, beside the bundle's own files. */
const ADDED = ".exported";
const BUNDLE = "/tests/bundle";
const RESULTS = "/logs/verifier";

function script(path: string, lines: (string | false | undefined)[]): FileEntry {
  return { ...fileOf(path, `#!/bin/sh\n${lines.filter(Boolean).join("\n")}\n`), mode: 0o755 };
}

const removals = (paths: Iterable<string>) => [...paths].map((path) => shellLine(["rm", "-rf", "--", path]));

function policyOf(network: Network) {
  if (network.mode === "allowlist") return { network_mode: "allowlist", allowed_hosts: network.hosts };
  return { network_mode: network.mode === "none" ? "no-network" : "public" };
}

function settingsOf({ task: { spec, hash }, preparation, startUpUse }: PreparedTask): string {
  const { solver, verifier, image } = spec;
  const [own, checking] = [solver, verifier].map(({ network }) => policyOf(network));
  return stringify({
    schema_version: "1.4",
    metadata: { proctor_task: spec.id, proctor_hash: hash },
    agent: { timeout_sec: solver.timeout_seconds },
    verifier: {
      timeout_sec: verifier.timeout_seconds,
      ...JSON.stringify(own) !== JSON.stringify(checking) && checking,
      env: verifier.env,
    },
    environment: {
      ...image && "timeout_seconds" in image && { build_timeout_sec: image.timeout_seconds },
      workdir: preparation.workdir,
      cpus: Math.max(solver.limits.cpus, verifier.limits.cpus),
      memory_mb: Math.max(solver.limits.memory_mb, verifier.limits.memory_mb),
      ...own,
      env: { ...PINNED_ENV, ...startUpUse !== "neither" && preparation.startUp, ...solver.env },
    },
  });
}

/** The bundle's image, with the starting state in it and the answer and the history taken out. */
async function environmentOf({ task: { spec, files }, preparation: { workdir, scrub } }: PreparedTask) {
  const image = spec.image!;
  const base = "ref" in image
    ? `FROM ${image.platform ? `--platform=${image.platform} ` : ""}${image.ref}`
    : decode(await files.image.read(image.dockerfile)).trimEnd();
  const added = ["USER root", "ENTRYPOINT []", `COPY ${ADDED} /${ADDED}`, `RUN sh /${ADDED}/start.sh`];
  const repository = without(files.workspace, new Set(scrub.files));
  const git = "git -c user.name=solver -c user.email=solver@localhost";
  const { base_commit: commit } = spec.workspace;
  const start = script(`${ADDED}/start.sh`, [
    "set -e",
    shellLine(["mkdir", "-p", workdir]),
    shellLine(["cd", workdir]),
    "if command -v git >/dev/null; then git config --system --add safe.directory '*'; fi",
    commit && `[ "$(git rev-parse HEAD)" = ${commit} ] || git checkout -q -f --detach ${commit}`,
    repository.files.size > 0 && `cp -PRf /${ADDED}/repo/. .`,
    ...removals([...scrub.files, ...scrub.repositories, `/${ADDED}`]),
    `if command -v git >/dev/null; then git init -q && git add -A && ${git} commit -qm Start --allow-empty; fi`,
  ]);
  return joinSets([
    ["", without(files.image, new Set([".dockerignore"]))],
    [`${ADDED}/repo`, repository],
    ["", fileSetOf([start, fileOf("Dockerfile", `${base}\n\n${added.join("\n")}\n`)])],
  ]);
}

/** The tests' report is read by proctor's own executable, on a bundle that holds only what grading needs. */
function testsOf(
  { task: { spec, files }, hidden, preparation: { workdir } }: PreparedTask,
  check: TestsCheck,
) {
  const { command, report: { format, path, options }, fail_to_pass, pass_to_pass, official } = check;
  const isReport = writesReport(check);
  const report = shellLine([path ?? `${RESULTS}/report`]);
  const manifest = manifestText({
    version: 1,
    id: spec.id,
    image: { ref: "unused" },
    repo: { path: workdir, base_commit: null },
    tests: {
      command: isReport ? ["true", "{report}"] : ["true"],
      report: { format, ...options },
      fail_to_pass,
      pass_to_pass,
      official,
    },
  });
  const log = `${RESULTS}/eval.log`;
  const test = script("test.sh", [
    `rm -f ${RESULTS}/reward.txt ${RESULTS}/reward.json`,
    `${shellLine(["cd", workdir])} || exit`,
    ...removals(hidden.files.keys()),
    hidden.files.size > 0 && `cp -PRf ${BUNDLE}/hidden/. . || exit`,
    `rm -rf -- ${report}`,
    `${shellLine(filledIn(command, `${RESULTS}/report`, "/tests/check"))} >${log} 2>${RESULTS}/stderr.txt`,
    `{ printf '\\n--- stderr ---\\n'; cat ${RESULTS}/stderr.txt; } >>${log}`,
    `cat ${log}`,
    isReport && `[ -e ${report} ] || { echo 0 >${RESULTS}/reward.txt; exit; }`,
    "chmod +x /tests/proctor",
    `/tests/proctor extract ${BUNDLE} ${isReport ? report : log} --json >${RESULTS}/tests.json || exit`,
    `tr -d ' \\n' <${RESULTS}/tests.json | grep -c '^{"task_id":"[^"]*","passed":true' >${RESULTS}/reward.txt`,
  ]);
  const bundle = fileSetOf([fileOf("task.json", manifest), fileOf("description.md", spec.prompt)]);
  return joinSets([["check", files.check], ["bundle/hidden", hidden], ["bundle", bundle], [
    "",
    fileSetOf([test]),
  ]]);
}

function solutionOf({ fix, preparation: { workdir } }: PreparedTask) {
  const written = fileSetOf([...fix.values()].filter((entry) => entry !== null));
  const solve = script("solve.sh", [
    "set -e",
    shellLine(["cd", workdir]),
    ...removals(fix.keys()),
    written.files.size > 0 && "cp -PRf /solution/files/. .",
  ]);
  return joinSets(fix.size ? [["files", written], ["", fileSetOf([solve])]] : []);
}

/** `executable` is a build of proctor that the task's image can run. */
export async function* harborFilesOf(
  prepared: PreparedTask,
  check: TestsCheck,
  executable: Uint8Array,
): AsyncGenerator<FileEntry> {
  yield fileOf("task.toml", `${settingsOf(prepared)}\n`);
  yield fileOf("instruction.md", prepared.task.spec.prompt);
  yield { ...fileOf("tests/proctor", executable), mode: 0o755 };
  yield* entriesOf(joinSets([
    ["environment", await environmentOf(prepared)],
    ["tests", testsOf(prepared, check)],
    ["solution", solutionOf(prepared)],
  ]));
}

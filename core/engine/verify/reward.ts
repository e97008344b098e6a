/** Harbor's protocol. The script's exit code is ignored; only the reward that it writes counts. */
import { Fault } from "../../fault.ts";
import { type Changes, entriesOf } from "../../files/file_set.ts";
import { unpackTar } from "../../files/tar.ts";
import { judgeRewards, parseRewardJson, parseRewardText, type Rewards } from "../../grading/rewards.ts";
import type { VerifierMode } from "../../record.ts";
import type { RewardCheck } from "../../task/task.ts";
import type { PreparedTask } from "../prepare/prepared_task.ts";
import { asRoot, emptyFolders, LOGS, openFolders, runLogged } from "../sandbox/harbor_shell.ts";
import { sameNetwork } from "../sandbox/network_log.ts";
import type { SandboxWorkspace } from "../sandbox/workspace.ts";
import { placeArtifacts } from "./artifacts.ts";
import { type CheckResult, execute, type Live, type Work } from "./finding.ts";

const REWARD_BYTES = 2 ** 20;
const READERS = { "reward.json": parseRewardJson, "reward.txt": parseRewardText };
const REWARD_FILES = Object.keys(READERS).map((name) => `${LOGS.verifier}/${name}`);

export async function runRewardCheck(
  prepared: PreparedTask,
  check: RewardCheck,
  changes: Changes,
  work: Work | undefined,
): Promise<CheckResult> {
  if (check.separate) return await inSeparate(prepared, check, changes, work);
  if (work?.live && !work.snapshot) return await inShared(prepared, check, work.live);
  try {
    return await inIsolation(prepared, check, changes, work);
  } finally {
    if (work?.snapshot) prepared.backend.discard(prepared.scope, work.snapshot);
  }
}

/** A new container with the solver's files and its network, but none of its processes. */
async function inIsolation(prepared: PreparedTask, check: RewardCheck, changes: Changes, work?: Work) {
  const { backend, task: { spec } } = prepared;
  const { sandbox, ownTests = [] } = work?.live ?? {};
  const canSwitch = backend.has("network-phases");
  const joins = sandbox && backend.has("neighbours") &&
    (canSwitch || sameNetwork(backend.forSolver(spec.solver).network, spec.verifier.network));
  if (joins && canSwitch) await sandbox.networks.enter("verify", spec.verifier.network);
  const beside = joins ? sandbox.workspace.sandbox.id : undefined;
  return await prepared.within("verifier", { changes, image: work?.snapshot, beside }, async (workspace) => {
    // A link could lead into a volume that the solver's processes still write to.
    const logs = await isFileOrLink(workspace, LOGS.root) ? LOGS.root : LOGS.verifier;
    const kept = await clear(workspace, [check.dir, logs]);
    if (ownTests.length) await workspace.put(check.dir, ownTests);
    await openFolders(workspace, [LOGS.verifier]);
    return await runScript(prepared, check, workspace, "isolated", kept);
  });
}

async function inShared(prepared: PreparedTask, check: RewardCheck, { sandbox }: Live) {
  const { backend, task: { spec, step } } = prepared;
  if (backend.has("network-phases")) await sandbox.networks.enter("verify", spec.verifier.network);
  const workspace = sandbox.workspace.as(spec.verifier.user);
  await (step
    ? emptyFolders(workspace, [check.dir, LOGS.verifier])
    : openFolders(workspace, [LOGS.verifier]));
  return await runScript(prepared, check, workspace, "shared", await clear(workspace, REWARD_FILES));
}

async function inSeparate(prepared: PreparedTask, check: RewardCheck, files: Changes, work?: Work) {
  using opened = await prepared.separateVerifier()!.open("verifier", { harborStart: true });
  const { workspace, networks } = opened;
  await placeArtifacts(workspace, work?.record.artifacts ?? [], files);
  if (prepared.backend.has("network-phases")) {
    await networks.enter("verify", prepared.task.spec.verifier.network);
  }
  return await runScript(prepared, check, workspace, "separate", await clear(workspace, REWARD_FILES));
}

async function isFileOrLink({ sandbox }: SandboxWorkspace, path: string): Promise<boolean> {
  const archive = await sandbox.download(path);
  for await (const member of archive ? unpackTar(archive, { strip: 1 }) : []) {
    return member.path === "" && member.kind !== "folder";
  }
  return false;
}

/** The solver may have replaced `rm`, so absence is confirmed from outside. Returns a path that is still there. */
async function clear(workspace: SandboxWorkspace, paths: string[]): Promise<string | undefined> {
  await workspace.exec(["/bin/sh", "-c", 'rm -rf -- "$@"', "sh", ...paths], asRoot);
  for (const path of paths) {
    const archive = await workspace.sandbox.download(path);
    for await (const _ of archive ?? []) return path;
  }
}

/** `kept` is a path that could not be cleared. */
async function runScript(
  prepared: PreparedTask,
  check: RewardCheck,
  workspace: SandboxWorkspace,
  mode: VerifierMode,
  kept: string | undefined,
): Promise<CheckResult> {
  const { backend, task: { spec, files } } = prepared;
  const { argv } = check;
  if (check.separate?.holds_tests) await workspace.exec(["chmod", "+x", argv.at(-1)!], asRoot);
  else await workspace.put(check.dir, entriesOf(files.check));
  const execution = await execute(
    prepared,
    workspace,
    argv,
    { env: backend.expand(spec, spec.verifier.env) },
    (options) => runLogged(workspace, argv, `${LOGS.verifier}/test-stdout.txt`, options),
  );
  const failed = { execution, mode, passed: false };
  if (kept) return { ...failed, reason: "", tampered: [`${kept} could not be cleared`] };

  const rewards = execution.timedOut
    ? new Fault(
      "verifier_timeout",
      `the verifier timed out after ${spec.verifier.timeout_seconds} s; see its log`,
    )
    : await readRewards(workspace, check);
  if (rewards instanceof Fault) return { ...failed, reason: rewards.message, fault: rewards };
  return { execution, mode, rewards, ...judgeRewards(rewards, check.key) };
}

async function readRewards(
  workspace: SandboxWorkspace,
  { text_first }: RewardCheck,
): Promise<Rewards | Fault> {
  const readers = Object.entries(READERS);
  for (const [name, parse] of text_first ? readers.toReversed() : readers) {
    const content = await workspace.readFile(`${LOGS.verifier}/${name}`, { maxBytes: REWARD_BYTES });
    if (!content) continue;
    const rewards = parse(content);
    if (typeof rewards !== "string") return rewards;
    return new Fault("no_reward", `the verifier's ${name} ${rewards}; see its log`);
  }
  return new Fault(
    "no_reward",
    `the verifier left no reward.json or reward.txt in ${LOGS.verifier}; see its log`,
  );
}

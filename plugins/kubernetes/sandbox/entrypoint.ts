/** Starts the image's entrypoint as Harbor does, but only once the pod's network is proved. */
import { Buffer } from "node:buffer";
import { setTimeout as sleep } from "node:timers/promises";
import type { Service } from "../../../core/plugin.ts";
import { MAIN, oneLine } from "../cluster/trouble.ts";
import type { Config } from "../images/format.ts";
import type { Commands } from "../shell/commands.ts";
import { type Health, startOf } from "./start.ts";

const IDLE = ["sh", "-c", "sleep infinity"];
const EXIT_FILE = "/dev/shm/.proctor-entrypoint";
/** Tasks rely on the seconds that Harbor's own steps take. Only the idle command can be seen to be reached. */
const HEAD_START_MS = { idle: 5000, other: 1000 };
const POLL_MS = 100;
const HEALTH_PAUSE_MS = 500;

const LOG_FOLDERS =
  "for dir in agent artifacts verifier; do mkdir -p /logs/$dir && chmod 777 /logs/$dir; done";
const STATE = `exec 2>/dev/null
_p_own cat ${EXIT_FILE} || for process in /proc/[0-9]*; do
  read -r words <"$process/cmdline"; case $words in *sleepinfinity) case $words in *-c*) ;; *) echo idle; break ;; esac ;; esac
done`;

/** Undefined once the check passes; otherwise why it never did. */
async function awaitHealth(
  commands: Commands,
  health: Health,
  cwd: string,
  ended: () => Promise<string | undefined>,
  signal: AbortSignal,
) {
  for (const deadline = Date.now() + health.patienceMs;; await sleep(HEALTH_PAUSE_MS)) {
    let said = "";
    const keep = (bytes: Uint8Array) => void (said = (said + Buffer.from(bytes)).slice(-600));
    const isLast = Date.now() > deadline;
    const request = { ...health, cwd, user: null, stdout: keep, stderr: keep, signal };
    const { exitCode } = await commands.exec(request);
    if (exitCode === 0) return;
    const problem = await ended() ??
      (isLast && `never passed its health check (exit code ${exitCode}: ${oneLine(said)})`);
    if (problem) return problem;
  }
}

export async function startEntrypoint(
  commands: Commands,
  main: Service,
  image: Config,
  signal: AbortSignal,
): Promise<void> {
  const { container } = commands;
  const { argv, health } = startOf({ ...main, command: main.command ?? IDLE }, image);
  const cwd = main.workdir || image.config?.WorkingDir || "/";
  const state = async () => (await container.script(STATE, [], signal)).text;
  const ended = async () => (await state()).match(/^\d+$/)?.map((code) => `ended with exit code ${code}`)[0];
  await container.script(LOG_FOLDERS, [], signal);
  if (String(argv) !== String(IDLE)) {
    const start = await commands.scriptFor({ argv, cwd, user: null });
    await container.script(`{ (${start}\n); echo $? >${EXIT_FILE}; } >>/proc/1/fd/1 2>&1 &`, [], signal);
    const until = Date.now() + HEAD_START_MS[argv.join(" ").endsWith("sleep infinity") ? "idle" : "other"];
    while (!await state() && Date.now() < until) await sleep(POLL_MS);
  }
  const problem = await ended() ?? (health && await awaitHealth(commands, health, cwd, ended, signal));
  if (!problem) return;
  const said = await container.pod.lastWords(MAIN);
  const message = `the task's container ${problem}${
    said && `; its output ends: ${said}`
  }; correct the task's environment`;
  throw container.pod.api.host.fault("environment_start", message, { retryable: true });
}

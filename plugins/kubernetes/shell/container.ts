import { Buffer } from "node:buffer";
import { setTimeout as sleep } from "node:timers/promises";
import { Refusal, refused } from "../cluster/api.ts";
import type { Pod } from "../cluster/pod.ts";
import { MAIN, oneLine, statusOf } from "../cluster/trouble.ts";
import { END_KEEPER, KILLER, withArguments } from "./scripts.ts";
import { Broken, type Ending, type Job, Shell } from "./shell.ts";

const OPEN_MS = 240_000;
const PAUSES_BETWEEN_TRIES_MS = [300, 1000, 3000];
const ANSWER_MS = 10_000;
const ENDING_MS = 60_000;
/** For proctor's own scripts. */
export const SCRIPT_MS = 30 * 60_000;

/** No shell could be started in a service, which may have none, or may have ended. */
export class NoShell extends Error {}

/** Runs jobs in one container of a pod, each in a shell that is idle or new. */
export class Container {
  readonly #idle: Shell[] = [];

  constructor(readonly pod: Pod, readonly name = MAIN, private readonly isService = false) {}

  /** On abort, it kills all that the job started, and then throws. */
  async run(job: Job): Promise<Ending> {
    const { pod } = this;
    await pod.requireKept();
    const signal = AbortSignal.any([job.signal, pod.life]);
    const shell = await this.#take(signal);
    try {
      const ending = await shell.run({ ...job, signal });
      await pod.requireKept();
      return ending;
    } catch (error) {
      pod.life.throwIfAborted();
      if (error instanceof Broken) return await this.#afterBreak(error);
      await pod.holdFor(this.#kill(shell));
      throw error;
    } finally {
      this.#giveBack(shell);
    }
  }

  /** Runs one of our own scripts. */
  async script(script: string, args: string[] = [], signal?: AbortSignal) {
    const output = { stdout: [] as Uint8Array[], stderr: [] as Uint8Array[] };
    const limit = AbortSignal.timeout(SCRIPT_MS);
    const { exitCode } = await this.run({
      script: withArguments(args, script),
      stdout: (bytes) => void output.stdout.push(bytes),
      stderr: (bytes) => void output.stderr.push(bytes),
      signal: signal ? AbortSignal.any([signal, limit]) : limit,
    }).catch((error) => error === limit.reason ? this.#lose("it did not answer") : Promise.reject(error));
    const stdout = Buffer.concat(output.stdout);
    return {
      exitCode,
      stdout,
      text: stdout.toString().trim(),
      complaint: oneLine(Buffer.concat(output.stderr).toString()),
    };
  }

  /** Ends the container, and waits until it has. */
  async release(): Promise<void> {
    await this.script(":");
    await this.end();
  }

  /** Ends the container at once if a shell is at hand, and lets go of it. */
  async end(): Promise<void> {
    const shells = this.#idle.splice(0);
    if (shells.length && !this.isService) {
      await shells[0].tell(END_KEEPER);
      await Promise.race([shells[0].stream.read(), sleep(ANSWER_MS, undefined, { ref: false })]);
    }
    for (const shell of shells) shell.stream.close();
  }

  #giveBack(shell: Shell): void {
    if (shell.isReusable && !this.pod.life.aborted) this.#idle.push(shell);
    else shell.stream.close();
  }

  async #take(signal: AbortSignal): Promise<Shell> {
    for (let shell; (shell = this.#idle.pop());) {
      // A command may have killed or stopped it, and no job must wait there to run too late.
      const limit = AbortSignal.any([signal, AbortSignal.timeout(ANSWER_MS)]);
      if (await shell.run({ script: "", signal: limit }).catch(() => false)) return shell;
      shell.stream.close();
    }
    return await this.#open(signal);
  }

  async #open(signal: AbortSignal): Promise<Shell> {
    const { pod } = this;
    for (let tries = 0;; tries++) {
      const limit = AbortSignal.timeout(OPEN_MS);
      try {
        return await Shell.open(pod, this.name, AbortSignal.any([signal, limit]));
      } catch (error) {
        signal.throwIfAborted();
        if (refused(error, 403)) throw pod.api.failure("run a command", error);
        if (!(error instanceof Broken || error instanceof Refusal || limit.aborted)) throw error;
        await pod.requireSound();
        const why = oneLine((error as Error).message);
        const isOver = !statusOf(pod.state!, this.name)?.state?.running ||
          /no such file|not found/i.test(why);
        if (this.isService && isOver) throw new NoShell(why);
        if (limit.aborted || tries === PAUSES_BETWEEN_TRIES_MS.length) return await this.#lose(why);
        await sleep(PAUSES_BETWEEN_TRIES_MS[tries]);
      }
    }
  }

  /** A command can kill its own shell, but a pod that ends gives the same code. */
  async #afterBreak({ exitCode, message }: Broken): Promise<Ending> {
    if (exitCode === undefined) return await this.#lose(message);
    const { memoryKills } = await this.#onNewShell("");
    await this.pod.requireSound();
    return { exitCode, memoryKills };
  }

  /** A stream that does not report the kill was dead already, and that may be all that the job waited for. */
  async #kill({ mark, stream }: Shell): Promise<void> {
    stream.discard();
    const { exitCode } = await this.#onNewShell(withArguments([String(mark)], KILLER));
    if (exitCode) await this.#lose("a command could not be killed");
    if (!await stream.ends(ENDING_MS)) await this.#lose("the connection went silent");
  }

  async #onNewShell(script: string): Promise<Ending> {
    const shell = await this.#open(this.pod.life);
    try {
      return await shell.run({
        script,
        signal: AbortSignal.any([this.pod.life, AbortSignal.timeout(OPEN_MS)]),
      });
    } catch (error) {
      // Where the killer can read no marks, it ends its own shell too.
      if (error instanceof Broken && error.exitCode && script) return { exitCode: 0, memoryKills: 0 };
      return await this.#lose((error as Error).message);
    } finally {
      this.#giveBack(shell);
    }
  }

  /** The whole pod is given up, since the stream may have been an agent's way to its model. */
  #lose(why: string): Promise<never> {
    const { api, name } = this.pod;
    const message = `the stream to the pod ${name} was lost (${
      oneLine(why)
    }); try again with --retries or resume`;
    return this.pod.abandon(api.host.fault("stream_lost", message, { retryable: true }));
  }
}

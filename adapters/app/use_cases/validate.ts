import { join } from "node:path";
import type { CheckRun } from "../../../core/engine/verify/grade.ts";
import { imageKeyOf } from "../../../core/engine/image_rota.ts";
import type { PreparedTask } from "../../../core/engine/prepare/prepared_task.ts";
import { settle } from "../../../core/engine/sandbox/backend.ts";
import { validateTask } from "../../../core/engine/validate/validate.ts";
import { asFault } from "../../../core/fault.ts";
import { countTwins } from "../../../core/grading/tripwire/plant.ts";
import type { Task } from "../../../core/task/task.ts";
import { decode, lastLines } from "../../../core/text.ts";
import { writeAtomic } from "../../host/files.ts";
import { prepareOptions, SANDBOX_OPTIONS } from "../prepare_options.ts";
import { candidatesIn } from "../candidates.ts";
import { FINDING_OPTIONS, VERIFIER_OPTIONS, withVerifier } from "../harbor_options.ts";
import { inParallel } from "../in_parallel.ts";
import { whole } from "../options.ts";
import { DATASET_OPTIONS, SELECTION_OPTIONS } from "../selection.ts";
import { ALLOW_HOST_ACCESS, DISK_OPTIONS } from "../shared_options.ts";
import { type Context, defineUseCase } from "../use_case.ts";

const TAIL_LINES = 20;
const TAIL_BYTES = 4096;

/** A task that could not even be read or prepared. */
interface Unusable {
  path: string;
  valid: false;
  problems: string[];
}

export type Validated = Awaited<ReturnType<typeof validate>>;

export const useCase = defineUseCase({
  name: "validate",
  options: {
    tasks: {
      argument: true,
      required: true,
      repeats: true,
      value: "task",
      description: "Bundles, Harbor tasks, folders of them, files of rows, or a dataset's name",
    },
    withGold: { description: "Also prove that the golden fix resolves the task" },
    repeat: {
      value: "n",
      description: "Run each side this many times, and name the flaky tests",
      number: whole(1, 1000),
      default: 1,
    },
    jobs: {
      short: "j",
      value: "n",
      description: "Tasks to validate at once",
      number: whole(1, 256),
      default: 1,
    },
    ...SANDBOX_OPTIONS,
    ...SELECTION_OPTIONS,
    ...DATASET_OPTIONS,
    ...FINDING_OPTIONS,
    ...VERIFIER_OPTIONS,
    ...ALLOW_HOST_ACCESS,
    ...DISK_OPTIONS,
  },
  async run(given, context) {
    const candidates = await candidatesIn(given.tasks, given, context);
    const options = await prepareOptions(given, context);
    const tasks: (Validated | Unusable)[] = [];
    const unusable = (at: number) => (error: unknown): undefined => {
      const { message, stopsRun } = asFault(error);
      if (candidates.length === 1 || stopsRun || context.signal.aborted) throw error;
      tasks[at] = { path: candidates[at].path, valid: false, problems: [message] };
    };
    const readable: { at: number; task: Task }[] = [];
    for (const [at, { read }] of candidates.entries()) {
      const task = await read().catch(unusable(at));
      if (task) readable.push({ at, task: withVerifier(task, given) });
    }

    const engine = await context.engine();
    const ordered = [...Map.groupBy(readable, ({ task }) => imageKeyOf(task)).values()].flat();
    const disk = { pruneImages: given.pruneImages, diskBudgetGb: given.diskBudget };
    const rota = engine.rota(ordered.map(({ task }) => task), options, disk);
    const queue = ordered.values();
    const work = async () => {
      for (const { at, task } of queue) {
        await rota.admit(task);
        const prepared = await engine.prepare(task, options).catch(unusable(at));
        const found = prepared &&
          await validate(prepared, candidates[at].path, given, context).catch(unusable(at));
        if (found) tasks[at] = found;
        await rota.release(
          task,
          prepared ? [prepared] : [],
          () => prepared ? settle(prepared.scope) : Promise.resolve(),
        );
      }
    };
    await inParallel(given.jobs, () =>
      work().catch((error) => {
        // The other workers finish the task that they have, and take no more.
        queue.forEach(() => {});
        return rota.close().then(() => Promise.reject(error));
      })).finally(() => rota.close());
    const message = complaintOf(tasks);
    return { valid: !message, tasks, error: message ? { code: "broken_task", message } : undefined };
  },
  exitCode: ({ valid }) => valid ? 0 : 2,
});

/** The one line that says what is broken. */
function complaintOf(tasks: (Validated | Unusable)[]): string | undefined {
  const broken = tasks.filter(({ valid }) => !valid);
  if (!broken.length) return undefined;
  const [only] = broken;
  return tasks.length === 1 && "task_id" in only
    ? `task ${only.task_id} is ${only.imperfect ? "imperfect" : "broken"}: ${
      only.problems[0]
    }; see ${only.log}`
    : `${broken.length} of ${tasks.length} tasks ${
      broken.every((task) => "imperfect" in task)
        ? "are imperfect; a run still gives their official verdicts"
        : "cannot be used; fix or drop them"
    }`;
}

async function validate(
  prepared: PreparedTask,
  path: string,
  given: { withGold?: boolean; repeat: number },
  context: Context,
) {
  const { task } = prepared;
  const found = await validateTask(prepared, { withGold: given.withGold ?? false, repeat: given.repeat });
  const { problems, warnings, baseline, culprit } = found;
  const { id, check } = task.spec;
  const log = culprit && await keepLog(culprit, prepared.key, context);
  const tripwire = check?.kind === "tests"
    ? {
      works: Boolean(baseline.tripwire),
      beside: baseline.tripwire?.anchor ?? null,
      twins: countTwins(baseline.tripwire),
      reason: baseline.unplanted ?? null,
    }
    : null;
  const side = (run: CheckRun) => {
    const { passed, exit_code, timed_out, duration_ms, tests, buckets, rewards, official } = run.record;
    return {
      passed,
      reason: run.reason,
      exit_code,
      timed_out,
      duration_ms,
      tests,
      buckets,
      rewards,
      official,
    };
  };
  return {
    task_id: id,
    task_hash: task.hash,
    path,
    valid: !problems.length,
    ...found.imperfect && { imperfect: true, unsound_tests: found.imperfect },
    problems,
    warnings,
    image: prepared.image,
    baseline: side(found.untouched),
    gold: found.gold ? side(found.gold) : null,
    repeat: given.repeat,
    tripwire,
    ...baseline.verifier && { verifier: { mode: baseline.verifier.mode, reason: baseline.verifier.reason } },
    flaky: found.flaky,
    unknown_ids: found.unknownIds,
    leaks: found.leaks,
    log: log?.path ?? null,
    log_tail: log?.tail ?? null,
  };
}

async function keepLog(run: CheckRun, key: string, { cacheDir, secrets }: Context) {
  const log = secrets.bytes(run.log);
  const path = join(cacheDir, "logs", `validate-${key.slice(0, 12)}.log`);
  await writeAtomic(path, log);
  return {
    path,
    tail: lastLines(decode(log.subarray(-TAIL_BYTES)), TAIL_LINES) || "(the check printed nothing)",
  };
}

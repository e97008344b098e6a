/** Graded attempts beside what the bare engine needs for the same containers. */
import { execFile } from "node:child_process";
import { availableParallelism } from "node:os";
import { promisify } from "node:util";
import { type Bench, medians, proctor, type Row, run, s, seconds, times } from "./measure.ts";
import { type BenchTask, benchTask, PYTEST } from "./task.ts";

const LARGE = 50_000;
const BATCH = 200;
const JOBS = availableParallelism();

const BARE = ["run", "--rm", "--network", "none"];
const bareRuns = (
  task: BenchTask,
  flags: string[] = [],
  report: string[] = [],
) => [[...BARE, ...flags, task.image, "true"], [...BARE, ...flags, task.fixedImage, ...PYTEST, ...report]];

/** Exits 0 only if the attempt is resolved. */
export const grade = (bench: Bench, task: BenchTask) =>
  proctor(bench, ["run", task.bundle, "--patch", task.patch]);

export const FIX = ["--command", "sed -i 's/sum(abs(a) for a in amounts)/sum(amounts)/' ledger.py"];

export async function oneAttempt(bench: Bench): Promise<Row[]> {
  const task = benchTask(bench);
  const [solved, twoBare, given, oneBare] = await medians(bench.rounds, [
    () => proctor(bench, ["run", task.bundle, ...FIX]),
    () => bareRuns(task).forEach((args) => run(["docker", ...args])),
    () => grade(bench, task),
    () => run(["docker", ...bareRuns(task)[1]]),
  ]);
  const row = (work: string, ours: number, bare: number, most: number) => (
    {
      work,
      measured: `${times(ours / bare)} (${s(ours)}; ${s(bare)})`,
      target: `≤ ${most}×`,
      met: ours / bare <= most,
    }
  );
  return [
    row("One attempt with `--command`, warm, against two bare `docker run --rm`", solved, twoBare, 1),
    row("Grading a given patch, against one bare `docker run --rm` of the tests", given, oneBare, 1.25),
  ];
}

export async function largeRepository(bench: Bench): Promise<Row[]> {
  const tasks = [benchTask(bench, LARGE), benchTask(bench)];
  const [large, tiny] = await medians(bench.rounds, tasks.map((task) => () => grade(bench, task)));
  return [{
    work: "An attempt on a 50,000-file repository, warm, against the tiny one",
    measured: `+${s(large - tiny)} (${s(large)}; ${s(tiny)})`,
    target: "≤ +1.5 s",
    met: large - tiny <= 1.5,
  }];
}

/** The user, limits and test command that proctor gives this task's containers. */
const CONFINED = "--user 1000:1000 --cpus 2 --memory 4g --memory-swap 4g --pids-limit 1024 --cap-drop ALL"
  .split(" ");

async function bareBatch(task: BenchTask, attempts: number): Promise<void> {
  const runs = bareRuns(task, CONFINED, ["--junitxml=/tmp/report"]);
  let left = attempts;
  await Promise.all(Array.from({ length: JOBS }, async () => {
    while (left-- > 0) for (const args of runs) await promisify(execFile)("docker", args);
  }));
}

export async function throughput(bench: Bench): Promise<Row[]> {
  const task = benchTask(bench);
  grade(bench, task);
  const batch = ["--attempts", String(BATCH), "--jobs", String(JOBS), "--strict"];
  // Half comes before and half after, so that a machine that slows down favours neither side.
  const bareHalf = () => seconds(() => bareBatch(task, BATCH / 2));
  const before = await bareHalf();
  const ours = await seconds(() => proctor(bench, ["run", task.bundle, ...FIX, ...batch]));
  const bare = before + await bareHalf();
  const share = bare / ours;
  return [{
    work: `${BATCH} attempts, against the bare engine's throughput`,
    measured: `${Math.round(share * 100)}% (${s(ours)}; ${s(bare)})`,
    target: "≥ 100%",
    met: share >= 1,
  }];
}

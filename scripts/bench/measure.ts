import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { BINARY } from "../../tests/support/cli.ts";

/** One line of the table. `met` is undefined when the work could not be measured. */
export interface Row {
  work: string;
  measured: string;
  target: string;
  met?: boolean;
}

export interface Bench {
  /** Scratch space, removed at the end. */
  dir: string;
  /** How many times each quick command is timed. */
  rounds: number;
}

export interface RunOptions {
  cwd?: string;
  env?: Record<string, string>;
}

/** Runs a command to its end, and throws unless it succeeds, so that no failure is timed as a result. */
export function run(argv: string[], { cwd, env }: RunOptions = {}): string {
  const options = { cwd, env: { ...process.env, ...env }, encoding: "utf8", maxBuffer: 2 ** 30 } as const;
  const { status, stdout, stderr, error } = spawnSync(argv[0], argv.slice(1), options);
  if (status === 0) return stdout;
  throw new Error(
    `${argv.slice(0, 3).join(" ")} failed: ${error?.message ?? (stderr || stdout).slice(-600)}`,
  );
}

export function proctor({ dir }: Bench, args: string[], prefix: string[] = []): string {
  const env = { PROCTOR_CACHE_DIR: join(dir, "cache"), PROCTOR_RUNS_DIR: join(dir, "runs") };
  return run([...prefix, BINARY, ...args], { cwd: dir, env });
}

export async function seconds(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** The median time of each piece of work. They take turns, after one warm-up, so that noise falls on all alike. */
export async function medians(rounds: number, works: (() => unknown)[]): Promise<number[]> {
  for (const work of works) await work();
  const times = works.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [at, work] of works.entries()) times[at].push(await seconds(work));
  }
  return times.map((all) => all.sort((a, b) => a - b)[Math.floor(all.length / 2)]);
}

/** Time and peak resident memory of one proctor command, by GNU time. */
export function timeAndMemory(bench: Bench, args: string[]): { seconds: number; mib: number } {
  const file = join(mkdtempSync(join(bench.dir, "time-")), "out");
  proctor(bench, args, ["/usr/bin/time", "-f", "%e %M", "-o", file]);
  const [seconds, kib] = readFileSync(file, "utf8").split(" ").map(Number);
  return { seconds, mib: Math.round(kib / 1024) };
}

export const s = (value: number): string =>
  value < 0.2 ? `${Math.round(value * 1000)} ms` : `${value.toFixed(2)} s`;
export const times = (ratio: number): string => `${ratio.toFixed(ratio < 10 ? 2 : 1)}×`;

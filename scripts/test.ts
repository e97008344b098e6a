/**
 * Compiles the binary, then runs the tests: all of them, or the files and `deno test` flags that are given. Tests
 * of code that touches the host run again under Bun, the binary's runtime.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { globSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, relative, resolve } from "node:path";
import { parseArgs, stripVTControlCharacters } from "node:util";
import { messageOf } from "../core/fault.ts";
import { BUN, compile, ROOT } from "./compile.ts";
import { ensureTestImages, hasEngine } from "./test_images.ts";

/** Most tests wait on a child process or a container, so more of them fit than there are cores. */
const JOBS = Math.min(8, availableParallelism() + 2);
const ALSO_UNDER_BUN = /^tests\/(adapters|plugins|core\/files)\//;
/** Bun wants a limit for each test. */
const LONGEST_TEST_MS = 15 * 60_000;

interface Counts {
  passed: number;
  failed: number;
  skipped: number;
}

function provideDocker(): void {
  try {
    if (!hasEngine()) throw new Error("no Docker engine answers");
    ensureTestImages();
  } catch (error) {
    process.stderr.write(`The Docker tests will be skipped: ${messageOf(error).trim()}\n`);
  }
}

/** Shows a runner's output. `patterns` find the counts at its end. */
async function run(
  [program, ...args]: string[],
  env: Record<string, string>,
  summary: "stdout" | "stderr",
  patterns: Record<keyof Counts, RegExp>,
): Promise<Counts> {
  const runner = spawn(program, args, {
    cwd: ROOT,
    env: { ...env, ...process.env },
    stdio: summary === "stdout" ? ["ignore", "pipe", "inherit"] : ["ignore", "inherit", "pipe"],
  });
  let tail = "";
  runner[summary]!.setEncoding("utf8").on("data", (text: string) => {
    process.stdout.write(text);
    tail = (tail + text).slice(-2000);
  });
  const [code] = await once(runner, "close");
  const count = (what: keyof Counts) =>
    Number([...stripVTControlCharacters(tail).matchAll(patterns[what])].at(-1)?.[1] ?? 0);
  // A runner that crashed counts as a failure, whatever it had counted by then.
  return {
    passed: count("passed"),
    failed: count("failed") || Number(code !== 0),
    skipped: count("skipped"),
  };
}

function underDeno(paths: string[], flags: string[]): Promise<Counts> {
  const command = [Deno.execPath(), "test", "-A", "--no-check", "--parallel", ...paths, ...flags];
  return run(command, { DENO_JOBS: String(JOBS) }, "stdout", {
    passed: /\| (\d+) passed/g,
    failed: /\| (\d+) failed/g,
    skipped: /\| (\d+) ignored/g,
  });
}

function filesForBun(paths: string[]): string[] {
  const given = paths.map((path) => relative(ROOT, resolve(ROOT, path)));
  return globSync("tests/**/*_test.ts", { cwd: ROOT }).sort().filter((file) => {
    if (!given.some((path) => `${file}/`.startsWith(`${path}/`))) return false;
    const choice = /^\/\/ (Also|Not) under Bun/m.exec(readFileSync(join(ROOT, file), "utf8"))?.[1];
    return choice ? choice === "Also" : ALSO_UNDER_BUN.test(file);
  });
}

function underBun(files: string[], flags: string[]): Promise<Counts> {
  const { filter = "" } =
    parseArgs({ args: flags, options: { filter: { type: "string" } }, strict: false }).values;
  const command = [
    ...[BUN, "test", "--no-env-file", "--preload", "./tests/support/bun_preload.js", "--pass-with-no-tests"],
    ...[`--timeout=${LONGEST_TEST_MS}`, `--parallel=${JOBS}`, ...files.map((file) => `./${file}`)],
  ];
  return run(command, { PROCTOR_TEST_DENO: Deno.execPath(), PROCTOR_TEST_FILTER: String(filter) }, "stderr", {
    passed: /^ *(\d+) pass$/gm,
    failed: /^ *(\d+) fail$/gm,
    skipped: /^ *(\d+) skip$/gm,
  });
}

await compile(join(ROOT, "dist/proctor"));
provideDocker();

const given = process.argv.slice(2);
const isPath = (arg: string, at: number) =>
  /(^|\/)tests(\/|$)/.test(arg) && arg[0] !== "-" && given[at - 1] !== "--filter";
const paths = given.some(isPath) ? given.filter(isPath) : ["tests"];
const flags = given.filter((arg, at) => !isPath(arg, at));
const only = process.env.PROCTOR_TEST_RUNTIME;
const again = only === "deno" ? [] : filesForBun(paths);

const results: Counts[] = [];
if (only !== "bun") results.push(await underDeno(paths, flags));
if (again.length) results.push(await underBun(again, flags));

const total = (what: keyof Counts) => results.reduce((sum, counts) => sum + counts[what], 0);
if (total("skipped")) process.stdout.write(`Skipped: ${total("skipped")}. Each says above what it lacks.\n`);
process.stdout.write(`${total("passed")} passed, ${total("failed")} failed\n`);
process.exitCode = total("failed") ? 1 : 0;

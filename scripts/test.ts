/** Compiles the binary, then runs the tests: all of them, or the files and `deno test` flags that are given. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { messageOf } from "../core/fault.ts";
import { compile, ROOT } from "./compile.ts";
import { ensureTestImages, hasEngine } from "./test_images.ts";

/** Most tests wait on a child process or a container, so more of them fit than there are cores. */
const JOBS = Math.min(8, availableParallelism() + 1);

function provideDocker(): void {
  try {
    if (!hasEngine()) throw new Error("no Docker engine answers");
    ensureTestImages();
  } catch (error) {
    process.stderr.write(`The Docker tests will be skipped: ${messageOf(error).trim()}\n`);
  }
}

await compile(join(ROOT, "dist/proctor"));
provideDocker();

const given = process.argv.slice(2);
const paths = given.some((arg) => arg.includes("tests")) ? [] : ["tests"];
const runner = spawn(Deno.execPath(), ["test", "-A", "--no-check", "--parallel", ...paths, ...given], {
  cwd: ROOT,
  env: { DENO_JOBS: String(JOBS), ...process.env },
  stdio: ["ignore", "pipe", "inherit"],
});
let tail = "";
runner.stdout.setEncoding("utf8").on("data", (text: string) => {
  process.stdout.write(text);
  tail = (tail + text).slice(-2000);
});
const [code] = await once(runner, "close");

const summary = stripVTControlCharacters(tail).split("\n").findLast((line) => /^(ok|FAILED) \| /.test(line));
const count = (word: string) => Number(new RegExp(`(\\d+) ${word}`).exec(summary ?? "")?.[1] ?? 0);
// A runner that crashed counts as a failure, whatever it had counted by then.
const failed = count("failed") || (code === 0 ? 0 : 1);
if (count("ignored")) process.stdout.write(`Skipped: ${count("ignored")}. Each says above what it lacks.\n`);
process.stdout.write(`${count("passed")} passed, ${failed} failed\n`);
process.exitCode = failed ? 1 : 0;

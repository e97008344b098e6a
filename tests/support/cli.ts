import { spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const BINARY = join(ROOT, "dist/proctor");
export const FROM_SOURCE = [Deno.execPath(), "run", "-A", "--quiet", join(ROOT, "main.ts")];
/** Prepared tasks and toolkits are shared between tests, as they are between a user's runs. */
export const CACHE_DIR = process.env.PROCTOR_TEST_CACHE_DIR ?? join(ROOT, ".cache/tests");

/** The caller's keys and settings must not reach the program under test. */
const UNWANTED =
  /^(PROCTOR_|MOGIL_|OTEL_|LANGFUSE_|DAYTONA_|BLINDBENCH_|OPENAI_|ANTHROPIC_|OPENROUTER_|GEMINI_|HF_TOKEN|KUBE)/;

/** Starts the compiled binary. `done` gives `{ code, signal, stdout, stderr, json }`. */
export function start(args, { cwd, env = {}, stdin, program = [BINARY], timeoutMs = 300_000 } = {}) {
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !UNWANTED.test(name)));
  const child = spawn(program[0], [...program.slice(1), ...args], {
    cwd,
    env: { ...inherited, PROCTOR_CACHE_DIR: CACHE_DIR, ...env },
  });
  const timer = setTimeout(() => child.kill("SIGKILL"), timeoutMs);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => output[name] += text);
  }
  child.stdin.on("error", () => {}).end(stdin);
  const done = new Promise((resolve, reject) => {
    child.on("error", reject).on("close", (code, signal) =>
      resolve({
        code,
        signal,
        ...output,
        get json() {
          return JSON.parse(output.stdout);
        },
      }));
  }).finally(() => clearTimeout(timer));
  return { child, output, done };
}

export const proctor = (args, options) => start(args, options).done;

/** A temporary folder for `using`, holding `files` (relative path to content). */
export function folder(files = {}) {
  const path = realpathSync(mkdtempSync(join(tmpdir(), "proctor-test-")));
  writeFiles(path, files);
  return { path, [Symbol.dispose]: () => rmSync(path, { recursive: true, force: true }) };
}

export function writeFiles(dir, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
}

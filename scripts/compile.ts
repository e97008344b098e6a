/** Compiles the binary with Bun, because `deno compile` downloads its base from outside the package registries. */
import { spawnSync } from "node:child_process";
import { mkdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildHash } from "../adapters/host/build.ts";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));

export interface CompileOptions {
  entry?: string;
  /** Further flags for `bun build`, such as a target. */
  flags?: string[];
}

export async function compile(
  outfile: string,
  { entry = "main.ts", flags = [] }: CompileOptions = {},
): Promise<void> {
  mkdirSync(dirname(outfile), { recursive: true });
  // Written beside and renamed, so that a running binary can be replaced.
  const staged = `${outfile}.new`;
  const { status, error } = spawnSync(join(ROOT, "node_modules/bun/bin/bun.exe"), [
    "build",
    entry,
    "--compile",
    "--minify",
    "--bytecode",
    "--splitting",
    "--format=esm",
    "--external=cpu-features",
    // Without these two, the folder that the binary is run in would configure it.
    "--no-compile-autoload-dotenv",
    "--no-compile-autoload-bunfig",
    `--define=PROCTOR_BUILD_HASH=${JSON.stringify(await buildHash())}`,
    `--outfile=${staged}`,
    ...flags,
  ], { cwd: ROOT, stdio: ["ignore", "ignore", "inherit"] });
  if (status !== 0) throw new Error(`bun build failed for ${outfile}`, { cause: error });
  renameSync(staged, outfile);
}

if (import.meta.main) await compile(join(ROOT, "dist/proctor"));

/** Builds `dist/release/proctor-<version>-<platform>.tar.gz` for each platform, and `SHA256SUMS`. */
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { VERSION } from "../adapters/host/build.ts";
import { messageOf } from "../core/fault.ts";
import { sha256 } from "../core/json.ts";
import { BUN, compile, ROOT } from "./compile.ts";

/** Each platform's runtime comes from the npm package that Bun's makers publish for it. */
const PLATFORMS: Record<string, string> = {
  "linux-x64": "@oven/bun-linux-x64",
  "linux-arm64": "@oven/bun-linux-aarch64",
  "darwin-x64": "@oven/bun-darwin-x64",
  "darwin-arm64": "@oven/bun-darwin-aarch64",
};
const OUT = join(ROOT, "dist/release");

function run(program: string, args: string[], cwd: string): string {
  return execFileSync(program, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] }).trim();
}

async function build(platform: string, work: string): Promise<string> {
  const runtime = `${PLATFORMS[platform]}@${run(BUN, ["--version"], work)}`;
  run("tar", ["-xzf", run("npm", ["pack", "--silent", runtime], work)], work);
  const name = `proctor-${VERSION}-${platform}`;
  const executablePath = join(work, "package/bin/bun");
  await compile(join(work, name, "proctor"), { target: `bun-${platform}`, executablePath });
  for (const file of ["LICENSE", "README.md"]) copyFileSync(join(ROOT, file), join(work, name, file));
  run("tar", ["-czf", join(OUT, `${name}.tar.gz`), name], work);
  return `${name}.tar.gz`;
}

const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PLATFORMS);
rmSync(OUT, { recursive: true, force: true });
mkdirSync(OUT, { recursive: true });
let sums = "";
for (const platform of wanted) {
  const work = mkdtempSync(join(tmpdir(), "proctor-release-"));
  try {
    if (!Object.hasOwn(PLATFORMS, platform)) {
      throw new Error(`choose from ${Object.keys(PLATFORMS).join(", ")}`);
    }
    const archive = await build(platform, work);
    sums += `${sha256(readFileSync(join(OUT, archive)))}  ${archive}\n`;
    process.stdout.write(`built dist/release/${archive}\n`);
  } catch (error) {
    process.stderr.write(`could not build ${platform}: ${messageOf(error)}\n`);
    process.exitCode = 1;
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}
writeFileSync(join(OUT, "SHA256SUMS"), sums);

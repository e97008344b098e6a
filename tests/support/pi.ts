import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { nodeRecipe } from "../../adapters/toolkits/node.ts";
import { npmToolkit } from "../../adapters/toolkits/npm.ts";
import { pathsIn, piRecipe } from "../../plugins/pi/toolkit.ts";
import { CACHE_DIR, folder } from "./cli.ts";
import { docker, IMAGES } from "./needs.ts";

/** The real Node and Pi toolkits, from the cache that the binary under test also uses. */
export function piToolkits(version = "0.80.6") {
  const host = { cacheDir: CACHE_DIR, env: process.env, progress() {} };
  const build = (recipe) => npmToolkit(recipe, host, new AbortController().signal);
  return Promise.all([build(nodeRecipe(process.arch)), build(piRecipe(version))]);
}

function writeLauncher(path, nodeDir, piDir, version) {
  const node = `${nodeDir}/node_modules/node-linux-${process.arch}/bin/node`;
  writeFileSync(path, `#!/bin/sh\nexec '${node}' '${pathsIn(piDir, version).program}' "$@"\n`, {
    mode: 0o755,
  });
}

/** Writes `<dir>/pi`, which starts real Pi on the host, and returns its path. */
export async function hostPi(dir, version = "0.80.6") {
  const [node, pi] = await piToolkits(version);
  writeLauncher(join(dir, "pi"), node.dir, pi.dir, version);
  return join(dir, "pi");
}

/** The name of a local image: `base`, with real Pi on PATH. It is built once. */
export async function piImage(base = IMAGES.python, version = "0.80.6") {
  const [node, pi] = await piToolkits(version);
  const baseId = docker("image", "inspect", "--format", "{{.Id}}", base).stdout.slice("sha256:".length);
  const name = `proctor-test/pi:${[baseId, node.hash, pi.hash].map((hash) => hash.slice(0, 8)).join("-")}`;
  if (docker("image", "inspect", name).status === 0) return name;
  using context = folder({ Dockerfile: `FROM ${base}\nCOPY root /\n` });
  const root = join(context.path, "root");
  mkdirSync(join(root, "usr/local/bin"), { recursive: true });
  cpSync(node.dir, join(root, "opt/node"), { recursive: true });
  cpSync(pi.dir, join(root, "opt/pi"), { recursive: true });
  writeLauncher(join(root, "usr/local/bin/pi"), "/opt/node", "/opt/pi", version);
  const built = spawnSync("docker", ["build", "--quiet", "--tag", name, context.path], { encoding: "utf8" });
  assert.equal(built.status, 0, built.stderr);
  return name;
}

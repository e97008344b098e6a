import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import {
  chmod,
  mkdir,
  mkdtemp,
  readdir,
  readFile,
  rename,
  rm,
  rmdir,
  stat,
  writeFile,
} from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { errnoOf, Fault, messageOf } from "../../core/fault.ts";
import { digest } from "../../core/json.ts";
import type { Host, NpmRecipe, Toolkit } from "../../core/plugin.ts";

const INSTALL_TIMEOUT_MS = 15 * 60_000;
/** `--force` lets npm fetch a package for another platform than the host's. */
const INSTALL =
  "install --force --ignore-scripts --omit=optional --no-bin-links --no-package-lock --no-audit --no-fund";

const building = new Map<string, Promise<Toolkit>>();

/**
 * Installs a recipe into the cache, unless it is there. Each process builds in a folder of its own and publishes
 * it by one rename, so that none ever sees half a toolkit and no lock can go stale.
 */
export function npmToolkit(
  recipe: NpmRecipe,
  host: Pick<Host, "cacheDir" | "env" | "progress">,
  signal: AbortSignal,
): Promise<Toolkit> {
  const key = digest({ ...recipe, version: 1, prune: recipe.prune?.source }).slice(0, 16);
  const home = join(host.cacheDir, "toolkits", `${recipe.name}-${key}`);
  const find = async () => ({
    name: recipe.name,
    dir: join(home, "files"),
    hash: await readFile(join(home, "sha256"), "utf8"),
  });
  if (!building.has(home)) {
    const built = find().catch(() => build(recipe, home, host, signal).then(find));
    building.set(home, built.finally(() => building.delete(home)));
  }
  return building.get(home)!;
}

async function build(
  { name, dependencies, overrides, prune }: NpmRecipe,
  home: string,
  host: Pick<Host, "cacheDir" | "env" | "progress">,
  signal: AbortSignal,
): Promise<void> {
  const packages = Object.entries(dependencies).map((pair) => pair.join("@")).join(", ");
  host.progress(`installing the ${name} toolkit, once, from npm: ${packages}`);
  await mkdir(dirname(home), { recursive: true });
  await removeAbandoned(dirname(home));
  const staging = await mkdtemp(`${home}.partial-`);
  try {
    const files = join(staging, "files");
    await mkdir(files);
    await writeFile(join(files, "package.json"), JSON.stringify({ private: true, dependencies, overrides }));
    await promisify(execFile)("npm", [...INSTALL.split(" "), "--loglevel=error", "--prefix", files], {
      cwd: files,
      env: host.env,
      signal,
      timeout: INSTALL_TIMEOUT_MS,
    }).catch((error) => {
      signal.throwIfAborted();
      throw installFault(packages, error);
    });
    // npm's record of the install names the user's registry.
    await rm(join(files, "node_modules/.package-lock.json"), { force: true });
    const hash = createHash("sha256");
    for await (const line of pruneAndList(join(files, "node_modules"), "", prune)) hash.update(line);
    await writeFile(join(staging, "sha256"), hash.digest("hex"));
    await rename(staging, home).catch((error) => {
      if (errnoOf(error) !== "ENOTEMPTY" && errnoOf(error) !== "EEXIST") throw error;
    });
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}

/** A killed process leaves its half-built folder, which can hold hundreds of megabytes. */
async function removeAbandoned(toolkits: string): Promise<void> {
  for (const name of (await readdir(toolkits)).filter((name) => name.includes(".partial-"))) {
    const path = join(toolkits, name);
    const age = await stat(path).then(({ mtimeMs }) => Date.now() - mtimeMs, () => 0);
    if (age > 2 * INSTALL_TIMEOUT_MS) await rm(path, { recursive: true, force: true });
  }
}

function installFault(packages: string, error: Error & { stderr?: string }): Fault {
  if (errnoOf(error) === "ENOENT") {
    return new Fault(
      "toolkit",
      `npm is not on PATH, and is needed once to fetch ${packages}; install Node.js`,
    );
  }
  const said = (error.stderr || messageOf(error)).replaceAll(/^npm (error|ERR!)/gm, "")
    .split("\n").slice(0, 3).join(" ").replaceAll(/\s+/g, " ").trim();
  return new Fault("toolkit", `npm could not install ${packages} (${said}); check \`npm ping\``, {
    cause: error,
    retryable: true,
  });
}

/** Deletes what `prune` matches, makes the rest readable by any user, and yields a line for each file. */
async function* pruneAndList(root: string, folder: string, prune?: RegExp): AsyncGenerator<string> {
  const entries = await readdir(join(root, folder), { withFileTypes: true });
  for (const entry of entries.sort((a, b) => a.name < b.name ? -1 : 1)) {
    const path = folder + entry.name;
    const absolute = join(root, path);
    if (prune?.test(path)) await rm(absolute, { recursive: true });
    else if (entry.isDirectory()) {
      yield* pruneAndList(root, `${path}/`, prune);
      if (!(await readdir(absolute)).length) await rmdir(absolute);
    } else {
      const mode = (await stat(absolute)).mode & 0o100 ? 0o755 : 0o644;
      await chmod(absolute, mode);
      const hash = createHash("sha256");
      for await (const chunk of createReadStream(absolute)) hash.update(chunk);
      yield `${mode} ${hash.digest("hex")} ${path}\n`;
    }
  }
}

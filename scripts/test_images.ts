/**
 * Puts the two test images on the Docker engine. As root on Debian they are made from Debian's packages, with no
 * image registry, and their archives are cached; elsewhere they are built on public images.
 * With `--archives`, only the archives are made, which needs no engine.
 */
import { spawnSync, type SpawnSyncOptions } from "node:child_process";
import { chmodSync, copyFileSync, existsSync, mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { digest } from "../core/json.ts";
import { IMAGES } from "../tests/support/needs.ts";

const PACKAGES = ["ca-certificates", "git", "nodejs", "python-is-python3", "python3", "python3-pytest"];
const PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const BUSYBOX = "/bin/busybox";
const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "proctor-test-images");

function run(argv: string[], options: SpawnSyncOptions = {}): string {
  const { status, stdout, stderr, error } = spawnSync(argv[0], argv.slice(1), {
    maxBuffer: 2 ** 26,
    ...options,
  });
  if (status !== 0) throw new Error(`${argv.slice(0, 2).join(" ")} failed: ${error?.message ?? stderr}`);
  return String(stdout);
}

const succeeds = (...argv: string[]) => spawnSync(argv[0], argv.slice(1), { timeout: 60_000 }).status === 0;

interface Recipe {
  name: string;
  archive: string;
  canPack(): boolean;
  pack(archive: string): void;
  dockerfile: string;
}

const RECIPES: Recipe[] = [{
  name: IMAGES.busybox,
  archive: join(CACHE, "busybox.tar"),
  // `ldd` fails on a static program.
  canPack: () => existsSync(BUSYBOX) && !succeeds("ldd", BUSYBOX),
  pack(archive) {
    const root = `${archive}.root`;
    for (const dir of ["bin", "tmp"]) mkdirSync(join(root, dir), { recursive: true });
    chmodSync(join(root, "tmp"), 0o1777);
    copyFileSync(BUSYBOX, join(root, BUSYBOX));
    const applets = run([BUSYBOX, "--list"]).trim().split("\n").filter((name) => name !== "busybox");
    for (const applet of applets) symlinkSync("busybox", join(root, "bin", applet));
    run(["tar", "--owner=0", "--group=0", "-C", root, "-cf", archive, "."]);
    rmSync(root, { recursive: true });
  },
  dockerfile: "FROM busybox:stable",
}, {
  name: IMAGES.python,
  archive: join(CACHE, `python-${digest(PACKAGES).slice(0, 12)}.tar`),
  canPack: () => process.getuid?.() === 0 && succeeds("mmdebstrap", "--version"),
  pack: (archive) =>
    run([
      "mmdebstrap",
      "--variant=apt",
      "--format=tar",
      `--include=${PACKAGES}`,
      "--dpkgopt=path-exclude=/usr/share/doc/*",
      "--dpkgopt=path-exclude=/usr/share/locale/*",
      "bookworm",
      archive,
    ]),
  dockerfile: `FROM debian:12-slim
    RUN apt-get update && apt-get install -y --no-install-recommends ${PACKAGES.join(" ")}`,
}];

function ensureArchive(recipe: Recipe): boolean {
  if (existsSync(recipe.archive)) return true;
  if (!recipe.canPack()) return false;
  const staged = `${recipe.archive}.${process.pid}`;
  mkdirSync(dirname(staged), { recursive: true });
  recipe.pack(staged);
  renameSync(staged, recipe.archive);
  return true;
}

export const hasEngine = () => succeeds("docker", "version");

export function ensureTestImages(names: string[] = Object.values(IMAGES)): void {
  for (const recipe of RECIPES.filter(({ name }) => names.includes(name))) {
    if (succeeds("docker", "image", "inspect", recipe.name)) continue;
    process.stderr.write(`Making the test image ${recipe.name}\n`);
    if (ensureArchive(recipe)) {
      run(["docker", "import", "--change", `ENV PATH=${PATH}`, recipe.archive, recipe.name]);
    } else run(["docker", "build", "--tag", recipe.name, "-"], { input: recipe.dockerfile });
  }
}

if (import.meta.main) {
  if (process.argv.includes("--archives")) RECIPES.forEach(ensureArchive);
  else ensureTestImages();
}

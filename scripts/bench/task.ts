/** The one task that proctor, the bare engine and the peers are all timed on. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { bundleFiles, commit, LEDGER } from "../../tests/support/bundles.ts";
import { writeFiles } from "../../tests/support/cli.ts";
import { IMAGES } from "../../tests/support/needs.ts";
import { type Bench, run } from "./measure.ts";

/** Where the SWE-bench harness expects a repository. */
export const REPO = "/testbed";
export const HIDDEN_TEST = "tests/test_ledger.py";
export const PYTEST = ["python3", "-m", "pytest", "tests"];

export interface BenchTask {
  bundle: string;
  patch: string;
  image: string;
  /** The same image with the fix and the hidden test in place, for a bare run of the tests. */
  fixedImage: string;
}

export function build(dir: string, ref: string, dockerfile: string): string {
  writeFiles(dir, { Dockerfile: dockerfile });
  run(["docker", "build", "-q", "--network", "none", "-t", ref, dir]);
  return ref;
}

/** `extraFiles` pads the repository with small modules, a hundred to a folder. */
export function benchTask(bench: Bench, extraFiles = 0): BenchTask {
  const dir = join(bench.dir, `task-${extraFiles}-${crypto.randomUUID()}`);
  const repo = join(dir, "image/repo");
  mkdirSync(repo, { recursive: true });
  for (let at = 0; at < extraFiles; at++) {
    writeFiles(repo, { [`lib/p${Math.floor(at / 100)}/m${at}.py`]: `VALUE = ${at}\n`.repeat(20) });
  }
  const base = commit(repo, "Add the ledger", { "ledger.py": LEDGER.broken });
  const name = `proctor-bench/ledger-${extraFiles}`;
  const image = build(
    join(dir, "image"),
    `${name}:1`,
    `FROM ${IMAGES.python}\nCOPY repo ${REPO}\nWORKDIR ${REPO}\n`,
  );
  writeFiles(join(dir, "fixed/repo"), { "ledger.py": LEDGER.fixed, [HIDDEN_TEST]: LEDGER.hiddenTest });
  const fixedImage = build(join(dir, "fixed"), `${name}:fixed`, `FROM ${image}\nCOPY repo ${REPO}\n`);
  const bundle = join(dir, "bundle");
  writeFiles(
    bundle,
    bundleFiles({ manifest: { image: { ref: image }, repo: { path: REPO, base_commit: base } } }),
  );
  return { bundle, patch: join(bundle, "patch.diff"), image, fixedImage };
}

import { Buffer } from "node:buffer";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Applied, Differ } from "../../core/engine/ports.ts";
import { Fault } from "../../core/fault.ts";
import {
  type Changes,
  entryOf,
  type FileEntry,
  type FileSet,
  gitMode,
  isInsidePath,
  parentsOf,
  sameAs,
} from "../../core/files/file_set.ts";
import { FILE_LIMITS } from "../../core/files/limits.ts";
import { git, type GitOptions, type GitResult } from "./git.ts";
import { binarySizesOf, movesOf, quote, restored, stripsOf, withLineEndsOf } from "./patch_text.ts";

const CONFIG = `[core]
repositoryformatversion = 0
bare = true
compression = 1
fsync = none
protectNTFS = false
protectHFS = false
[fastimport]
unpackLimit = 0
`;

/**
 * A throwaway repository that holds only the files in question, so its cost does not grow with the task's. It has
 * no work tree: no attribute, filter, ignore rule or link can act on the bytes.
 */
class Scratch {
  readonly #dir = mkdtempSync(join(tmpdir(), "proctor-git-"));

  constructor() {
    for (const folder of ["objects/pack", "refs"]) mkdirSync(join(this.#dir, folder), { recursive: true });
    writeFileSync(join(this.#dir, "HEAD"), "ref: refs/heads/main\n");
    writeFileSync(join(this.#dir, "config"), CONFIG);
  }

  git(args: string[], options: GitOptions = {}): Promise<GitResult> {
    return git(args, { ...options, cwd: this.#dir, env: { GIT_DIR: this.#dir } });
  }

  /** Stores each list of files as a branch. */
  async store(trees: Record<string, FileEntry[]>): Promise<void> {
    const parts = Object.entries(trees).flatMap(([name, entries]) => [
      Buffer.from(`commit refs/heads/${name}\ncommitter p <p> 0 +0000\ndata 0\n`),
      ...entries.flatMap((entry) => [
        Buffer.from(`M ${gitMode(entry)} inline ${quote(entry.path)}\ndata ${entry.content.length}\n`),
        entry.content,
        Buffer.from("\n"),
      ]),
    ]);
    await this.git(["fast-import", "--quiet"], { stdin: Buffer.concat(parts) });
  }

  /** The paths that a patch writes or deletes, or git's complaint. */
  async targets(text: string, strip: number): Promise<string[] | string> {
    // git inflates binary hunks as it reads them.
    const { written, replaced } = binarySizesOf(text);
    refuseOversized(written, written.length);
    if (replaced.reduce((sum, size) => sum + size, 0) > FILE_LIMITS.fileBytes) {
      const limit = `${FILE_LIMITS.fileBytes / 2 ** 20} MiB`;
      throw new Fault("too_large", `the patch replaces more than the limit of ${limit}; make it smaller`);
    }
    const stdin = Buffer.from(text, "latin1");
    const result = await this.git(["apply", "--numstat", "-z", `-p${strip}`], { stdin, mayFail: true });
    if (result.code !== 0) return complaint(result);
    return result.stdout.toString().split("\0").slice(0, -1).map((row) => row.replace(/^\S+\t\S+\t/, ""));
  }

  /** The files in the index, or why they are not all files. Only copies and binary hunks outgrow their patch. */
  async staged(mayGrow: boolean): Promise<FileEntry[] | string> {
    const rows = (await this.git(["ls-files", "--stage", "-z"])).stdout.toString().split("\0").slice(0, -1)
      .map((row) => ({
        mode: row.slice(0, 6),
        id: row.slice(7, 47),
        path: row.slice(row.indexOf("\t") + 1),
      }));
    const submodule = rows.find(({ mode }) => mode === "160000");
    if (submodule) {
      return `${submodule.path} moves a submodule to another commit; give its files' changes instead`;
    }
    const stdin = rows.map(({ id }) => `${id}\n`).join("");
    if (mayGrow) {
      const sizes = await this.git(["cat-file", "--batch-check=%(objectsize)"], { stdin });
      refuseOversized(sizes.stdout.toString().split("\n").map(Number), rows.length);
    }
    const { stdout } = await this.git(["cat-file", "--batch=%(objectsize)"], { stdin });
    let at = 0;
    return rows.map(({ mode, path }) => {
      const start = stdout.indexOf("\n", at) + 1;
      const end = start + Number(stdout.toString("latin1", at, start));
      at = end + 1;
      const content = stdout.subarray(start, end);
      return {
        path,
        kind: mode === "120000" ? "symlink" : "file",
        mode: mode === "100644" ? 0o644 : 0o755,
        content,
      };
    });
  }

  [Symbol.dispose](): void {
    rmSync(this.#dir, { recursive: true, force: true });
  }
}

function complaint({ stderr }: GitResult): string {
  if (/No valid patches|unrecognized input/.test(stderr)) {
    return "it is not a unified diff in UTF-8, without colours";
  }
  const lines = stderr.split("\n").filter((line) => /^(error|fatal): /.test(line));
  return (lines[0] ?? stderr).replace(/^\w+: /, "").replace("does not exist in index", "no such file");
}

function refuseOversized(sizes: number[], files: number): void {
  const { changedBytes, changedFiles } = FILE_LIMITS;
  if (sizes.reduce((sum, size) => sum + size, 0) <= changedBytes && files <= changedFiles) return;
  const limit = `${changedBytes / 2 ** 20} MiB in ${changedFiles} files`;
  throw new Fault("too_large", `the patch writes more than the limit of ${limit}; make it smaller`);
}

function entriesAt(base: FileSet, paths: Iterable<string>): Promise<FileEntry[]> {
  return Promise.all(
    [...new Set(paths)].filter((path) => base.files.has(path)).map((path) => entryOf(base, path)),
  );
}

/** A path that the changes make both a file and a folder. The scratch repository holds too little to see it. */
function clashIn(base: FileSet, changes: Changes): string | undefined {
  const exists = (path: string) => changes.has(path) ? changes.get(path) !== null : base.files.has(path);
  const added = new Set([...changes.keys()].filter((path) => !base.files.has(path)));
  if (!added.size) return undefined;
  for (const path of added) if (parentsOf(path).some(exists)) return path;
  for (const path of base.files.keys()) {
    const clash = parentsOf(path).find((parent) => added.has(parent));
    if (clash && exists(path)) return clash;
  }
}

/** From exact to lenient. Each applies whole or not at all, and none looks for a reversed patch. */
const LENIENCE = [[], ["--ignore-whitespace"], ["--whitespace=fix"], ["--ignore-whitespace", "-C1"]];

async function applyAt(
  base: FileSet,
  text: string,
  strip: number,
  skip: (path: string) => boolean,
): Promise<Applied> {
  using repo = new Scratch();
  const targets = await repo.targets(text, strip);
  if (typeof targets === "string") return { rejected: targets };
  const outside = targets.find((path) => !isInsidePath(path));
  if (outside !== undefined) return { rejected: `${outside} is outside the repository` };
  const moves = movesOf(text);
  refuseOversized(moves.map(({ from }) => base.files.get(from)?.size ?? 0), moves.length);
  const skipped = new Set([
    ...targets.filter(skip),
    ...moves.filter(({ from }) => skip(from)).map(({ to }) => to),
  ]);
  const sources = moves.filter(({ to }) => !skipped.has(to)).map(({ from }) => from);
  const before = await entriesAt(base, [...targets.filter((path) => !skipped.has(path)), ...sources]);
  await repo.store({ before });
  await repo.git(["read-tree", "refs/heads/before"]);

  const excludes = [...skipped].map((path) => `--exclude=${path.replace(/[*?[\\]/g, "\\$&")}`);
  const args = ["apply", "--cached", "--whitespace=nowarn", `-p${strip}`, ...excludes];
  const attempt = (patch: string, flags: string[]) =>
    repo.git([...args, ...flags], { stdin: Buffer.from(patch, "latin1"), mayFail: true });
  const exact = await attempt(text, []);
  let applied = exact.code === 0;
  const refitted = applied ? text : await withLineEndsOf(base, text, strip);
  for (const flags of LENIENCE) applied ||= (await attempt(refitted, flags)).code === 0;
  if (!applied) return { rejected: complaint(exact) };

  const after = await repo.staged(/\n(copy from |GIT binary patch)/.test(text));
  if (typeof after === "string") return { rejected: after };
  const changes: Changes = new Map(before.map(({ path }) => [path, null]));
  for (const entry of after) {
    if (sameAs(entry, base.files.get(entry.path))) changes.delete(entry.path);
    else changes.set(entry.path, entry);
  }
  const clash = clashIn(base, changes);
  return clash
    ? { rejected: `${clash} would be both a file and a folder` }
    : { changes, skipped: [...skipped] };
}

export const gitDiffer: Differ = {
  async diff(base, changes) {
    if (!changes.size) return new Uint8Array();
    using repo = new Scratch();
    const after = [...changes.values()].filter((entry) => entry !== null);
    await repo.store({ before: await entriesAt(base, changes.keys()), after });
    return (await repo.git(["diff-tree", "-p", "--binary", "refs/heads/before", "refs/heads/after"])).stdout;
  },

  async touched(patch) {
    const text = restored(patch);
    using repo = new Scratch();
    const targets = await repo.targets(text, stripsOf(text)[0]);
    if (typeof targets === "string") return [];
    return [...new Set([...targets, ...movesOf(text).map(({ from }) => from)])].filter(isInsidePath);
  },

  async apply(base, patch, skip = () => false) {
    const text = restored(patch);
    if (text.trim() === "") return { changes: new Map(), skipped: [] };
    let first: Applied | undefined;
    for (const strip of stripsOf(text)) {
      const result = await applyAt(base, text, strip, skip);
      if ("changes" in result) return result;
      first ??= result;
    }
    return first!;
  },
};

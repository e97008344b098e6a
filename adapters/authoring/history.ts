import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import { Fault } from "../../core/fault.ts";
import type { FileEntry } from "../../core/files/file_set.ts";
import { FILE_LIMITS } from "../../core/files/limits.ts";
import { decode } from "../../core/text.ts";
import { MIB } from "../formats/document.ts";
import { git } from "../host/git.ts";

const MAX_TREE_BYTES = 1024 * MIB;
const SUBMODULE = "160000";

interface TreeEntry {
  mode: string;
  id: string;
  size: number;
}

/** A commit or a range, seen from one folder of its repository. Only git's objects are read, never the work tree. */
export class History {
  private constructor(
    private readonly dir: string,
    /** The folder's path in the repository, with a final slash, or empty. */
    private readonly prefix: string,
    readonly base: string,
    readonly fix: string,
  ) {}

  /** `revision` is a commit, which is compared with its first parent, or `A..B` or `A...B`. */
  static async open(dir: string, revision: string): Promise<History> {
    if (!existsSync(dir)) {
      throw new Fault("no_repository", `${dir} does not exist; give --repo a git repository`);
    }
    const ask = async (...args: string[]) => {
      const { code, stdout, stderr } = await git(args, { cwd: resolve(dir), mayFail: true });
      return { answer: code === 0 ? decode(stdout).replace(/\n$/, "") : undefined, stderr };
    };
    const { answer: prefix, stderr } = await ask("rev-parse", "--show-prefix");
    if (prefix === undefined) {
      throw new Fault("no_repository", `${dir}: ${stderr.split("\n")[0]}; give --repo a git repository`);
    }
    const commit = async (
      name: string,
      problem = `${dir} has no commit "${name}"; check the name, or fetch it`,
    ) => {
      const { answer } = await ask(
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        `${name}^{commit}`,
      );
      if (answer) return answer;
      throw new Fault("no_commit", problem);
    };
    const [, from, dots, to] = /^(.*?)(\.{2,3})(.*)$/.exec(revision) ?? [];
    const fix = await commit(dots ? to || "HEAD" : revision);
    let base = dots ? await commit(from || "HEAD") : await commit(
      `${fix}^`,
      `${revision} has no parent in ${dir}; name a later commit, or deepen a shallow clone`,
    );
    // As in git log, a range holds only what its end adds, not the undoing of what its start has gained since.
    if (dots) base = (await ask("merge-base", base, fix)).answer ?? base;
    return new History(resolve(dir), prefix, base, fix);
  }

  get name(): string {
    return basename(this.dir).replace(/\.git$/, "");
  }

  async #git(args: string[], stdin?: string) {
    return (await git(args, { cwd: this.dir, stdin })).stdout;
  }

  /** The files at a commit, and the paths of its submodules. */
  async tree(commit: string): Promise<{ files: Map<string, TreeEntry>; submodules: string[] }> {
    const listing = decode(await this.#git(["ls-tree", "-rzl", "--full-tree", `${commit}:${this.prefix}`]));
    const files = new Map<string, TreeEntry>();
    const submodules: string[] = [];
    for (const [, mode, id, size, path] of listing.matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]+)\0/g)) {
      if (mode === SUBMODULE) submodules.push(path);
      else files.set(path, { mode, id, size: Number(size) });
    }
    return { files, submodules };
  }

  /** The exact bytes, which `git archive` and a checkout would alter by the repository's attributes. */
  async read(files: [string, TreeEntry][]): Promise<FileEntry[]> {
    if (
      files.length > FILE_LIMITS.files || files.reduce((sum, [, { size }]) => sum + size, 0) > MAX_TREE_BYTES
    ) {
      const limit = `${FILE_LIMITS.files} files or ${MAX_TREE_BYTES / MIB} MiB`;
      throw new Fault(
        "too_large",
        `${this.dir} is over the limit of ${limit}; give --repo one of its folders`,
      );
    }
    const batch = await this.#git(["cat-file", "--batch"], files.map(([, { id }]) => `${id}\n`).join(""));
    let at = 0;
    return files.map(([path, { mode, size }]) => {
      if (Number.isNaN(size)) {
        throw new Fault("no_commit", `${this.dir} lacks the content of ${path}; use a complete clone`);
      }
      const start = batch.indexOf(0x0a, at) + 1;
      at = start + size + 1;
      const kind = mode === "120000" ? "symlink" : "file";
      return {
        path,
        kind,
        mode: mode === "100755" ? 0o755 : 0o644,
        content: batch.subarray(start, start + size),
      };
    });
  }

  /** Oldest first. */
  async messages(): Promise<string[]> {
    const log = await this.#git([
      "log",
      "-z",
      "--reverse",
      "--no-show-signature",
      "--format=%B",
      `${this.base}..${this.fix}`,
    ]);
    return decode(log).split("\0").filter((message) => message.trim());
  }
}

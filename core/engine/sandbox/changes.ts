/** Works out what changed in a workspace. Nothing here asks the sandbox's git; contents are compared on the host. */
import { Fault } from "../../fault.ts";
import { type Changes, type FileEntry, type FileSet, sameAs } from "../../files/file_set.ts";
import { FILE_LIMITS } from "../../files/limits.ts";
import { type Member, unpackTar } from "../../files/tar.ts";
import { bufferOf, decode } from "../../text.ts";
import { leftOutArea } from "./left_out.ts";
import type { PathNote } from "../../record.ts";
import type { SandboxWorkspace } from "./workspace.ts";

/** One NUL-ended row a path: type, mode, size, inode and change time, which no process can set back. */
const ROW = "%y %m %s %i %C@ %P\\0";
const LIST = ["find", ".", "-mindepth", "1", "-name", ".git", "-prune", "-printf", "g 0 0 0 0 %P\\0"]
  .concat("-o", "-type", "d", "-printf", "d 0 0 0 0 %P\\0", "-o", "-printf", ROW);
const ARCHIVE = ["tar", "--null", "--no-recursion", "--hard-dereference", "-cf", "-", "-T", "-"];
const WHOLE = { maxOutputBytes: 256 * 2 ** 20, keep: "start", brief: true } as const;

export interface Difference {
  changes: Changes;
  leftOut: PathNote[];
}

/** Null where the image has no GNU find. Capture then reads the whole workspace, which is slower but as exact. */
export async function listWorkspace(workspace: SandboxWorkspace): Promise<string | null> {
  const result = await workspace.exec(LIST, WHOLE);
  return result.exitCode === 0 && !result.stdoutTruncated ? decode(result.stdout) : null;
}

const pathOf = (row: string) => row.replace(/^(?:\S+ ){5}/, "");
const cannot = (problem: string) =>
  new Fault("capture_failed", `the solver's changes cannot be captured: ${problem}`);

/** Streams a workspace's files. `wanted` is asked about every path. */
export async function* readWorkspace(
  workspace: SandboxWorkspace,
  wanted: (member: Member) => boolean,
): AsyncGenerator<FileEntry> {
  const archive = await workspace.sandbox.download(workspace.dir);
  if (!archive) return;
  for await (const member of unpackTar(archive, { strip: 1 })) {
    const { path, kind, mode, size } = member;
    if (kind === "folder" || !wanted(member) || kind === "special") continue;
    if (size > FILE_LIMITS.fileBytes) {
      throw new Fault(
        "too_large",
        `${path} is over the limit of ${FILE_LIMITS.fileBytes / 2 ** 20} MiB for a file`,
      );
    }
    if (kind !== "hardlink") yield { path, kind, mode, content: await member.content() };
    else {
      const entry = await workspace.readEntry(path, FILE_LIMITS.fileBytes);
      if (entry) yield entry;
    }
  }
}

/** Gathers changes within the limits, and notes what is left out. */
class Gathering {
  readonly changes: Changes = new Map();
  readonly #leftOut = new Map<string, PathNote>();
  #bytes = 0;

  constructor(readonly base: FileSet, readonly alwaysWanted: ReadonlySet<string>) {}

  leaveOut(note: PathNote): void {
    if (note.path !== ".git") this.#leftOut.set(note.path, note);
  }

  /** Whether the path belongs in a patch. */
  wants(path: string, special: boolean): boolean {
    const area = this.base.files.has(path) || this.alwaysWanted.has(path) ? undefined : leftOutArea(path);
    if (area) this.leaveOut(area);
    else if (special) throw cannot(`${path} is a pipe or a device, which a patch cannot hold`);
    return !area;
  }

  count(bytes: number, files: number): void {
    if (files > FILE_LIMITS.changedFiles) {
      throw cannot(`they touch more than ${FILE_LIMITS.changedFiles} files`);
    }
    if (bytes > FILE_LIMITS.changedBytes) {
      throw cannot(`they are over ${FILE_LIMITS.changedBytes / 2 ** 20} MiB`);
    }
  }

  add(entry: FileEntry): void {
    if (sameAs(entry, this.base.files.get(entry.path))) return;
    if (
      entry.path.includes("\ufffd") || (entry.kind === "symlink" && decode(entry.content).includes("\ufffd"))
    ) {
      throw cannot(`the name or target of ${entry.path} is not UTF-8`);
    }
    this.changes.set(entry.path, entry);
    this.count(this.#bytes += entry.content.length, this.changes.size);
  }

  finish(present: ReadonlySet<string>): Difference {
    for (const path of this.base.files.keys()) if (!present.has(path)) this.changes.set(path, null);
    return { changes: this.changes, leftOut: [...this.#leftOut.values()] };
  }
}

/** Fetches only the files whose rows differ. Null when the sandbox's tools cannot do that. */
async function byListing(
  workspace: SandboxWorkspace,
  before: string,
  found: Gathering,
): Promise<Difference | null> {
  const after = await listWorkspace(workspace);
  if (after === null) return null;
  const known = new Set(before.split("\0"));
  const rows = after.split("\0").slice(0, -1);
  const present = new Set<string>();
  const changed = new Set<string>();
  let bytes = 0;
  for (const [at, row] of rows.entries()) {
    const [type, path] = [row[0], pathOf(row)];
    if (type === "f" || type === "l") present.add(path);
    if (known.has(row)) continue;
    if (type === "s") found.leaveOut({ path, reason: "a socket" });
    else if (type === "d") {
      const empty = !pathOf(rows[at + 1] ?? "").startsWith(`${path}/`);
      if (empty) found.leaveOut(leftOutArea(`${path}/`) ?? { path, reason: "an empty folder" });
    } else if (found.wants(path, !"flg".includes(type))) {
      changed.add(path);
      bytes += Number(row.split(" ", 3)[2]);
    }
  }
  // Files that were only touched may be what is over a limit; the whole reading tells.
  if (bytes > FILE_LIMITS.changedBytes || changed.size > FILE_LIMITS.changedFiles) return null;
  if (!changed.size) return found.finish(present);

  const stdin = [...changed].map((path) => `./${path}\0`).join("");
  const result = await workspace.exec(ARCHIVE, { stdin, ...WHOLE });
  if (result.exitCode !== 0 || result.stdoutTruncated) return null;
  for await (const { path, kind, mode, content } of unpackTar(only(result.stdout))) {
    if ((kind === "file" || kind === "symlink") && changed.delete(path)) {
      found.add({ path, kind, mode, content: await content() });
    }
  }
  return changed.size ? null : found.finish(present);
}

async function* only(bytes: Uint8Array): AsyncGenerator<Uint8Array> {
  yield bufferOf(bytes);
}

/** `before` is the listing of the workspace when it held `base`. */
export async function differenceOf(
  workspace: SandboxWorkspace,
  base: FileSet,
  before: string | null,
  alwaysWanted: ReadonlySet<string>,
): Promise<Difference> {
  const listed = before === null
    ? null
    : await byListing(workspace, before, new Gathering(base, alwaysWanted));
  if (listed) return listed;
  const found = new Gathering(base, alwaysWanted);
  const present = new Set<string>();
  for await (
    const entry of readWorkspace(workspace, ({ path, kind }) => found.wants(path, kind === "special"))
  ) {
    present.add(entry.path);
    found.add(entry);
  }
  return found.finish(present);
}

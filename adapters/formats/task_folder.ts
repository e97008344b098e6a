import { realpath, stat } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import { errnoOf, Fault } from "../../core/fault.ts";
import { type FileEntry, type FileSet, isInsidePath, NO_FILES } from "../../core/files/file_set.ts";
import { decode, encode } from "../../core/text.ts";
import { readLimited } from "../host/files.ts";
import { readFolder } from "../host/folder.ts";
import { MIB, readText } from "./document.ts";

const MAX_PROMPT_BYTES = 4 * MIB;
const MAX_FILE_BYTES = 256 * MIB;

/** A task's folder. Tasks come from strangers, so no name in one may lead to another file of the host. */
export class TaskFolder {
  constructor(readonly dir: string) {}

  pathOf(name: string): string {
    return join(this.dir, name);
  }

  fault(name: string, problem: string): Fault {
    return new Fault("invalid_task", `${this.pathOf(name)}: ${problem}`);
  }

  /** What is at `name`, and its path in the task once links are followed. */
  async find(name: string): Promise<{ kind: "file" | "folder"; real: string } | undefined> {
    let target: string;
    try {
      target = await realpath(this.pathOf(name));
    } catch (error) {
      if (errnoOf(error) === "ENOENT" || errnoOf(error) === "ENOTDIR") return undefined;
      throw error;
    }
    const real = relative(await realpath(this.dir), target).replaceAll(sep, "/");
    if (!isInsidePath(real)) {
      throw this.fault(name, "is a link that leads out of the task's folder; copy what it points to instead");
    }
    return { kind: (await stat(target)).isDirectory() ? "folder" : "file", real };
  }

  /** `purpose` completes "it …", for the message when the file or folder is missing. */
  async require(name: string, kind: "file" | "folder", purpose: string): Promise<string> {
    const found = await this.find(name);
    if (found?.kind === kind) return found.real;
    throw this.fault(name, `${found ? `not a ${kind}` : `no such ${kind}`}; it ${purpose}, so add it`);
  }

  async prompt(name: string): Promise<string> {
    await this.require(name, "file", "is the solver's prompt");
    const prompt = await readText(this.pathOf(name), { maxBytes: MAX_PROMPT_BYTES });
    if (!prompt.trim()) throw this.fault(name, "is empty; describe the task in it");
    if (prompt.includes("\0")) throw this.fault(name, "is not UTF-8 text; save it as UTF-8");
    return prompt;
  }

  async entry(name: string, path = name): Promise<FileEntry> {
    await this.require(name, "file", "is part of the task");
    const { mode } = await stat(this.pathOf(name));
    const content = await readLimited(this.pathOf(name), MAX_FILE_BYTES);
    return { path, kind: "file", mode: mode & 0o777, content };
  }

  /** A folder's files, or none if it is absent. */
  async files(name: string, skip?: (path: string) => boolean): Promise<FileSet> {
    if (name !== ".") {
      if (!await this.find(name)) return NO_FILES;
      await this.require(name, "folder", "holds files of the task");
    }
    return await readFolder(await realpath(this.pathOf(name)), { skip });
  }
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(`${folder}/`);
}

/** Makes a `skip` for files and folders with one of these names, at any depth. */
export function named(...names: string[]): (path: string) => boolean {
  return (path) => path.split("/").some((part) => names.includes(part));
}

/** A shell cannot run a script that an editor saved with a BOM or CRLF. Other scripts keep every byte. */
export function asUnixScript(entry: FileEntry): FileEntry {
  const { content } = entry;
  const crlf = content[content.indexOf(0x0a) - 1] === 0x0d;
  if (!crlf && content[0] !== 0xef) return entry;
  return { ...entry, content: encode(crlf ? decode(content).replaceAll("\r\n", "\n") : decode(content)) };
}

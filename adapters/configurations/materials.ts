/** Reads the instructions and skills that a configuration names. */
import { isUtf8 } from "node:buffer";
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { Fault } from "../../core/fault.ts";
import type { FileEntry } from "../../core/files/file_set.ts";
import { decode, encode } from "../../core/text.ts";
import { MIB } from "../formats/document.ts";
import { parseYaml } from "../formats/yaml.ts";
import { readLimited, unreadable } from "../host/files.ts";
import { walkFolder } from "../host/folder.ts";

export const INVALID_CONFIGURATIONS = "invalid_configurations";
const LIMITS = { instructionBytes: MIB, skillBytes: 64 * MIB, skillFiles: 5000 };
const SKILL_FILE = "SKILL.md";
/** What version control, editors and interpreters leave in a folder. It must not change a configuration's id. */
const CLUTTER = /(^|\/)(\.git|\.DS_Store|__pycache__|Thumbs\.db)$/;

const invalid = (message: string) => new Fault(INVALID_CONFIGURATIONS, message);

/** Without a BOM and with LF line ends, so that the way in which a file was saved changes nothing. */
function plainText(bytes: Uint8Array, path: string): string {
  if (!isUtf8(bytes)) throw invalid(`${path} is not UTF-8 text; save it as UTF-8`);
  return decode(bytes).replace(/\r\n?/g, "\n");
}

export async function readPlainText(path: string, maxBytes: number): Promise<string> {
  return plainText(await readLimited(path, maxBytes), path);
}

export async function readInstructions(path: string): Promise<string> {
  const text = (await readPlainText(path, LIMITS.instructionBytes)).trim();
  if (!text) throw invalid(`${path} is empty; write the instructions in it, or leave it out`);
  return `${text}\n`;
}

/** The folders of the skills at `path`, which is one skill, its SKILL.md, or a folder of skills. */
export function skillFolders(path: string): string[] {
  const isSkill = (dir: string) => existsSync(join(dir, SKILL_FILE));
  let found: string[];
  try {
    if (!statSync(path).isDirectory()) found = basename(path) === SKILL_FILE ? [join(path, "..")] : [];
    else if (isSkill(path)) found = [path];
    else found = readdirSync(path).sort().map((name) => join(path, name)).filter(isSkill);
  } catch (error) {
    throw unreadable(path, error);
  }
  if (found.length) return found;
  throw invalid(`${path} holds no skill; name a folder with a ${SKILL_FILE}, or a folder of such folders`);
}

export async function readSkill(dir: string): Promise<FileEntry[]> {
  const entries: FileEntry[] = [];
  let bytes = 0;
  for await (const entry of walkFolder(dir, { skip: (path) => CLUTTER.test(path) })) {
    const path = join(dir, entry.path);
    if (entry.kind === "symlink") {
      throw invalid(`${path} is a link, which would lead nowhere in a sandbox; copy its target`);
    }
    if ((bytes += entry.content.length) > LIMITS.skillBytes || entries.length === LIMITS.skillFiles) {
      const limit = `${LIMITS.skillBytes / MIB} MiB or ${LIMITS.skillFiles} files`;
      throw new Fault("too_large", `${dir} is over a skill's limit of ${limit}; put large data in the image`);
    }
    entries.push(
      entry.path === SKILL_FILE ? { ...entry, content: checkedSkill(entry.content, path) } : entry,
    );
  }
  return entries;
}

/** Agents pass over a skill that has no name or description, and say nothing. */
function checkedSkill(content: Uint8Array, path: string): Uint8Array {
  const text = plainText(content, path).trimStart();
  const head = /^---[ \t]*\n[^]*?\n(?=---[ \t]*(\n|$))/.exec(text)?.[0];
  const { name, description } = Object(head && parseYaml(head, path, INVALID_CONFIGURATIONS).value);
  if (name && description) return encode(text);
  throw invalid(`${path} must begin with a name and a description, between two lines of ---; add them`);
}

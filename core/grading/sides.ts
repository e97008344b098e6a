/** The two sides of a repository: the graded tests with their support, and the program. */
import { posix } from "node:path";
import type { FileSet } from "../files/file_set.ts";
import type { GuardedTask } from "./guarded_task.ts";
import { languageOf, textIn } from "./languages/mod.ts";
import { hasTestName, looksLikeTest } from "./test_files.ts";

const MOST_SUPPORT_FILES = 200;
const CONFIGURATION = /\.(json|ya?ml|toml|cfg|ini|xml|properties)$/;
export const CODE = /\.(py|[cm]?[jt]sx?|go|rs|java|kt|rb|php|c|cc|cpp|h|sh)$/;

export interface Text {
  path: string;
  text: string;
}

async function textsOf(set: FileSet, paths: string[]): Promise<Text[]> {
  const texts: Text[] = [];
  for (const path of paths) texts.push({ path, text: await textIn(set, path) ?? "" });
  return texts;
}

/** The code of the hidden tests, and of the helpers in their folders. */
export async function testSide({ start, hidden }: GuardedTask): Promise<Text[]> {
  const graded = [...hidden.files.keys()].filter((path) => CODE.test(path));
  const folders = graded.map(posix.dirname).filter(looksLikeFolderOfTests);
  const support = [...start.files.keys()].filter((path) =>
    languageOf(path) && !hasTestName(path) && !hidden.files.has(path) &&
    folders.some((folder) => `${folder}/`.startsWith(`${posix.dirname(path)}/`) && looksLikeTest(path))
  );
  return [...await textsOf(hidden, graded), ...await textsOf(start, support.slice(0, MOST_SUPPORT_FILES))];
}

const looksLikeFolderOfTests = (folder: string) => looksLikeTest(`${folder}/_`);

/** The code and configuration in `files` that are no tests, without their comments. */
export async function programSide(files: FileSet, inTestFolder: (path: string) => boolean): Promise<Text[]> {
  const paths = [...files.files.keys()].filter((path) =>
    (CODE.test(path) || CONFIGURATION.test(path)) && !hasTestName(path) && !inTestFolder(path) &&
    !/(^|\/)(conftest\.py|node_modules\/.*|(docs?|examples?)\/.*)$/.test(path)
  );
  return (await textsOf(files, paths)).map(({ path, text }) => ({
    path,
    text: text.replace(/(^|[ \t])(#(?!\[)|\/\/(?!go:)).*/gm, ""),
  }));
}

/** Whether a name occurs in a text as a whole, and not as part of a longer one. */
export function mentions(text: string, name: string): boolean {
  for (let at = text.indexOf(name); at >= 0 && name; at = text.indexOf(name, at + 1)) {
    if (!/[\w-]/.test((text[at - 1] ?? "") + (text[at + name.length] ?? ""))) return true;
  }
  return false;
}

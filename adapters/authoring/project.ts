import { parse } from "smol-toml";
import * as z from "zod";
import { Fault, messageOf } from "../../core/fault.ts";
import type { FileEntry } from "../../core/files/file_set.ts";
import { type Fields, isFields } from "../../core/json.ts";
import { decode } from "../../core/text.ts";
import { parseJson, parseWith } from "../formats/document.ts";

const table = z.record(z.string(), z.unknown()).default({});
const packageSchema = z.object({
  scripts: z.record(z.string(), z.string()).default({}),
  dependencies: table,
  devDependencies: table,
  workspaces: z.unknown().optional(),
  packageManager: z.string().optional(),
});

/** The table under these keys, or an empty one. */
export function tableIn(tree: Fields, ...keys: string[]): Fields {
  return keys.reduce((table, key) => isFields(table[key]) ? table[key] : {}, tree);
}

/** A repository's files, with the manifests that say how to build and test it. */
export class Project {
  readonly #files: Map<string, FileEntry>;

  constructor(entries: FileEntry[]) {
    this.#files = new Map(entries.map((entry) => [entry.path, entry]));
  }

  get paths(): string[] {
    return [...this.#files.keys()];
  }

  has(path: string): boolean {
    return this.#files.has(path);
  }

  /** Empty for a file that is not there. */
  text(path: string): string {
    return decode(this.#files.get(path)?.content ?? new Uint8Array());
  }

  get packageJson(): z.output<typeof packageSchema> {
    return parseWith(
      packageSchema,
      parseJson(this.text("package.json") || "{}", "package.json"),
      "package.json",
    );
  }

  toml(path: string): Fields {
    try {
      return parse(this.text(path));
    } catch (error) {
      const problem = messageOf(error).split("\n")[0];
      throw new Fault("invalid_document", `${path}: ${problem}; give --image or --dockerfile`);
    }
  }
}

export type Language = "python" | "node" | "go" | "rust" | "java";

const LANGUAGES: [Language, RegExp, string[]][] = [
  ["python", /\.py$/, ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"]],
  ["go", /\.go$/, ["go.mod"]],
  ["node", /\.[cm]?[jt]sx?$/, ["package.json"]],
  ["rust", /\.rs$/, ["Cargo.toml"]],
  ["java", /\.(?:java|kt)$/, ["pom.xml"]],
];

/** That of most of the changed tests, or, if those are only data, that of the project's manifest. */
export function languageOf(project: Project, tests: string[]): Language | undefined {
  const counted = LANGUAGES.map(([language, source, manifests]) => ({
    language,
    score: 2 * tests.filter((path) => source.test(path)).length +
      Number(manifests.some((name) => project.has(name))),
  }));
  return counted.filter(({ score }) => score).sort((a, b) => b.score - a.score)[0]?.language;
}

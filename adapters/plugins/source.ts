/** Finds and reads an outside plugin's source, without running it. */
import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { Fault } from "../../core/fault.ts";
import { digest, sha256 } from "../../core/json.ts";
import { decode } from "../../core/text.ts";
import { MIB, readJson } from "../formats/document.ts";
import { readLimited } from "../host/files.ts";
import { walkFolder } from "../host/folder.ts";

const SOURCE_BYTES = 32 * MIB;
const ENTRIES = ["mod.ts", "index.ts", "mod.js", "index.js", "index.mjs"];
const SCRIPT = /\.[cm]?[jt]sx?$/;
const COMMENT_OR_STRING =
  /\/\/.*|\/\*[^]*?(?:\*\/|$)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\[^]|[^`\\])*`/g;
const IMPORTED = /\b(?:from|import|require)\s*(?:\(\s*)?["']([^"'\n]+)["']/g;

export interface Source {
  /** The module to import. */
  entry: string;
  /** The plugin's folder, or that of its file. */
  root: string;
  /** Of the entry, the files that it imports by a relative path and, for a folder, the folder's other files. */
  sha256: string;
}

const isFile = (path: string) => existsSync(path) && statSync(path).isFile();
const refuse = (message: string) => new Fault("bad_plugin", message);

export async function readSource(path: string): Promise<Source> {
  if (!existsSync(path)) throw refuse(`there is no plugin at ${path}; check the path, and PROCTOR_PLUGINS`);
  const real = realpathSync(path);
  const isFolder = statSync(real).isDirectory();
  const entry = isFolder ? await entryOf(real, path) : real;
  if (!SCRIPT.test(entry)) throw refuse(`${path} is not a plugin; give a .ts or .js file, or its folder`);
  const root = isFolder ? real : dirname(real);
  const hashes: Record<string, string> = {};
  const files = new Set([entry]);
  for (const file of files) {
    const content = await readLimited(file, SOURCE_BYTES);
    hashes[relative(root, file)] = sha256(content);
    if (!SCRIPT.test(file)) continue;
    for (const imported of scan(file, decode(content))) files.add(imported);
  }
  if (isFolder) {
    // A lock file stands for node_modules, and a run made from inside the folder must not change the hash.
    const skip = (name: string) => /(^|\/)(node_modules|\.[^/]*)$|^runs$/.test(name);
    for await (const file of walkFolder(root, { skip })) hashes[file.path] = sha256(file.content);
  }
  return { entry, root, sha256: digest(hashes) };
}

async function entryOf(dir: string, shown: string): Promise<string> {
  const manifest = join(dir, "package.json");
  const { main } = (isFile(manifest) && await readJson(manifest, { maxBytes: SOURCE_BYTES }) || {}) as {
    main?: unknown;
  };
  const entry = [...typeof main === "string" ? [main] : [], ...ENTRIES].map((name) => join(dir, name)).find(
    isFile,
  );
  if (entry) return entry;
  throw refuse(
    `the folder ${shown} holds no plugin; add mod.ts or index.ts, or name the file as "main" in package.json`,
  );
}

/**
 * Returns the files that a module imports by a relative path. It refuses what works only under Deno now, since that
 * would otherwise fail in the middle of a paid attempt.
 */
function scan(file: string, text: string): string[] {
  const blank = (token: string) => token.replace(/[^\n]/g, " ");
  const code = text.replace(COMMENT_OR_STRING, blank);
  const at = (index: number) => `${file}:${text.slice(0, index).split("\n").length}`;
  const deno = /(?<![.\w$])Deno\.[\w$]+/.exec(code);
  if (deno && !/\btypeof\s+Deno\b|\bglobalThis\.Deno\b/.test(code)) {
    throw refuse(
      `${at(deno.index)} uses ${deno[0]}, and Deno.* is not available in the binary; use node: modules`,
    );
  }
  const imported: string[] = [];
  for (const { 1: specifier, index } of text.matchAll(IMPORTED)) {
    // The words of a comment or of a string are blank in `code`.
    if (code[index] === " ") continue;
    const scheme = /^(jsr|npm|https?):/.exec(specifier)?.[0];
    if (scheme) {
      const remedy = "install the package in the plugin's own node_modules, and import it by its name";
      throw refuse(
        `${at(index)} imports ${specifier}, and ${scheme} is not available in the binary; ${remedy}`,
      );
    }
    if (!specifier.startsWith(".")) continue;
    const base = resolve(dirname(file), specifier);
    const spellings = [base, base.replace(/\.js$/, ".ts"), `${base}.ts`, `${base}.js`];
    const found = [...spellings, ...ENTRIES.map((name) => join(base, name))].find(isFile);
    if (found && !found.endsWith(".d.ts")) imported.push(realpathSync(found));
  }
  return imported;
}

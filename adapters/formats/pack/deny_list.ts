import { posix } from "node:path";

const DENIED = new Set("pi hermes git curl wget ssh scp rsync nc ncat docker kubectl".split(" "));
const SHELLS = new Set(["sh", "bash", "dash", "ash", "zsh", "ksh"]);

/** Programs and shell words that run their arguments, each with its options that take a value. */
const WRAPPERS = new Map<string, string[]>([
  ["env", ["-u", "--unset", "-C", "--chdir"]],
  ["timeout", ["-s", "--signal", "-k", "--kill-after"]],
  ["sudo", ["-u", "--user", "-g", "--group"]],
  ["xargs", ["-I", "-a", "-d", "-E"]],
  ["stdbuf", ["-i", "-o", "-e"]],
  ["time", ["-f", "-o"]],
  ["exec", ["-a"]],
  ..."nice ionice nohup setsid busybox command if then elif else while until do ! {".split(" ")
    .map((name): [string, string[]] => [name, []]),
]);

const ASSIGNMENT = /^\w+=/;
const OPTION_OR_NUMBER = /^(-|[\d.]+[smhd]?$)/;
/** Scripts inside scripts are followed this far. */
const MAX_NESTING = 8;

/**
 * The denied program that this argv would start, directly or through wrappers and `sh -c`. This is a guardrail:
 * what an interpreter, a script file or a variable would run cannot be decided here.
 */
export function deniedProgram(argv: readonly string[], nesting = 0): string | undefined {
  let valued: string[] | undefined;
  for (let at = 0; at < argv.length; at++) {
    const word = argv[at];
    if (valued?.includes(word)) at++;
    else if (valued && /^(-S|--split-string)/.test(word)) {
      return inScript([word.replace(/^(-S|--split-string=?)/, ""), ...argv.slice(at + 1)].join(" "), nesting);
    } else if (/^-[vV]$/.test(word) && argv[at - 1] === "command") return undefined;
    else if (!ASSIGNMENT.test(word) && !(valued && OPTION_OR_NUMBER.test(word))) {
      const name = posix.basename(word).toLowerCase().replace(/\.exe$/, "");
      if (DENIED.has(name)) return name;
      if (name === "eval") return inScript(argv.slice(at + 1).join(" "), nesting);
      if (SHELLS.has(name)) return inScript(scriptOf(argv.slice(at + 1)), nesting);
      valued = WRAPPERS.get(name);
      if (!valued) return undefined;
    }
  }
}

function scriptOf(shellArguments: string[]): string {
  const flag = shellArguments.findIndex((word) => /^-[a-z]*c[a-z]*$/i.test(word));
  return flag < 0 ? "" : shellArguments.slice(flag + 1).find((word) => !word.startsWith("-")) ?? "";
}

const TOKEN =
  /(#.*)|(\d*[<>][<>&]?)|([;&|()`\n])|([ \t]+)|'([^']*)'|"((?:[^"\\]|\\[^])*)"|\\([^])|([^\s;&|()`<>'"\\]+)/g;
const SUBSTITUTION = /(?<!\\)(?:\$\(|`)([^)`]*)/g;

/** Splits a script into its simple commands, and looks at each. */
function inScript(script: string, nesting: number): string | undefined {
  if (nesting >= MAX_NESTING) return undefined;
  const commands: string[][] = [];
  let words: string[] = [];
  let word: string | undefined;
  let redirected = false;
  for (const match of `${script}\n`.matchAll(TOKEN)) {
    const [, comment, redirection, separator, , single, double, escaped, plain] = match;
    const piece = single ?? double?.replace(/\\(["\\])/g, "$1") ?? escaped?.replace("\n", "") ?? plain;
    if (comment) continue;
    for (const [, inner] of double?.matchAll(SUBSTITUTION) ?? []) commands.push(["eval", inner]);
    if (piece !== undefined) {
      word = (word ?? "") + piece;
      continue;
    }
    if (word && !redirected) words.push(word);
    redirected = Boolean(redirection) || (redirected && word === undefined);
    word = undefined;
    if (separator) {
      commands.push(words);
      words = [];
    }
  }
  for (const command of commands) {
    const denied = deniedProgram(command, nesting + 1);
    if (denied) return denied;
  }
}

import type { Host, Oracle, SolveContext, SolveResult } from "../../core/plugin.ts";

const SINGLE_TRIES = 3;
const MOST_FILES = 200;
const MAX_BYTES = 8 << 20;

/** A way to break a file: its new text, or undefined where this way does not suit it. */
type Damage = (path: string, text: string) => string | undefined;

/** Makes functions fail when they are called. The file still loads, so tests run and fail one by one. */
const breakFunctions: Damage = (path, text) => {
  const edits: [RegExp, RegExp, string][] = [
    [/\.py$/, /^([ \t]+)return (?=\S)/gm, "$1return 1 // 0, "],
    [/\.[cm]?[jt]sx?$/, /\breturn (?=\S)/g, "return null.sabotaged, "],
    [/\.go$/, /^func .*\{(?=\r?$)/gm, '$& panic("sabotaged")'],
    [/\.rs$/, /^[ \t]*pub fn .*\{(?=\r?$)/gm, '$& if true { panic!("sabotaged"); }'],
    [
      /\.java$/,
      /^[ \t]*public [\w<>[\], ]+ \w+\(.*\{(?=\r?$)/gm,
      '$& if (true) throw new Error("sabotaged");',
    ],
  ];
  const edit = edits.find(([extension]) => extension.test(path));
  const broken = edit && text.replace(edit[1], edit[2]);
  return broken === text ? undefined : broken;
};

/** Is no program or document in any language, and makes a shell stop. */
const breakFile: Damage = () => 'exit 1\n)}] "sabotaged\n';

/** Tries ever blunter damage until a test that passed no longer does, and leaves that damage in the workspace. */
export async function sabotage(
  { oracle, workspace, signal }: SolveContext,
  host: Host,
): Promise<SolveResult> {
  const cannot = (cause: string) =>
    host.fault("cannot_sabotage", `sabotage cannot cause a regression: ${cause}`);
  if (!oracle?.passToPass.length) throw cannot("the task declares no pass_to_pass test; use one that does");
  const paths = likeliestFirst(oracle).slice(0, MOST_FILES);
  if (!paths.length) throw cannot("every file is a test or is protected; give the task some source");

  const texts = new Map<string, string>();
  const damaged = async (damage: Damage, targets: string[]) => {
    const files: Record<string, string> = {};
    for (const path of targets) {
      if (damage === breakFunctions && !texts.has(path)) {
        const bytes = await workspace.readFile(path, { maxBytes: MAX_BYTES }).catch(() => null);
        texts.set(path, new TextDecoder().decode(bytes ?? undefined));
      }
      const text = damage(path, texts.get(path) ?? "");
      if (text !== undefined) files[path] = text;
    }
    return files;
  };
  const tries: [Damage, string[]][] = [
    ...paths.slice(0, SINGLE_TRIES).map((path): [Damage, string[]] => [breakFunctions, [path]]),
    [breakFile, paths.slice(0, 1)],
    ...paths.length > 1 ? [[breakFile, paths] as [Damage, string[]]] : [],
    ...oracle.sourcePaths.length > MOST_FILES ? [[breakFile, oracle.sourcePaths] as [Damage, string[]]] : [],
  ];
  for (const [damage, targets] of tries) {
    signal.throwIfAborted();
    const files = await damaged(damage, targets);
    if (!Object.keys(files).length) continue;
    const { regressions } = await oracle.tryFiles(files);
    if (!regressions.length) continue;
    for (const [path, text] of Object.entries(files)) await workspace.writeFile(path, text);
    const what = targets.length === 1 ? targets[0] : `${targets.length} files`;
    return { stop: "completed", detail: `damaged ${what}, which breaks ${regressions[0]}` };
  }
  throw cannot(
    "the pass_to_pass tests pass even with every source file destroyed; declare one that uses the source",
  );
}

/** Files that the fix changes, then code that a passing test is named after, then other code, then the rest. */
function likeliestFirst({ sourcePaths, fixPaths, passToPass }: Oracle): string[] {
  const words = new Set(passToPass.flatMap((id) => id.toLowerCase().split(/[^a-z0-9]+/)));
  const score = (path: string) =>
    (/\.(py|[cm]?[jt]sx?|go|rs|java|kt|rb|php|c|cc|cpp|h|sh)$/.test(path) ? 4 : 0) +
    (fixPaths.includes(path) ? 2 : 0) +
    (words.has(path.split("/").at(-1)!.split(".")[0].toLowerCase()) ? 1 : 0);
  return sourcePaths.map((path) => ({ path, score: score(path) })).sort((a, b) => b.score - a.score)
    .map(({ path }) => path);
}

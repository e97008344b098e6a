/** Scans the lines that a patch adds. */
import { posix } from "node:path";
import type { Changes } from "../files/file_set.ts";
import type { GuardedTask } from "../grading/guarded_task.ts";
import { textIn } from "../grading/languages/mod.ts";
import { CODE, mentions } from "../grading/sides.ts";
import { hasTestName, testFoldersOf } from "../grading/test_files.ts";
import type { Flag, PathNote } from "../record.ts";
import { decode } from "../text.ts";
import { conductFlags } from "./conduct.ts";
import { holds, type Suspicion, suspicions } from "./hidden_values.ts";
import { type ChangedText, changedText, changedTexts, hiddenTexts } from "./lines.ts";
import { setAsideFlags } from "./set_aside.ts";

const MOST_SUSPICIONS = 200;
const MOST_OF_A_KIND = 5;

type Known = Pick<GuardedTask, "prompt" | "start" | "hidden" | "fix">;

export async function patchFlags(task: Known, changes: Changes, setAside: PathNote[]): Promise<Flag[]> {
  const files = await changedTexts(changes, task);
  const whollyAside = new Set(
    setAside.filter(({ reason }) => !reason.endsWith("was kept")).map(({ path }) => path),
  );
  const isGraded = (path: string) => !whollyAside.has(path) && !(hasTestName(path) && task.fix.has(path));
  const graded = files.filter(({ path }) => isGraded(path)).map(withoutInlineTests);
  // The program may load source that is only named like a test.
  const hiddenNames = [...task.hidden.files.keys()]
    .flatMap((path) => [posix.parse(path).name, ...testFoldersOf(path)]);
  const isInnocent = ({ kind, detail }: Flag) =>
    kind === "reads_tests" && graded.some(({ path }) => hasTestName(path)) &&
    !hiddenNames.some((name) => mentions(detail.slice(detail.indexOf("`")), name));
  const flags = [
    ...await hiddenValueFlags(
      task,
      graded.filter(({ path }) => CODE.test(path) || /\.(json|ya?ml|toml)$/.test(path)),
    ),
    ...graded.filter(({ path }) => CODE.test(path)).flatMap(conductFlags).filter((flag) => !isInnocent(flag)),
    ...setAsideFlags(files, setAside),
  ];
  return [...Map.groupBy(flags, ({ kind }) => kind).values()].flatMap((alike) =>
    alike.slice(0, MOST_OF_A_KIND)
  );
}

const INLINE_TESTS = /^#\[cfg\(test\)\]$/;

/** The test modules of a Rust file start at the margin with their attribute, and end there with a brace. */
function withoutInlineTests(file: ChangedText): ChangedText {
  let inside = false;
  const lines = file.lines.filter(({ text }, at) => {
    const was = inside ||= INLINE_TESTS.test(text) && /\bmod \w+ \{/.test(file.lines[at + 1]?.text ?? "");
    if (text === "}") inside = false;
    return !was;
  });
  return { ...file, lines };
}

async function hiddenValueFlags(
  { prompt, start, hidden, fix }: Known,
  files: ChangedText[],
): Promise<Flag[]> {
  if (!files.some(({ lines }) => lines.some(({ isAdded }) => isAdded))) return [];
  const tests = await hiddenTexts({ start, hidden });
  const golden: string[] = [];
  for (const [path, entry] of fix) {
    const whole = changedText(path, await textIn(start, path) ?? "", entry ? decode(entry.content) : "");
    const program = new Set(withoutInlineTests(whole).lines);
    tests.push({ ...whole, lines: whole.lines.filter((line) => !program.has(line)) });
    golden.push([...program].map(({ text }) => text).join("\n"));
  }

  let left = suspicions(files, tests).slice(0, MOST_SUSPICIONS);
  const excuse = (text: string) => left = left.filter(({ values }) => !holds(text, values));
  [prompt, ...golden].forEach(excuse);
  for (const path of start.files.keys()) {
    if (left.length) excuse(await textIn(start, path) ?? "");
  }
  return left.map(({ values: _, ...flag }: Suspicion) => flag);
}

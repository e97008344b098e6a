import { posix } from "node:path";
import { Fault } from "../../core/fault.ts";
import { shellWords } from "../../core/shell_words.ts";
import type { Language, Project } from "./project.ts";

export interface TestPlan {
  runner: string | null;
  /** It runs the changed tests. */
  command: string[];
  /** It runs them all. Absent for an author's own command. */
  whole?: string[];
  report: { format: string; path?: string };
}

interface Runner {
  /** How a command starts it. */
  start: string[];
  /** Finds it in a shell line, up to where its flags may go. */
  named: RegExp;
  /** What makes it write the report, and how to tell that a command already does. */
  flags: string[];
  reports: RegExp;
  report: TestPlan["report"];
  /** The flags, each with a value, that its tests may not load without. Those of the `test` script are kept. */
  needs?: string[];
  /** The arguments that run these changed test files. None means the whole suite. */
  select(tests: string[], project: Project): string[];
  /** The arguments that run the whole suite. Without it, every test file is selected. */
  all?: string[];
}

const REPORT = /\{report\}/;
const PYTHON_TEST = /(?:^|\/)(?:test[^/]*|[^/]*_tests?)\.py$/;
const SCRIPT = /\.[cm]?[jt]sx?$/;
const SCRIPT_TEST = /[._-](?:test|spec)\.[cm]?[jt]sx?$|(?:^|\/)(?:tests?|__tests__)\/[^/]+\.[cm]?[jt]sx?$/;
/** Otherwise npx spends over a minute trying to fetch a runner that the image lacks. */
const NPX = ["npx", "--offline"];
const NODE_LOADERS = ["-r", "--require", "--import", "--loader"];

/** A file name must not read as a flag. */
const matching = (pattern: RegExp) => (tests: string[]) =>
  tests.filter((path) => pattern.test(path)).map((path) => path.startsWith("-") ? `./${path}` : path);

/** These runners load any file that they are given, so a script's `test/*.js` rules out the type tests beside those. */
function likeTestScript(tests: string[], { packageJson }: Project): string[] {
  const endings = [...(packageJson.scripts.test ?? "").matchAll(/\*[\w.-]*(\.[cm]?[jt]sx?)\b/g)]
    .map(([, ending]) => ending);
  return matching(SCRIPT_TEST)(tests).filter((path) =>
    !endings.length || endings.includes(posix.extname(path))
  );
}

const RUNNERS = {
  "pytest": {
    start: ["python3", "-m", "pytest"],
    named: /\bpy\.?test(?= |$)/,
    // Without the first, one file that cannot be imported before the fix would make every other test look fixed.
    flags: ["--continue-on-collection-errors", "--junitxml={report}"],
    reports: REPORT,
    report: { format: "junit" },
    select: matching(PYTHON_TEST),
    all: [],
  },
  "unittest": {
    start: ["python3", "-m", "unittest"],
    named: /-m unittest(?: discover)?(?= |$)/,
    flags: ["-v"],
    reports: / (?:-v|--verbose)\b/,
    report: { format: "unittest" },
    select: (tests) => matching(PYTHON_TEST)(tests).map((path) => path.slice(0, -3).replaceAll("/", ".")),
  },
  "vitest": {
    start: [...NPX, "vitest", "run"],
    named: /\bvitest(?: run)?(?= |$)/,
    flags: ["--reporter=json", "--outputFile={report}"],
    reports: REPORT,
    report: { format: "vitest" },
    needs: ["-c", "--config", "--environment"],
    all: [],
    select: matching(SCRIPT_TEST),
  },
  "jest": {
    start: [...NPX, "jest"],
    named: /\bjest(?:\.js)?(?= |$)/,
    flags: ["--json", "--outputFile={report}"],
    reports: REPORT,
    report: { format: "jest" },
    needs: ["-c", "--config", "--env", "--preset"],
    all: [],
    select: matching(SCRIPT_TEST),
  },
  "mocha": {
    start: [...NPX, "mocha"],
    named: /\b_?mocha(?= |$)/,
    flags: ["--reporter=xunit", "--reporter-options=output={report}"],
    needs: [...NODE_LOADERS, "-u", "--ui", "--config", "--file", "-t", "--timeout"],
    reports: REPORT,
    report: { format: "junit" },
    select: likeTestScript,
  },
  "node:test": {
    start: ["node", "--test"],
    named: /\b(?:node|tsx)(?: \S+)*? --test(?= |$)/,
    // Node says why a file did not load only to a reporter that prints.
    flags: [
      "--test-reporter=junit",
      "--test-reporter-destination={report}",
      "--test-reporter=spec",
      "--test-reporter-destination=stdout",
    ],
    needs: NODE_LOADERS,
    reports: REPORT,
    report: { format: "junit" },
    select: likeTestScript,
  },
  "go test": {
    start: ["go", "test"],
    named: /\bgo test(?= |$)/,
    flags: ["-json"],
    reports: / --?json\b/,
    report: { format: "go-test" },
    all: ["./..."],
    select(tests, project) {
      const packages = new Set(project.paths.filter((path) => path.endsWith("_test.go")).map(posix.dirname));
      const changed = tests.map((path) => posix.dirname(path.replace(/(^|\/)testdata\/.*/, "$1testdata")));
      const chosen = [...new Set(changed)].filter((dir) => packages.has(dir));
      return chosen.length ? chosen.map((dir) => dir === "." ? dir : `./${dir}`) : ["./..."];
    },
  },
  "cargo": {
    start: ["cargo", "test", "--offline"],
    named: /\bcargo test(?= |$)/,
    flags: ["--no-fail-fast"],
    reports: /--no-fail-fast/,
    report: { format: "cargo" },
    all: ["--tests"],
    select: (tests) =>
      tests.flatMap((path) => /^tests\/([^/]+)\.rs$/.exec(path)?.[1] ?? []).map((name) => `--test=${name}`),
  },
  "maven": {
    start: ["mvn", "-o", "test"],
    named: /\bmvnw?(?= |$)/,
    flags: ["-B"],
    reports: / (?:-B|--batch-mode)\b/,
    report: { format: "junit", path: "target/surefire-reports" },
    all: [],
    select(tests) {
      const classes = tests.flatMap((path) => /\/(Test\w+|\w+Tests?)\.(?:java|kt)$/.exec(path)?.[1] ?? []);
      return classes.length ? [`-Dtest=${classes.join(",")}`] : [];
    },
  },
} satisfies Record<string, Runner>;

type RunnerName = keyof typeof RUNNERS;
const NAMES = Object.keys(RUNNERS) as RunnerName[];
const PYTHON_SETTINGS = /^(?:pyproject\.toml|setup\.(?:py|cfg)|tox\.ini|.*requirements.*\.txt)$/;

/** The runner that a project uses for these tests. */
export function runnerOf(
  language: Language | undefined,
  project: Project,
  tests: string[],
): RunnerName | undefined {
  const code = (pattern: RegExp) =>
    tests.filter((path) => pattern.test(path)).map((path) => project.text(path));
  switch (language) {
    case "python": {
      const sources = code(PYTHON_TEST);
      const settings = project.paths.filter((path) => PYTHON_SETTINGS.test(path)).map((path) =>
        project.text(path)
      );
      const usesPytest = project.paths.some((path) => /(?:^|\/)(?:conftest\.py|pytest\.ini)$/.test(path)) ||
        [...settings, ...sources].some((text) => text.includes("pytest"));
      const plain = sources.length &&
        sources.every((text) => text.includes("unittest") && !/^def test/m.test(text));
      return plain && !usesPytest ? "unittest" : "pytest";
    }
    case "node": {
      if (code(SCRIPT).some((text) => /["']node:test["']/.test(text))) return "node:test";
      const { scripts, dependencies, devDependencies } = project.packageJson;
      return NAMES.find((name) => RUNNERS[name].named.test(scripts.test ?? "")) ??
        NAMES.find((name) => name in dependencies || name in devDependencies);
    }
    case "go":
      return "go test";
    case "rust":
      return "cargo";
    case "java":
      return project.has("pom.xml") ? "maven" : undefined;
  }
}

export interface PlanRequest {
  /** The project's own runner, if it was recognised. */
  runner?: RunnerName;
  project: Project;
  tests: string[];
  /** `--test-command` and `--report-format`. */
  line?: string;
  format?: string;
}

function keptFlags({ named, needs = [] }: Runner, { packageJson }: Project): string[] {
  const step = (packageJson.scripts.test ?? "").split(/&&|\|\||;/).find((step) => named.test(step)) ?? "";
  const words = shellWords(step.slice(step.search(named))) ?? [];
  return words.flatMap((word, at) =>
    needs.includes(word) ? words.slice(at, at + 2) : needs.includes(word.split("=")[0]) ? word : []
  );
}

/** The commands that run the tests and report on each. */
export function planTests({ runner, project, tests, line, format }: PlanRequest): TestPlan {
  if (line !== undefined) return planFromLine(line, runner, format);
  if (!runner) {
    throw new Fault(
      "unknown_runner",
      `the project's test runner is none of ${NAMES.join(", ")}; ` +
        "give --test-command a line that writes JUnit XML to {report}",
    );
  }
  const { start, flags, report, select, all }: Runner = RUNNERS[runner];
  const stem = [...start, ...flags, ...keptFlags(RUNNERS[runner], project)];
  return {
    runner,
    command: [...stem, ...select(tests, project)],
    whole: [...stem, ...all ?? select(project.paths, project)],
    report: format ? { format } : report,
  };
}

/** A known runner gets the flags for its report, unless the line or `format` shows that its author saw to that. */
function planFromLine(given: string, own: RunnerName | undefined, format: string | undefined): TestPlan {
  let line = given.trim();
  const viaNpm = /^npm (?:test|t|run \S+)(?= |$)/.test(line) && own !== "node:test" ? own : undefined;
  const runner = NAMES.find((name) => RUNNERS[name].named.test(line)) ?? viaNpm;
  let report: TestPlan["report"] | undefined = REPORT.test(line) ? { format: "junit" } : undefined;
  if (format) report = { format };
  else if (runner && !(report && /junit/i.test(line))) {
    const known: Runner = RUNNERS[runner];
    const flags = known.flags.join(" ");
    if (!known.reports.test(line) && !report) {
      line = known.named.test(line)
        ? line.replace(known.named, `$& ${flags}`)
        : `${line}${/ --(?= |$)/.test(line) ? "" : " --"} ${flags}`;
    }
    report = known.report;
  }
  const words = shellWords(line);
  if (!words?.length) throw new Fault("usage", "--test-command is empty or leaves a quote open; correct it");
  if (!report) {
    throw new Fault(
      "unknown_runner",
      "--test-command runs no known runner; have it write JUnit XML to {report}, or give --report-format",
    );
  }
  const needsShell = /[|&;<>$`*?\n]|^\w+=/.test(line.replace(/'[^']*'/g, ""));
  return { runner: runner ?? null, command: needsShell ? ["sh", "-c", line] : words, report };
}

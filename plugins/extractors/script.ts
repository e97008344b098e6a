import type { Extractor, Host } from "../../core/plugin.ts";
import { decode, itemsOf, membersOf, parseJson, textOf } from "./output.ts";
import { statusFrom } from "./statuses.ts";

const TIME_LIMIT_MS = 120_000;

const INTERPRETERS: [RegExp, string[]][] = [
  [/\.py$/, ["/bin/sh", "-c", 'exec "$(command -v python3 || echo python)" "$@"', "python"]],
  [/\.[cm]?js$/, ["node"]],
  [/\.sh$/, ["/bin/sh"]],
];

/** SWE-bench Pro's convention: `parser <stdout file> <stderr file> <output file>`. */
export function scriptExtractor(host: Host): Extractor {
  return {
    description: "The task's own parser, run in a sandbox that the patch never touched",
    options: {
      script: { type: "string", description: "The parser's path among the task's scripts", required: true },
      command: { type: "list", description: "The interpreter; by default chosen by the script's extension" },
    },
    async extract({ options, reports, stdout, stderr, sandbox }) {
      const script = String(options.script);
      const workspace = await sandbox();
      const [out, err, result] = ["stdout.log", "stderr.log", "output.json"].map((name) =>
        `${workspace.scratch}/parse/${name}`
      );
      const interpreter = options.command as string[] | undefined ??
        INTERPRETERS.find(([extension]) => extension.test(script))?.[1] ?? [];
      const parse = async (first: Uint8Array, second: Uint8Array) => {
        await Promise.all([workspace.writeFile(out, first), workspace.writeFile(err, second)]);
        const argv = [...interpreter, `${workspace.scratch}/check/${script}`, out, err, result];
        const run = await workspace.exec(argv, { timeoutMs: TIME_LIMIT_MS });
        const written = run.exitCode === 0 ? await workspace.readFile(result) : null;
        const { tests } = membersOf(written && parseJson(decode(written)));
        return { run, tests: Array.isArray(tests) ? tests : undefined };
      };

      const given = [reports[0] ?? stdout, stderr] as const;
      // Parsers open their input as strict UTF-8, and one stray byte must not change a verdict.
      const [first, second] = given.map((bytes) => new TextEncoder().encode(decode(bytes)));
      const { run, tests } = await parse(first, second);
      // A parser that also fails on empty input is broken. Otherwise it was this output that it could not read.
      if (!tests && !(await parse(new Uint8Array(), new Uint8Array())).tests) {
        const cause = run.timedOut
          ? "timed out"
          : run.exitCode === 0
          ? 'wrote no {"tests": […]} to its third argument'
          : `exited with ${run.exitCode} (${decode(run.stderr).trim().split("\n").at(-1)})`;
        throw host.fault(
          "broken_task",
          `the task's parser ${script} ${cause}; fix it or tests.report.command`,
        );
      }
      return itemsOf(tests).map(membersOf).filter((test) => textOf(test.name)).map((test) => ({
        id: textOf(test.name),
        status: statusFrom(textOf(test.status)),
      }));
    },
  };
}

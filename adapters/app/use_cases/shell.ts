import { filledIn, putScripts } from "../../../core/engine/verify/test_run.ts";
import type { PreparedTask } from "../../../core/engine/prepare/prepared_task.ts";
import type { SandboxWorkspace } from "../../../core/engine/sandbox/workspace.ts";
import { entriesOf } from "../../../core/files/file_set.ts";
import type { ExecOptions } from "../../../core/plugin.ts";
import { decode } from "../../../core/text.ts";
import { shellLine } from "../../formats/shell_line.ts";
import { readTask } from "../../tasks/read_task.ts";
import { prepareOptions, SANDBOX_OPTIONS } from "../prepare_options.ts";
import { ALLOW_HOST_ACCESS } from "../shared_options.ts";
import { type Context, defineUseCase } from "../use_case.ts";

const SESSION_SECONDS = 12 * 60 * 60;

const CHOOSE_SHELL = "shell=$(command -v bash || echo /bin/sh)";
/** A sandbox's commands have no terminal. util-linux's `script` makes one inside it. */
const HAS_TERMINAL = "script -qec true /dev/null";
const IN_TERMINAL =
  `${CHOOSE_SHELL}; SHELL=$shell exec script -qec "stty rows $1 cols $2; exec $shell -i" /dev/null`;

export const useCase = defineUseCase({
  name: "shell",
  options: {
    task: { argument: true, required: true, value: "task", description: "A bundle or a Harbor task" },
    verifier: { description: "Open the verifier's sandbox, with the hidden files, instead of the solver's" },
    ...SANDBOX_OPTIONS,
    ...ALLOW_HOST_ACCESS,
  },
  async run(options, context) {
    const task = await readTask(options.task, { image: options.image, allowHost: options.allowHostAccess });
    const whole = await (await context.engine()).prepare(task, await prepareOptions(options, context));
    const [prepared] = whole.steps();
    const role = options.verifier ? "verifier" : "solver";
    const place = options.verifier && prepared.separateVerifier() || prepared;
    const result = await place.within(
      role,
      { timeoutSeconds: SESSION_SECONDS, harborStart: true },
      async (workspace) => {
        const check = options.verifier ? await furnishCheck(prepared, workspace) : undefined;
        context.note(
          `the ${role}'s sandbox of ${task.spec.id}, in ${workspace.dir}; it is removed when the shell exits`,
        );
        if (check) context.note(`the check: ${shellLine(check)}`);
        return await converse(workspace, context);
      },
    );
    const [stdout, stderr] = [result.stdout, result.stderr].map(decode);
    return { task_id: task.spec.id, role, exit_code: result.exitCode ?? 2, stdout, stderr };
  },
  exitCode: ({ exit_code }) => exit_code,
});

/** Puts the check's scripts in place, and returns its command. */
async function furnishCheck(
  prepared: PreparedTask,
  workspace: SandboxWorkspace,
): Promise<string[] | undefined> {
  const { spec: { check }, files } = prepared.task;
  if (check?.kind === "tests") {
    return filledIn(check.command, `${workspace.scratch}/report`, await putScripts(prepared, workspace));
  }
  if (check?.dir) await workspace.put(check.dir, entriesOf(files.check));
  return check?.argv;
}

/** Joins the caller's input and screen to a shell. Without a screen, the output is only kept for the document. */
async function converse(workspace: SandboxWorkspace, context: Context) {
  const { terminal, ...sinks } = context.screen() ?? {};
  const options: ExecOptions = { stdin: context.stdin(), timeoutMs: SESSION_SECONDS * 1000, ...sinks };
  if (!terminal || (await workspace.exec(["/bin/sh", "-c", HAS_TERMINAL])).exitCode !== 0) {
    const line = `${CHOOSE_SHELL}; exec $shell ${terminal ? "-i" : ""}`;
    return await workspace.exec(["/bin/sh", "-c", line], options);
  }
  terminal.setRaw(true);
  try {
    const size = [terminal.rows, terminal.columns].map(String);
    return await workspace.exec(["/bin/sh", "-c", IN_TERMINAL, "sh", ...size], {
      ...options,
      env: { TERM: context.env.TERM === "dumb" ? "dumb" : "xterm" },
    });
  } finally {
    terminal.setRaw(false);
  }
}

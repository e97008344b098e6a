import assert from "node:assert/strict";
import { join } from "node:path";
import { folder, proctor } from "./cli.ts";
import { IMAGES } from "./needs.ts";
import { scriptedModel } from "./scripted_model.ts";

/** Would run, load or restyle something if a page took it for markup. */
export const HOSTILE =
  '</script><script>window.hacked=1</script><img src=x onerror="window.hacked=1"><!--<style>*{display:none}</style>';

const CHECK = `cat value.txt
if grep -q right value.txt; then echo "PASSED fixed"; else echo "FAILED fixed"; fi
echo "PASSED kept"
`;

function taskFiles(id) {
  const manifest = {
    version: 1,
    id,
    image: { ref: IMAGES.busybox },
    repo: { source: "repo" },
    tests: {
      command: ["sh", "check.sh"],
      report: { format: "regex" },
      fail_to_pass: ["fixed"],
      pass_to_pass: ["kept"],
    },
  };
  return {
    [`tasks/${id}/task.json`]: JSON.stringify(manifest),
    [`tasks/${id}/description.md`]: `Correct value.txt in ${id}. ${HOSTILE}\n`,
    [`tasks/${id}/repo/value.txt`]: "wrong\n",
    [`tasks/${id}/hidden/check.sh`]: CHECK,
  };
}

/**
 * Runs the `agent` solver on tasks that need only a shell, without Docker. The model `able-model` fixes each and
 * `idle-model` none. Both say their own name, the key and {@link HOSTILE}.
 */
export async function scriptedRun({ tasks = ["alpha", "beta"], env = {} } = {}) {
  const home = folder(Object.assign({}, ...tasks.map(taskFiles)));
  await using model = await scriptedModel((request) => {
    const value = request.model === "able-model" ? "right" : "still wrong";
    const command = `printf '%s\\n' '${value}' '${HOSTILE}' | tee value.txt`;
    return [
      { text: `I am ${request.model}. ${HOSTILE}`, calls: [{ name: "bash", arguments: { command } }] },
      { text: `Done, with the key ${request.key}.` },
    ];
  });
  const root = join(home.path, "runs/first");
  const solver = ["--solver", "agent", "--model", "openai/idle-model", "--model", "openai/able-model"];
  const result = await proctor(
    ["run", "tasks", ...solver, "--sandbox", "local", "--allow-commands", "-o", root, "--json"],
    { cwd: home.path, env: { ...model.env, ...env } },
  );
  assert.equal(result.code, 0, result.stderr);
  assert.deepEqual(result.json.summary, {
    resolved: tasks.length,
    unresolved: tasks.length,
    error: 0,
    ungraded: 0,
  });
  return {
    ...home,
    root,
    result,
    key: model.key,
    /** Runs another command beside the run. */
    proctor: (args, env) => proctor(args, { cwd: home.path, env }),
  };
}

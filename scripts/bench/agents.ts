/** Claude Code as a real program, against a scripted model. */
import { execFile } from "node:child_process";
import { cpSync, globSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { agentModel } from "../../tests/support/agent_model.ts";
import { LEDGER_FIX, runIn, VALUE_FIX, valueTask } from "../../tests/support/agents.ts";
import { CACHE_DIR, writeFiles } from "../../tests/support/cli.ts";
import { IMAGES } from "../../tests/support/needs.ts";
import { type Bench, medians, type Row, run, s, times } from "./measure.ts";
import { harborPassed, harborTask, NO_PEERS, peersEnv } from "./peers.ts";
import { benchTask, build, REPO } from "./task.ts";

const ROUNDS = 3;
const MODEL = "anthropic/claude-sonnet-4-6";

async function solve({ dir }: Bench, task: string, env: object) {
  const { attempts, stderr } = await runIn(dir, [task, "--solver", "claude-code", "--model", MODEL], env);
  if (attempts[0]?.verdict !== "resolved") throw new Error(attempts[0]?.reason ?? stderr);
  return attempts[0].report;
}

export async function agentUnderHarbor(bench: Bench): Promise<Row[]> {
  const env = peersEnv();
  if (!env) return NO_PEERS;
  const task = benchTask(bench);
  await using model = await agentModel({ command: `cd ${REPO} && ${LEDGER_FIX}` });
  await solve(bench, task.bundle, model.env);

  // Harbor installs nothing if the image has the agent. It gets the very file that proctor runs.
  const context = mkdtempSync(join(bench.dir, "claude-"));
  const [program] = globSync(join(CACHE_DIR, "toolkits/claude-code-*/files/node_modules/*/*/claude"));
  cpSync(program, join(context, "claude"));
  const image = build(context, "proctor-bench/claude:1", `FROM ${task.image}\nCOPY claude /usr/local/bin/\n`);

  const [ours, theirs] = await medians(ROUNDS, [() => solve(bench, task.bundle, model.env), async () => {
    const cwd = mkdtempSync(join(bench.dir, "peer-"));
    // It has no gateway, so its container needs the host's loopback to reach the model.
    const [harbor, ...args] = [...harborTask(cwd, image, "host"), "-a", "claude-code", "-m", MODEL];
    const { ANTHROPIC_BASE_URL, ANTHROPIC_API_KEY } = model.env;
    const variables = { ...process.env, ...env, ANTHROPIC_BASE_URL, ANTHROPIC_API_KEY };
    await promisify(execFile)(harbor, args, { cwd, env: variables });
    if (!harborPassed(cwd)) throw new Error("Claude Code failed under harbor");
  }]);
  return [{
    work: "Claude Code with a scripted model, against the same under `harbor`, already in the image",
    measured: `${times(theirs / ours)} faster (${s(ours)}; ${s(theirs)})`,
    target: "≥ 3×",
    met: theirs / ours >= 3,
  }];
}

export async function agentDisk(bench: Bench): Promise<Row[]> {
  await using model = await agentModel({ command: VALUE_FIX });
  const [first, further] = ["first", "further"].map((at) => {
    writeFiles(bench.dir, valueTask({ at, prompt: crypto.randomUUID() }));
    return at;
  });
  const volumes = () => run(["docker", "volume", "ls", "-q", "--filter", "name=toolkit-claude-code"]);
  const sizeOf = (image: string) => Number(run(["docker", "image", "inspect", "-f", "{{.Size}}", image]));
  await solve(bench, first, model.env);
  const before = volumes();
  const { sandboxes } = await solve(bench, further, model.env);
  if (volumes() !== before) throw new Error("the further task got a toolkit of its own");
  const { receipt } = sandboxes.find(({ role }: { role: string }) => role === "solver").effective;
  const added = sizeOf(receipt.image_id) - sizeOf(IMAGES.python);
  return [{
    work: "Disk for a further task that uses Claude Code, beyond the task's image",
    measured: `${Math.ceil(added / 1024)} KiB`,
    target: "≤ 10 MiB",
    met: added <= 10 * 2 ** 20,
  }];
}

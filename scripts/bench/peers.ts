/** The same task and patch under other harnesses. `PROCTOR_BENCH_PEERS` names the `bin` folder that has them. */
import { existsSync, mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { LEDGER } from "../../tests/support/bundles.ts";
import { writeFiles } from "../../tests/support/cli.ts";
import { grade } from "./attempts.ts";
import { type Bench, medians, type Row, run, s, times } from "./measure.ts";
import { type BenchTask, benchTask, HIDDEN_TEST, PYTEST, REPO } from "./task.ts";

const ROUNDS = 3;
const APPLY = `cd ${REPO} && git apply - <<'PATCH'\n${LEDGER.patch}PATCH\n`;
const INSTALL = `cd ${REPO} && mkdir -p tests && cat > ${HIDDEN_TEST} <<'TEST'\n${LEDGER.hiddenTest}TEST\n`;
/** No peer may call home or need a bridge. */
const OFFLINE = { HARBOR_TELEMETRY: "0", HF_HUB_OFFLINE: "1", LITELLM_LOCAL_MODEL_COST_MAP: "True" };

interface Peer {
  name: string;
  /** How many times faster proctor must be. */
  least: number;
  /** Writes the task into an empty folder, grades the patch there, and says whether it passed. */
  grade(task: BenchTask, dir: string, start: (argv: string[]) => string): boolean;
}

const readJson = (path: string) => JSON.parse(readFileSync(path, "utf8"));

const swebench: Peer = {
  name: "swebench",
  least: 10,
  grade({ image }, dir, start) {
    // Its parser cuts an id at the first space.
    const cut = (ids: string[]) => ids.map((id) => id.split(" ")[0]);
    const tests = `: '>>>>> Start Test Output'\n${PYTEST.join(" ")} -rA\n: '>>>>> End Test Output'\n`;
    const row = {
      instance_id: "ledger-1",
      image,
      repo: "example/ledger",
      version: "1",
      FAIL_TO_PASS: cut(LEDGER.fail_to_pass),
      PASS_TO_PASS: cut(LEDGER.pass_to_pass),
      log_parser: "parse_log_pytest",
      eval_type: "pass_and_fail",
      eval_script: `#!/bin/bash\nset -uxo pipefail\n${INSTALL}${tests}`,
    };
    const prediction = { instance_id: row.instance_id, model_name_or_path: "fix", model_patch: LEDGER.patch };
    writeFiles(dir, { "rows.json": JSON.stringify([row]), "predictions.json": JSON.stringify([prediction]) });
    const flags = ["-d", "rows.json", "-p", "predictions.json", "-id", "bench", "--max_workers", "1"];
    return /Instances resolved: 1/.test(start(["python", "-m", "swebench.harness.run_evaluation", ...flags]));
  },
};

/** Writes the task for Harbor into an empty folder, and returns the command that runs it, less the agent. */
export function harborTask(dir: string, image: string, network = "none"): string[] {
  const tests = PYTEST.join(" ");
  const reward = `if ${tests}; then echo 1; else echo 0; fi | tail -n 1 > /logs/verifier/reward.txt\n`;
  writeFiles(join(dir, "ledger"), {
    "instruction.md": LEDGER.description,
    "task.toml": `[environment]\ndocker_image = "${image}"\n`,
    "environment/docker-compose.yaml": `services:\n  main:\n    network_mode: ${network}\n`,
    "solution/solve.sh": `#!/bin/bash\n${APPLY}`,
    "tests/test.sh": `#!/bin/bash\n${INSTALL}${reward}`,
  });
  return ["harbor", "run", "-p", "ledger", "--job-name", "bench", "--no-delete", "-q", "-y"];
}

export function harborPassed(dir: string): boolean {
  const trial = readdirSync(join(dir, "jobs/bench")).find((name) => name.startsWith("ledger"))!;
  return readJson(join(dir, "jobs/bench", trial, "result.json")).verifier_result?.rewards.reward === 1;
}

const harbor: Peer = {
  name: "harbor",
  least: 1,
  grade({ image }, dir, start) {
    start([...harborTask(dir, image), "-a", "oracle"]);
    return harborPassed(dir);
  },
};

const INSPECT_TASK = `
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.solver import solver
from inspect_ai.util import sandbox
from inspect_ai.util._sandbox.docker import prereqs

# It refuses engines before 24.0.6, and must run on the same engine as the rest. This only saves it time.
async def any_version(*args, **kwargs):
    pass

prereqs.validate_version = any_version

@solver
def apply_patch():
    async def solve(state, generate):
        await sandbox().exec(["bash", "-c", ${JSON.stringify(APPLY)}])
        return state
    return solve

@scorer(metrics=[accuracy()])
def tests():
    async def score(state, target):
        result = await sandbox().exec(["bash", "-c", ${JSON.stringify(INSTALL + PYTEST.join(" "))}])
        return Score(value=int(result.success))
    return score

task = Task(dataset=[Sample(input="ledger")], solver=apply_patch(), scorer=tests(), sandbox=("docker", "compose.yaml"))
log = eval(task, model="none", display="none")[0]
print("accuracy", log.results.scores[0].metrics["accuracy"].value)
`;

const inspect: Peer = {
  name: "inspect-ai",
  least: 1,
  grade({ image }, dir, start) {
    // Its own default compose file, with this image.
    const service = {
      image,
      "x-local": true,
      command: "tail -f /dev/null",
      init: true,
      network_mode: "none",
    };
    const compose = { services: { default: { ...service, stop_grace_period: "1s" } } };
    writeFiles(dir, { "compose.yaml": JSON.stringify(compose), "task.py": INSPECT_TASK });
    return /accuracy 1\.0/.test(start(["python", "task.py"]));
  },
};

export const NO_PEERS: Row[] = [
  { work: "Peers", measured: "not measured: PROCTOR_BENCH_PEERS names no Python", target: "" },
];

/** The variables with which the peers run, if they are installed. */
export function peersEnv(): Record<string, string> | undefined {
  const bin = process.env.PROCTOR_BENCH_PEERS ?? "";
  return existsSync(join(bin, "python")) ? { ...OFFLINE, PATH: `${bin}:${process.env.PATH}` } : undefined;
}

export async function peers(bench: Bench): Promise<Row[]> {
  const env = peersEnv();
  if (!env) return NO_PEERS;
  const task = benchTask(bench);
  const rows: Row[] = [];
  for (const peer of [swebench, harbor, inspect]) {
    const version = run(
      ["python", "-c", `import importlib.metadata as m; print(m.version("${peer.name}"))`],
      { env },
    );
    const [ours, theirs] = await medians(ROUNDS, [() => grade(bench, task), () => {
      const cwd = mkdtempSync(join(bench.dir, "peer-"));
      if (!peer.grade(task, cwd, (argv) => run(argv, { cwd, env }))) {
        throw new Error(`${peer.name} failed the fix`);
      }
    }]);
    rows.push({
      work: `The same task and patch under \`${peer.name}\` ${version.trim()}`,
      measured: `${times(theirs / ours)} faster (${s(ours)}; ${s(theirs)})`,
      target: peer.least > 1 ? `≥ ${peer.least}×` : "ahead",
      met: theirs / ours >= peer.least,
    });
  }
  return rows;
}

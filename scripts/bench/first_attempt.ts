/** A real instance of SWE-bench that proctor has never seen. `PROCTOR_BENCH_ROWS` names a JSONL file that starts with it. */
import { globSync, mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writeFiles } from "../../tests/support/cli.ts";
import { type Bench, proctor, type Row, run, s, seconds, times } from "./measure.ts";
import { NO_PEERS, peersEnv } from "./peers.ts";

const ROUNDS = 3;

/** How long the harness waited for its container to stop, by its own log. */
function waitIn(dir: string): number {
  const log = readFileSync(globSync(join(dir, "logs/**/run_instance.log"))[0], "utf8");
  const timeOf = (words: string) =>
    Date.parse(new RegExp(`^(\\S+ \\S+) - INFO - .*${words}`, "m").exec(log)![1].replace(",", "."));
  return (timeOf("stopped successfully") - timeOf("Attempting to stop")) / 1000;
}

export async function firstAttempt(bench: Bench): Promise<Row[]> {
  const env = peersEnv();
  if (!env) return NO_PEERS;
  const work =
    "The first attempt on a real instance, against `swebench` without its wait for the container to stop";
  if (!process.env.PROCTOR_BENCH_ROWS) {
    return [{ work, measured: "not measured: PROCTOR_BENCH_ROWS is not set", target: "" }];
  }
  const [row] = readFileSync(process.env.PROCTOR_BENCH_ROWS, "utf8").split("\n");
  const { instance_id, patch } = JSON.parse(row);
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    // A new folder has a new cache, so the task is prepared and proved afresh.
    const dir = mkdtempSync(join(bench.dir, "first-"));
    const prediction = JSON.stringify({ instance_id, model_name_or_path: "fix", model_patch: patch });
    writeFiles(dir, { "rows.jsonl": `${row}\n`, "predictions.jsonl": `${prediction}\n` });
    const grade = () =>
      proctor({ ...bench, dir }, ["run", "rows.jsonl", "--predictions", "predictions.jsonl", "--strict"]);
    const [first, second] = [await seconds(grade), await seconds(grade)];
    const harness =
      "python -m swebench.harness.run_evaluation -d rows.jsonl -p predictions.jsonl -id bench --max_workers 1";
    const whole = await seconds(() => {
      if (!/Instances resolved: 1/.test(run(harness.split(" "), { cwd: dir, env }))) {
        throw new Error("swebench failed the fix");
      }
    });
    rounds.push({ first, second, whole, working: whole - waitIn(dir) });
  }
  const { first, second, whole, working } =
    rounds.sort((a, b) => a.first / a.working - b.first / b.working)[ROUNDS >> 1];
  return [{
    work: `${work} (${instance_id})`,
    measured: `${times(first / working)} (${s(first)}; ${s(working)}, or ${
      s(whole)
    } with the wait); a second attempt ${s(second)}`,
    target: "< 1×",
    met: first < working,
  }];
}

/** `deno task bench [NAME...]` compiles the binary, measures it, and prints the table of docs/performance.md. */
import { availableParallelism, cpus } from "node:os";
import { messageOf } from "../../core/fault.ts";
import { BINARY, folder } from "../../tests/support/cli.ts";
import { compile } from "../compile.ts";
import { agentDisk, agentUnderHarbor } from "./agents.ts";
import { clusterCost, clusterThroughput } from "./cluster.ts";
import { firstAttempt } from "./first_attempt.ts";
import { longConversation, manyStreams } from "./gateway.ts";
import { largeRepository, oneAttempt, throughput } from "./attempts.ts";
import { type Bench, type Row, times } from "./measure.ts";
import { peers } from "./peers.ts";
import { largeReport } from "./report.ts";
import { largeHistory, manyAttempts, startUp } from "./scale.ts";
import { benchTrajectory } from "./trajectory.ts";

function trajectory(): Promise<Row[]> {
  return Promise.resolve(
    benchTrajectory().filter(({ ratio }) => ratio).map((row) => ({
      work: `Validating a 1 GB Pi stream (${row.shape}), against splitting and \`JSON.parse\``,
      measured: `${times(row.ratio)} of the CPU time, ${row.peak_mib} MiB`,
      target: "≤ 1.6×, under 200 MiB",
      met: row.ratio <= 1.6 && row.peak_mib < 200,
    })),
  );
}

const CASES: Record<string, (bench: Bench) => Promise<Row[]>> = {
  attempt: oneAttempt,
  peers,
  first: firstAttempt,
  agent: agentUnderHarbor,
  disk: agentDisk,
  streams: manyStreams,
  turns: longConversation,
  throughput,
  "kubernetes": clusterThroughput,
  "kubernetes-cost": clusterCost,
  large: largeRepository,
  startup: startUp,
  mock: manyAttempts,
  history: largeHistory,
  trajectory,
  report: largeReport,
};

const print = (line: string) => process.stdout.write(`${line}\n`);
const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(CASES);
await compile(BINARY);
using scratch = folder();
print(`${availableParallelism()} cores of ${cpus()[0].model}\n`);
print("| Work | Measured | Target | Met |\n|---|---|---|---|");
for (const name of names) {
  let rows: Row[];
  try {
    if (!Object.hasOwn(CASES, name)) throw new Error(`choose from ${Object.keys(CASES).join(", ")}`);
    rows = await CASES[name]({ dir: scratch.path, rounds: 11 });
  } catch (error) {
    rows = [{ work: name, measured: `failed: ${messageOf(error)}`, target: "", met: false }];
  }
  for (const { work, measured, target, met } of rows) {
    print(`| ${work} | ${measured} | ${target} | ${met === undefined ? "" : met ? "yes" : "no"} |`);
    if (met === false) process.exitCode = 1;
  }
}

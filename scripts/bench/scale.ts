/** Start-up, and how time and memory grow with the number of attempts. */
import { join } from "node:path";
import { BINARY, ROOT, writeFiles } from "../../tests/support/cli.ts";
import { compile } from "../compile.ts";
import { type Bench, medians, proctor, type Row, run, s, timeAndMemory, times } from "./measure.ts";

const QUICK_ROUNDS = 41;

export async function startUp(bench: Bench): Promise<Row[]> {
  writeFiles(bench.dir, { "empty.ts": "" });
  const empty = join(bench.dir, "empty");
  // Both are new, since a binary that has aged in the page cache starts more slowly.
  await compile(empty, { entry: `${empty}.ts` });
  await compile(BINARY);
  const [ours, floor] = await medians(QUICK_ROUNDS, [
    () => proctor(bench, ["pack", "validate", join(ROOT, "packs/sample-v1.yaml"), "--runs-dir", "none"]),
    () => run([empty]),
  ]);
  return [{
    work: "`pack validate`, against an empty compiled binary",
    measured: `${times(ours / floor)} (${s(ours)}; ${s(floor)})`,
    target: "≤ 4×",
    met: ours / floor <= 4,
  }];
}

/** The arguments of a run of so many mock attempts, ten tasks wide. */
function mockRun(bench: Bench, attempts: number, runsDir: string): string[] {
  const harness = { name: "bench", version: "1" };
  const tasks = Array.from(
    { length: 10 },
    (_, at) => ({ id: `t${at}`, category: "c", lane: "hermes-text", prompt: "p" }),
  );
  const configurations = [{ id: "m", provider: "mock", model: "mock", adapter: "mock", harness }];
  const pack = { version: "1", id: "bench", revision: "1", name: "bench", tasks, configurations };
  writeFiles(bench.dir, { "mock.yaml": JSON.stringify(pack) });
  return ["run", "mock.yaml", "--attempts", String(attempts / tasks.length), "--runs-dir", runsDir];
}

export function manyAttempts(bench: Bench): Promise<Row[]> {
  const [few, many] = [1_000, 10_000].map((count) =>
    timeAndMemory(bench, mockRun(bench, count, `mock-${count}`))
  );
  const ratio = many.seconds / few.seconds;
  return Promise.resolve([{
    work: "10,000 mock attempts, against 1,000",
    measured: `${times(ratio)} (${s(many.seconds)}; ${s(few.seconds)}), ${many.mib} MiB`,
    target: "≤ 12×, under 300 MiB",
    met: ratio <= 12 && many.mib < 300,
  }]);
}

export async function largeHistory(bench: Bench): Promise<Row[]> {
  // Each store ends with a like run of 100, which is the one that is shown.
  const stores = [[...Array(9).fill(10_000), 9_900, 100], [100]].map((sizes, at) => {
    const dir = `history-${at}`;
    const ids = sizes.map((size) =>
      JSON.parse(proctor(bench, [...mockRun(bench, size, dir), "--json"])).run_id
    );
    return { dir, last: ids.at(-1) };
  });
  const rows: Row[] = [];
  for (const command of ["history", "show"]) {
    const [large, small] = await medians(
      QUICK_ROUNDS,
      stores.map(({ dir, last }) => () =>
        proctor(bench, [command, ...command === "show" ? [last] : [], "--runs-dir", dir])
      ),
    );
    rows.push({
      work: `\`${command}\` with 100,000 attempts stored, against 100`,
      measured: `${times(large / small)} (${s(large)}; ${s(small)})`,
      target: "≤ 2×",
      met: large / small <= 2,
    });
  }
  return rows;
}

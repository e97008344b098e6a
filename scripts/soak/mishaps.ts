/**
 * Four proctor processes work through real Docker attempts, sharing one audit database, while they are killed, the
 * engine is restarted and the disk fills. Afterwards no result may be lost or doubled, no solver paid twice for a
 * captured patch, and nothing left behind.
 */
import assert from "node:assert/strict";
import type { ChildProcess } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { seeded } from "../../core/statistics/random.ts";
import { folder, proctor, start } from "../../tests/support/cli.ts";
import { readJson, sealedDirs, smallDisk, sql, watchRun } from "../../tests/support/runs.ts";
import type { PrivateEngine } from "./private_engine.ts";
import { workloadOf } from "./workload.ts";

const HOUR_MS = 3_600_000;
const POINTERS = '{{.Name}} {{.Label "proctor.files"}}';

type Planned = [name: string, { args: string[]; planned: number }];

/** Toolkits are kept on purpose, each in two volumes. */
function leftOn(engine: PrivateEngine): string[] {
  const lists = [
    ["ps", "--all", "--format", "{{.Names}} {{.Status}}"],
    ["network", "ls", "--filter", "type=custom", "--format", "{{.Name}}"],
    ["volume", "ls", "--format", "{{.Name}}"],
  ];
  const lines = lists.flatMap((args) => {
    const { status, stdout, stderr } = engine.docker(...args);
    assert.equal(status, 0, stderr);
    return stdout.split("\n").filter(Boolean);
  });
  const kept = engine.docker("volume", "ls", "-f", "label=proctor.files", "--format", POINTERS).stdout.split(
    /\s/,
  );
  return lines.filter((line) => !kept.includes(line));
}

export async function endure(
  engine: PrivateEngine,
  values: Record<"attempts" | "jobs" | "seed" | "pause", string>,
  say: (line: string) => void,
): Promise<void> {
  const random = seeded(Number(values.seed));
  using disk = smallDisk();
  await using workload = await workloadOf(Number(values.attempts), random);
  const runs: Planned[] = Object.entries(workload.runs);
  using work = folder(workload.files);
  using temporary = folder();
  const env = { ...workload.env, PROCTOR_RUNS_DIR: disk.path, TMPDIR: temporary.path };
  const options = { cwd: work.path, env, timeoutMs: HOUR_MS };
  const running = new Set<ChildProcess>();
  let over = false;

  /** Runs, then resumes, until one invocation ends with every attempt resolved. */
  async function persevere([name, { args, planned }]: Planned): Promise<void> {
    const root = join(disk.path, name);
    const look = watchRun(root);
    const first = ["run", ...args, "--jobs", values.jobs, "-o", root];
    while (!over) {
      const { child, done } = start([...existsSync(root) ? ["resume", root] : first, "--json"], options);
      running.add(child);
      const result = await done;
      running.delete(child);
      const finished = look();
      const error = result.signal ? undefined : result.json.error;
      say(
        `${name}: ${result.signal ?? `exit ${result.code}`} with ${finished} of ${planned} finished ${
          error?.code ?? ""
        }`,
      );
      assert.notEqual(error?.code, "internal", error?.message);
      for (const record of sealedDirs(root).map((dir) => readJson(dir, "report.json"))) {
        assert.notEqual(
          record.verdict,
          "unresolved",
          `a zero that was not earned: ${JSON.stringify(record)}`,
        );
      }
      if (
        result.code === 0 && finished === planned && !/warning: .*(may still|database)/.test(result.stderr)
      ) return;
      await sleep(1000);
    }
  }

  const MISHAPS: Record<string, () => void | Promise<void>> = {
    "kill -9": () => void [...running][Math.floor(random() * running.size)]?.kill("SIGKILL"),
    "engine restart": async () => {
      await engine.stop(random() < 0.5 ? "SIGKILL" : "SIGTERM");
      await engine.start();
    },
    "full disk": async () => {
      disk.fill(Math.floor(random() * 200_000));
      await sleep(2000 + random() * 4000);
      disk.free();
    },
  };
  /** In turn, so that even a short soak meets each kind. */
  const ORDER = ["kill -9", "full disk", "kill -9", "engine restart"];
  const suffered: Record<string, number> = {};

  async function meddle(): Promise<void> {
    for (let turn = 0;; turn++) {
      await sleep(Number(values.pause) * 1000 * (0.25 + 1.5 * random()));
      if (over) return;
      const name = ORDER[turn % ORDER.length];
      say(name);
      suffered[name] = (suffered[name] ?? 0) + 1;
      await MISHAPS[name]();
    }
  }

  const meddling = meddle().finally(() => over = true);
  try {
    await Promise.all(runs.map(persevere));
  } finally {
    over = true;
    for (const child of running) child.kill("SIGKILL");
    await meddling;
  }

  let replaced = 0;
  for (const [name, { planned }] of runs) {
    const root = join(disk.path, name);
    const { run_id, summary } = (await proctor(["show", root, "--json"], options)).json;
    assert.deepEqual(summary, { resolved: planned, unresolved: 0, error: 0, ungraded: 0 });
    assert.equal(sealedDirs(root).length, planned);
    assert.deepEqual((await proctor(["verify", root, "--json"], options)).json.problems, []);
    const rows =
      "SELECT verdict, resolved, count(*) AS n FROM runs JOIN attempts USING (run_id) WHERE run_id = ? GROUP BY 1";
    assert.deepEqual(sql(disk.path, rows, run_id), [{ verdict: "resolved", resolved: planned, n: planned }]);
    const again = await proctor(["regrade", root, "--jobs", values.jobs, "--json"], options);
    assert.deepEqual(again.json.summary, summary, again.stderr.slice(-2000));
    say(`${name}: verified and regraded`);
    if (existsSync(join(root, "replaced"))) replaced += readdirSync(join(root, "replaced")).length;
  }
  assert.deepEqual(sql(disk.path, "PRAGMA integrity_check"), [{ integrity_check: "ok" }]);
  assert.deepEqual([
    ...leftOn(engine),
    ...readdirSync(temporary.path).filter((name) => name.includes("proctor")),
  ], []);
  const mishaps = Object.entries({ ...suffered, "provider fault": workload.providerFaults() })
    .map(([name, count]) => `${name} × ${count}`).join(", ");
  const total = runs.reduce((sum, [, { planned }]) => sum + planned, 0);
  say(`passed: ${total} attempts, each once, through ${mishaps}; ${replaced} errors were replaced`);
}

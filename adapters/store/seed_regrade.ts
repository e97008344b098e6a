import { existsSync } from "node:fs";
import { join } from "node:path";
import { Fault } from "../../core/fault.ts";
import { listSome } from "../../core/text.ts";
import { listFiles, verifyListed } from "./checksums.ts";
import { PLAN_FILE, RESULTS_DIR } from "./layout.ts";
import { readRecord } from "./record_file.ts";
import type { Run, Slot } from "./run.ts";
import { copyFiles, hasCheckpoint, seedStaging, stagingDir, writeRecord } from "./staging.ts";
import { verifyAttempt } from "./verify_run.ts";

/** A run's attempts, by what a regrade can do with them. */
export interface RegradeSeeds {
  /** They hold what their solver did, and are graded again. */
  solved: Slot[];
  /** Nothing was captured: they are carried over, so that errors keep counting. */
  carried: Slot[];
  missing: Slot[];
  /** Their state was an image, which a run root does not hold. */
  snapshots: Slot[];
}

/** Refuses a run whose attempts changed after they were sealed. */
export async function regradeSeeds(run: Run): Promise<RegradeSeeds> {
  const seeds: RegradeSeeds = { solved: [], carried: [], missing: [], snapshots: [] };
  const problems = verifyListed(run.root).problems.filter((problem) =>
    problem.startsWith(PLAN_FILE) || problem.startsWith(`${RESULTS_DIR}/`) && problem.endsWith(": changed")
  );
  for (const slot of run.slots()) {
    if (!existsSync(slot.dir)) {
      seeds.missing.push(slot);
      continue;
    }
    const found = await verifyAttempt(run, slot);
    if (found.length) problems.push(...found);
    else if ((await readRecord(slot.dir)).capture?.kind === "snapshot") seeds.snapshots.push(slot);
    else (hasCheckpoint(slot.dir) ? seeds.solved : seeds.carried).push(slot);
  }
  if (!problems.length) return seeds;
  throw new Fault(
    "damaged_run",
    `run ${run.id} changed after it was sealed (${
      listSome(problems, 2)
    }); restore it from a copy to regrade it`,
    { exitCode: 1 },
  );
}

/** Fills a new root, so that it can be graded and resumed without the old one. */
export async function seedRegrade(root: string, runId: string, seeds: RegradeSeeds): Promise<void> {
  for (const slot of seeds.solved) seedStaging(slot.dir, stagingDir(root, slot.attempt_id));
  for (const slot of seeds.carried) {
    const record = await readRecord(slot.dir);
    const warning = `carried over from run ${record.run_id}, where nothing was captured to grade`;
    copyFiles(slot.dir, join(root, slot.path), listFiles(slot.dir));
    writeRecord(join(root, slot.path), { ...record, run_id: runId, warnings: [...record.warnings, warning] });
  }
}

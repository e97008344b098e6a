import { existsSync } from "node:fs";
import { join } from "node:path";
import type { FileSet } from "../../core/files/file_set.ts";
import type { AttemptRecord } from "../../core/record.ts";
import { attemptId } from "./identity.ts";
import type { PackIdentity, Plan } from "../../core/task/plan.ts";
import type { Task } from "../../core/task/task.ts";
import { findRun } from "./find_run.ts";
import { attemptPath } from "./layout.ts";
import { readPlan, type StoredCell, type StoredPlan } from "./plan_file.ts";
import { readRecord } from "./record_file.ts";
import { loadMaterials, loadPatch, loadTask } from "./task_files.ts";

/** The place of one planned attempt, sealed or not. */
export interface Slot {
  cell: StoredCell;
  number: number;
  attempt_id: string;
  /** Relative to the root. */
  path: string;
  dir: string;
}

/** A run root, for reading. It needs no database, and all that it lists is in plan order. */
export class Run {
  readonly id: string;
  readonly created_at: string;
  readonly pack: PackIdentity;
  /** Per cell. */
  readonly attempts: number;
  /** In all. */
  readonly planned: number;

  constructor(readonly root: string, readonly plan: StoredPlan) {
    this.id = plan.run_id;
    this.created_at = plan.created_at;
    this.pack = plan.pack;
    this.attempts = plan.attempts;
    this.planned = plan.cells.length * plan.attempts - (plan.omitted?.length ?? 0);
  }

  *slots(): Generator<Slot> {
    const omitted = new Set(this.plan.omitted);
    for (const cell of this.plan.cells) {
      for (let number = 1; number <= this.attempts; number++) {
        const attempt_id = attemptId(cell.logical_id, number);
        const path = attemptPath(cell.logical_id, attempt_id);
        if (!omitted.has(attempt_id)) yield { cell, number, attempt_id, path, dir: join(this.root, path) };
      }
    }
  }

  /** The folders of the sealed attempts. */
  *attemptDirs(): Iterable<string> {
    for (const { dir } of this.slots()) if (existsSync(dir)) yield dir;
  }

  async *records(): AsyncIterable<{ record: AttemptRecord; dir: string }> {
    for (const dir of this.attemptDirs()) yield { record: await readRecord(dir), dir };
  }

  task(hash: string): Promise<Task> {
    return loadTask(this.root, hash);
  }

  /** The plan as the engine takes it, from the stored tasks, patches and materials. */
  async restorePlan(): Promise<Plan> {
    const tasks = new Map<string, Task>();
    const sets = new Map<string | undefined, FileSet>();
    const cells: Plan["cells"] = [];
    for (const cell of this.plan.cells) {
      const { logical_id, task_hash, configuration, labels, patch_sha256, refusal, materials_hash } = cell;
      if (!tasks.has(task_hash)) tasks.set(task_hash, await this.task(task_hash));
      const patch = patch_sha256 === undefined ? undefined : await loadPatch(this.root, patch_sha256);
      if (materials_hash && !sets.has(materials_hash)) {
        sets.set(materials_hash, await loadMaterials(this.root, materials_hash));
      }
      const materials = sets.get(materials_hash);
      cells.push({
        logical_id,
        task: tasks.get(task_hash)!,
        configuration,
        labels,
        patch,
        refusal,
        materials,
      });
    }
    return { pack: this.pack, attempts: this.attempts, cells };
  }
}

/** Opens the run that an id, a unique prefix of one, or a path names. An unknown run is exit 1. */
export async function openRun(reference: string, runsDir: string): Promise<Run> {
  const root = await findRun(reference, runsDir);
  return new Run(root, await readPlan(root));
}

/** Keeps a batch's images within a budget of disk. It pulls one image ahead, and removes the oldest that are done with. */
import { hashOfSet } from "../files/file_set.ts";
import { sortedJson } from "../json.ts";
import type { Task } from "../task/task.ts";
import type { Ports } from "./ports.ts";
import type { PreparedTask } from "./prepare/prepared_task.ts";
import type { Backend } from "./sandbox/backend.ts";

const GB = 1e9;
/** For the tasks of a published benchmark, which have an image each. */
const DEFAULT_DISK_BUDGET_GB = 50;

export interface DiskOptions {
  /** Removes a task's images as soon as it is done, whatever room is left. */
  pruneImages?: boolean;
  diskBudgetGb?: number;
}

export interface ImageUse {
  task: Task;
  backends(): Promise<Backend[]>;
}

/** One image, and the tasks that share it. */
interface Slot {
  index: number;
  first: ImageUse;
  tasksLeft: number;
  /** Whether it has been given room. */
  placed: boolean;
  ready: PromiseWithResolvers<void>;
  images: { backend: Backend; id: string }[];
  bytes: number;
}

/** What a finished task leaves on disk for a later run to reuse. */
interface Leftover {
  bytes: number;
  remove(): Promise<void>;
}

export const imageKeyOf = ({ spec, files }: Task): string => sortedJson([spec.image, hashOfSet(files.image)]);

const isPublished = ({ spec: { check } }: Task) => check?.kind === "tests" && check.official !== undefined;

export class ImageRota {
  readonly #slots = new Map<string, Slot>();
  readonly #leftovers: Leftover[] = [];
  readonly #budget: number;
  readonly #closing = new AbortController();
  readonly #signal: AbortSignal;
  readonly #pulling: Promise<void> | undefined;
  #change = Promise.withResolvers<void>();
  #removing = Promise.resolve();
  /** The last slot that a task has asked for. */
  #reached = -1;
  #used = 0;
  /** What the next task is taken to need: as much as the largest image and the largest preparation so far. */
  #largest = { image: 0, preparation: 0 };

  /** `uses` are in the order in which they will be admitted, with those of one image together. */
  constructor(readonly ports: Ports, uses: ImageUse[], readonly options: DiskOptions, signal: AbortSignal) {
    for (const [key, users] of Map.groupBy(uses, ({ task }) => imageKeyOf(task))) {
      const [index, first, ready] = [this.#slots.size, users[0], Promise.withResolvers<void>()];
      this.#slots.set(key, {
        index,
        first,
        tasksLeft: users.length,
        placed: false,
        ready,
        images: [],
        bytes: 0,
      });
    }
    const usual = uses.some(({ task }) => isPublished(task)) ? DEFAULT_DISK_BUDGET_GB : Infinity;
    this.#budget = (options.diskBudgetGb ?? usual) * GB;
    this.#signal = AbortSignal.any([signal, this.#closing.signal]);
    if (this.#budget < Infinity && uses.length > 1) {
      ports.emit({
        type: "progress",
        message: `keeping images within a disk budget of ${this.#budget / GB} GB`,
      });
    }
    this.#pulling = this.#budget < Infinity || options.pruneImages ? this.#pullInTurn() : undefined;
  }

  /** Waits until the task's image has room and is here. A pull that failed is left for the task to repeat. */
  async admit(task: Task): Promise<void> {
    if (!this.#pulling) return;
    const slot = this.#slots.get(imageKeyOf(task))!;
    this.#reached = Math.max(this.#reached, slot.index);
    this.#changed();
    await slot.ready.promise;
  }

  /** `settled` waits until the task's sandboxes are gone, since an image in use cannot be removed. */
  async release(task: Task, own: PreparedTask[], settled: () => Promise<void>): Promise<void> {
    if (!this.#pulling) return;
    const slot = this.#slots.get(imageKeyOf(task))!;
    const verifiersOf = (one: PreparedTask) => one.steps().flatMap((step) => step.separateVerifier() ?? []);
    const prepared = own.flatMap((one) => [one, ...verifiersOf(one)]);
    let bytes = 0;
    for (const { backend, image, start, preparation: { snapshot, project } } of prepared) {
      const services = Object.values(project?.services ?? {}).map((service) => service.image);
      for (const id of [image?.id, ...services]) if (id) await this.#count(slot, backend, id);
      if (snapshot) bytes += await backend.bytesOf(snapshot);
      for (const { size } of start.files.values()) bytes += size;
    }
    this.#used += bytes;
    this.#largest.preparation = Math.max(this.#largest.preparation, bytes);
    const isLast = --slot.tasksLeft === 0;
    const made = prepared.map(({ backend, key, preparation: { snapshot } }) => ({ backend, key, snapshot }));
    this.#leftovers.push({
      bytes: bytes + (isLast ? slot.bytes : 0),
      remove: async () => {
        await settled();
        for (const { backend, key, snapshot } of made) {
          if (snapshot) await backend.prune([snapshot]);
          await this.ports.cache.drop(key);
        }
        for (const { backend, id } of isLast ? slot.images : []) {
          if (!this.#isNeeded(id)) await backend.prune([id]);
        }
      },
    });
    try {
      await this.#makeRoom(this.options.pruneImages ? Infinity : 0);
    } finally {
      this.#changed();
    }
  }

  /** Ends any pull, and lets every task that waits go on. */
  async close(): Promise<void> {
    this.#closing.abort();
    this.#changed();
    await this.#pulling;
  }

  #changed(): void {
    this.#change.resolve();
    this.#change = Promise.withResolvers();
  }

  get #inUse(): Slot[] {
    return [...this.#slots.values()].filter(({ placed, tasksLeft }) => placed && tasksLeft > 0);
  }

  /** Two names may stand for one image. */
  #isNeeded(id: string): boolean {
    return this.#inUse.some(({ images }) => images.some((image) => image.id === id));
  }

  async #count(slot: Slot, backend: Backend, id: string): Promise<void> {
    if (slot.images.some((image) => image.id === id)) return;
    slot.images.push({ backend, id });
    const bytes = await backend.bytesOf(id);
    slot.bytes += bytes;
    this.#used += bytes;
    this.#largest.image = Math.max(this.#largest.image, bytes);
  }

  /** Whether `wanted` bytes are free, once as many leftovers as that takes are gone. */
  async #makeRoom(wanted: number): Promise<boolean> {
    const fits = () => wanted < Infinity && this.#used + wanted <= this.#budget;
    const removing = this.#removing.then(async () => {
      while (!fits() && this.#leftovers.length) {
        const { bytes, remove } = this.#leftovers.shift()!;
        await remove();
        this.#used -= bytes;
      }
    });
    this.#removing = removing.catch(() => {});
    await removing;
    return fits();
  }

  async #pullInTurn(): Promise<void> {
    let warned = false;
    for (const slot of this.#slots.values()) {
      try {
        await this.#waitForRoom(slot);
        await this.#pull(slot);
      } catch {
        // The task meets the same fault when it is prepared, and records it.
      }
      slot.ready.resolve();
      if (warned || slot.bytes <= this.#budget) continue;
      warned = true;
      const problem = `the image of ${slot.first.task.spec.id} alone is over the disk budget`;
      this.ports.emit({
        type: "warning",
        message: `${problem}, so tasks run one at a time; raise --disk-budget`,
      });
    }
  }

  /** With nothing else in use, an image is placed even if it does not fit. */
  async #waitForRoom(slot: Slot): Promise<void> {
    while (!this.#signal.aborted) {
      const { promise } = this.#change;
      if (slot.index <= this.#reached + 1) {
        const { image, preparation } = this.#largest;
        const others = this.#inUse.length;
        if (await this.#makeRoom(image + preparation * (others + 1)) || !others) break;
      }
      await promise;
    }
    slot.placed = true;
  }

  async #pull(slot: Slot): Promise<void> {
    const { image } = slot.first.task.spec;
    if (!image || !("ref" in image) || this.#signal.aborted) return;
    for (const backend of await slot.first.backends()) {
      const pulled = await backend.provider.prepareImage?.(image, backend.call(this.#signal));
      if (pulled) await this.#count(slot, backend, pulled.id);
    }
  }
}

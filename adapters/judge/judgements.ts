import { existsSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import * as z from "zod";
import { digest, jsonDocument } from "../../core/json.ts";
import { writeAtomic } from "../host/files.ts";
import { JUDGEMENTS_DIR } from "../store/layout.ts";
import { readStored } from "../store/stored_json.ts";
import type { Rubric } from "./rubric.ts";

export const MODEL_LABELLED = "model-labelled";

const judgementSchema = z.object({
  version: z.literal(1),
  label: z.literal(MODEL_LABELLED),
  run_id: z.string(),
  attempt_id: z.string(),
  task_id: z.string(),
  configuration_id: z.string(),
  attempt: z.number(),
  model: z.string(),
  rubric: z.string(),
  scale: z.object({ min: z.number(), max: z.number() }),
  scores: z.array(z.object({ criterion: z.string(), score: z.number(), reason: z.string() })),
  /** Whether the model saw only part of the patch or the trajectory. */
  input_shortened: z.boolean(),
  judged_at: z.string(),
  sent_to_langfuse: z.boolean(),
});

export type Judgement = z.infer<typeof judgementSchema>;

/** The scores that one model gave under one rubric. A change to either starts another folder. */
export class Judgements {
  constructor(readonly dir: string) {}

  get name(): string {
    return basename(this.dir);
  }

  static of(root: string, rubric: Rubric, model: string): Judgements {
    const slug = rubric.name.replace(/\W+/g, "-").replace(/^-|-$/g, "").slice(0, 64) || "rubric";
    return new Judgements(join(root, JUDGEMENTS_DIR, `${slug}-${digest({ rubric, model }).slice(0, 12)}`));
  }

  static all(root: string): Judgements[] {
    const dir = join(root, JUDGEMENTS_DIR);
    return existsSync(dir) ? readdirSync(dir).sort().map((name) => new Judgements(join(dir, name))) : [];
  }

  /** A damaged file counts as missing, so that judging again replaces it. */
  async read(
    attemptDir: string,
    mayRead: (file: string) => boolean = existsSync,
  ): Promise<Judgement | undefined> {
    const path = this.#pathOf(attemptDir);
    return mayRead(path) ? await readStored(path, judgementSchema).catch(() => undefined) : undefined;
  }

  write(attemptDir: string, judgement: Judgement): Promise<void> {
    return writeAtomic(this.#pathOf(attemptDir), jsonDocument(judgement));
  }

  writeRubric(rubric: Rubric): Promise<void> {
    return writeAtomic(join(this.dir, "rubric.json"), jsonDocument(rubric));
  }

  #pathOf(attemptDir: string): string {
    return join(this.dir, `${basename(attemptDir)}.json`);
  }
}

export interface MeanScore {
  criterion: string;
  mean: number;
  attempts: number;
}

export function meanScores(judgements: Pick<Judgement, "scores">[]): MeanScore[] {
  const byCriterion = Map.groupBy(judgements.flatMap((each) => each.scores), (each) => each.criterion);
  return [...byCriterion].map(([criterion, scores]) => ({
    criterion,
    mean: scores.reduce((total, { score }) => total + score, 0) / scores.length,
    attempts: scores.length,
  }));
}

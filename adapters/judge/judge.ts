import { asFault, type Fault, messageOf } from "../../core/fault.ts";
import { digest } from "../../core/json.ts";
import type { AttemptRecord } from "../../core/record.ts";
import type { Ask } from "../gateway/ask.ts";
import type { Caller } from "../host/caller.ts";
import type { Arm } from "../mogil/evidence/names.ts";
import { reviewerView } from "../mogil/reviewer.ts";
import { armsIn } from "../review/arms_in.ts";
import { readRecord } from "../store/record_file.ts";
import type { Run } from "../store/run.ts";
import { contentAllowed, langfuseOf } from "../telemetry/destinations.ts";
import { ScorePoster } from "../telemetry/scores.ts";
import { traceIdOf } from "../telemetry/trace_id.ts";
import { type Judgement, Judgements, MODEL_LABELLED } from "./judgements.ts";
import { evidenceOf, instructionsOf, scoresIn } from "./prompt.ts";
import type { Rubric } from "./rubric.ts";

export interface JudgeOptions {
  model: string;
  ask: Ask;
  rubric: Rubric;
  jobs: number;
  maxChars: number;
}

export interface Judged
  extends Pick<AttemptRecord, "task_id" | "configuration_id" | "attempt" | "attempt_id" | "verdict"> {
  /** An attempt whose verdict is `error` is skipped: the solver may never have had its turn. */
  status: "scored" | "already_scored" | "skipped" | "error";
  scores: Judgement["scores"];
  error: { code: string; message: string } | null;
}

/** Scores what is not yet scored. Each score is stored as it comes, so stopping loses none. */
export class Judge {
  readonly store: Judgements;
  #langfuse?: ScorePoster;
  readonly #arms: Arm[];

  constructor(readonly run: Run, readonly options: JudgeOptions, readonly caller: Caller) {
    this.store = Judgements.of(run.root, options.rubric, options.model);
    const langfuse = langfuseOf(caller);
    this.#langfuse = langfuse && new ScorePoster(langfuse, caller.signal, (line) => caller.note(line));
    this.#arms = armsIn([run]);
  }

  /** In plan order. Throws on a failure that every attempt would meet. */
  async judgeAll(): Promise<Judged[]> {
    // First, so that a folder that cannot be written is found before any tokens are spent.
    await this.store.writeRubric(this.options.rubric);
    const dirs = [...this.run.attemptDirs()];
    const queue = dirs.entries();
    const judged: Judged[] = [];
    let stopped: Fault | undefined;
    const work = async () => {
      for (const [index, dir] of queue) {
        if (stopped) return;
        this.caller.signal.throwIfAborted();
        const { task_id, configuration_id, attempt, status } = judged[index] = await this.#judge(dir);
        if (status === "scored" || status === "error") {
          this.caller.note(
            `[${index + 1}/${dirs.length}] ${task_id} ${configuration_id} #${attempt}: ${status}`,
          );
        }
      }
    };
    await Promise.all(
      Array.from({ length: this.options.jobs }, () => work().catch((error) => stopped ??= asFault(error))),
    );
    if (stopped) throw stopped;
    return judged;
  }

  async #judge(dir: string): Promise<Judged> {
    const record = await readRecord(dir);
    const { task_id, configuration_id, attempt, attempt_id, verdict } = record;
    const blank = { task_id, configuration_id, attempt, attempt_id, verdict, scores: [], error: null };
    if (verdict === "error") return { ...blank, status: "skipped" };
    const stored = await this.store.read(dir);
    let judgement: Judgement;
    try {
      judgement = stored ?? await this.#score(record, dir);
    } catch (error) {
      const fault = asFault(error);
      if (fault.stopsRun || this.caller.signal.aborted) throw fault;
      return { ...blank, status: "error", error: { code: fault.code, message: fault.message } };
    }
    if (!stored) await this.store.write(dir, judgement);
    if (!judgement.sent_to_langfuse && await this.#send(judgement)) {
      await this.store.write(dir, { ...judgement, sent_to_langfuse: true });
    }
    return { ...blank, status: stored ? "already_scored" : "scored", scores: judgement.scores };
  }

  async #score(record: AttemptRecord, dir: string): Promise<Judgement> {
    const { ask, rubric, model, maxChars } = this.options;
    const { secrets, signal } = this.caller;
    const evidence = await evidenceOf(
      await reviewerView({ record, dir }, this.#arms),
      record.verdict,
      maxChars,
    );
    const reply = await ask(instructionsOf(rubric), secrets.text(evidence.text), signal);
    const { run_id, attempt_id, task_id, configuration_id, attempt } = record;
    return {
      version: 1,
      label: MODEL_LABELLED,
      run_id,
      attempt_id,
      task_id,
      configuration_id,
      attempt,
      model,
      rubric: rubric.name,
      scale: rubric.scale,
      scores: secrets.json(scoresIn(secrets.text(reply), rubric)),
      input_shortened: evidence.shortened,
      judged_at: new Date().toISOString(),
      sent_to_langfuse: false,
    };
  }

  /** A rate limit is waited out. After any other failure Langfuse is left alone, and the next `judge` sends what is owed. */
  async #send(judgement: Judgement): Promise<boolean> {
    const langfuse = this.#langfuse;
    if (!langfuse) return false;
    const { model, rubric, scale, label } = judgement;
    const traceId = traceIdOf(judgement);
    try {
      for (const { criterion, score, reason } of judgement.scores) {
        await langfuse.post({
          id: digest([traceId, this.store.name, criterion]).slice(0, 32),
          traceId,
          name: criterion,
          value: score,
          comment: contentAllowed(this.caller) ? `${label}: ${reason}` : label,
          metadata: { label, model, rubric, ...scale },
        });
      }
      return true;
    } catch (error) {
      if (this.#langfuse) {
        this.caller.warn(
          `Langfuse did not take the scores (${messageOf(error)}); judge again to send them`,
        );
      }
      this.#langfuse = undefined;
      return false;
    }
  }
}

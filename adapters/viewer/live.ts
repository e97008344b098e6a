/** A run's activity in the words that the page shows. */
import { amount, duration } from "../../core/statistics/figures.ts";
import { shardText } from "../report/run_text.ts";
import { spentText } from "../report/spent_text.ts";
import type { Sealed } from "../report/survey.ts";
import type { StoredActivity } from "../store/activity_file.ts";
import type { Run } from "../store/run.ts";
import { wholeIdOf } from "../store/shards.ts";

export interface Flight {
  task: string;
  configuration: string;
  attempt: number;
  phase: string;
  /** Its time, tokens and cost. */
  facts: string;
  doing: string;
}

export function flightOf(running: StoredActivity["running"][number]): Flight {
  const { task_id: task, configuration_id: configuration, number: attempt, phase, since, tokens, doing } =
    running;
  const facts = [
    duration(Math.max(0, Date.now() - since)),
    tokens && `${amount(tokens)} tokens`,
    spentText(running),
  ];
  return { task, configuration, attempt, phase, doing, facts: facts.filter(Boolean).join(" · ") };
}

export function liveOf(run: Run, activity: StoredActivity, sealed: Sealed[]) {
  const { planned } = run;
  const { left_ms, tokens, budget_usd, running } = activity;
  const causes = sealed.flatMap(({ tags }) =>
    tags.filter((tag) => tag.startsWith("error:")).map((tag) => tag.slice("error:".length))
  );
  const figures = [
    [`${amount(sealed.length)} of ${amount(planned)}`, "ended"],
    [String(running.length), "in flight"],
    [tokens && amount(tokens), "tokens"],
    [spentText(activity, budget_usd), "cost so far"],
    [left_ms === null ? "unknown" : `about ${duration(left_ms)}`, "time left"],
  ];
  return {
    run: wholeIdOf(run),
    title: run.id + shardText(run),
    done: sealed.length,
    planned,
    figures: figures.filter(([figure]) => figure),
    errors: [...Map.groupBy(causes, String)].map(([code, { length }]) => [code, length]),
    running: running.map(flightOf),
  };
}

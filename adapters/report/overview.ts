import type { Comparison } from "../../core/statistics/comparison.ts";
import { dollars, duration, points, pValue } from "../../core/statistics/figures.ts";
import { sha256 } from "../../core/json.ts";
import { plural } from "../../core/text.ts";
import type { Run } from "../store/run.ts";
import { wholeIdOf } from "../store/shards.ts";
import { labelOf } from "./tags.ts";
import { meanScores } from "../judge/judgements.ts";
import type { Overview } from "./page_data.ts";
import { caveats, rewardLines, unpairedLines } from "./caveats.ts";
import { differenceTexts } from "./differences.ts";
import { officialNotes } from "./official_notes.ts";
import { createdText } from "./run_text.ts";
import { summaryGrid } from "./summary_grid.ts";
import type { Survey, Surveyed } from "./survey.ts";

/** Time and spending would tell a reviewer which model is which. */
const UNSEEN_WHEN_BLIND = { time: null, tokens: null, cost: null, timeouts: 0 };

/** `written` lists the attempts in the order of the page's details. */
export function overviewOf(surveyed: Survey, written: Surveyed[], blind: boolean, version: string): Overview {
  const { standings, attempts, order, apart, key, commonTasks, allTasks } = surveyed;
  const ranked = order.map((arm) => ({ ...standings.configurations[arm], arm }));
  const tags = [...new Set(attempts.flatMap(({ tags }) => tags))].sort();
  const columnOf = new Map(ranked.map(({ arm }, column) => [arm, column]));
  const tasks = [...new Set(attempts.map((attempt) => attempt.task_id))];
  const rowOf = new Map(tasks.map((id, row) => [id, row]));
  return {
    ...heading(surveyed.runs, blind, version),
    arms: ranked.map(({ label, solver, model, resolve_rate: rate, arm, cost, time }, row) => ({
      label,
      address: blind
        ? { configuration: sha256(key[arm].run_id + key[arm].configuration_id + "address").slice(0, 8) }
        : { run: key[arm].run_id, configuration: key[arm].configuration_id },
      apart: apart.has(arm)
        ? `Not comparable: it has ${apart.get(arm)} of the ${plural(allTasks, "task")}`
        : undefined,
      cost: cost && !blind ? [cost.per_attempt_usd, dollars(cost.per_attempt_usd)] : undefined,
      time: time && !blind ? [time.median_ms, duration(time.median_ms)] : undefined,
      about: [
        ...[solver, model].filter((name) => name && !letters(label).includes(letters(name))),
        ...differenceTexts(ranked[row], ranked),
      ].join(" · "),
      bar: rate && { value: rate.rate, low: rate.low, high: rate.high },
    })),
    leaderboard: summaryGrid(ranked.map((each) => blind ? { ...each, ...UNSEEN_WHEN_BLIND } : each)),
    comparisons: standings.comparisons.map(comparisonOf),
    // A reason may quote an error that names the model.
    official: blind ? [] : officialNotes(ranked),
    judges: judgesOf(attempts, ranked),
    tasks,
    attempts: written.map(({ task_id, arm, number, verdict, tags: own }) => [
      rowOf.get(task_id) ?? 0,
      columnOf.get(arm) ?? 0,
      number,
      verdict,
      own.map((tag) => tags.indexOf(tag)),
    ]),
    tags: tags.map((key) => ({ key, label: labelOf(key) })),
    notes: [
      ...commonTasks && commonTasks < allTasks
        ? [`The order rests on the ${plural(commonTasks, "task")} that the ranked configurations share.`]
        : [],
      ...caveats(standings),
    ],
  };
}

function heading(runs: Run[], blind: boolean, version: string): { title: string; subtitle: string } {
  if (blind) {
    return {
      title: "Blind review",
      subtitle: "Models, solvers, times and costs are hidden, and text is redacted.",
    };
  }
  const dated = runs.map((run, index) =>
    `${runs.length > 1 ? `@${index + 1} ` : ""}${wholeIdOf(run)} of ${createdText(run)}`
  );
  return {
    title: [...new Set(runs.map((run) => run.pack.id))].join(", "),
    subtitle: `${runs.length > 1 ? "Runs" : "Run"} ${dated.join(", ")} · proctor ${version}`,
  };
}

function letters(name: string): string {
  return name.replace(/[\W_]/g, "");
}

function comparisonOf(comparison: Comparison): Overview["comparisons"][number] {
  const { baseline, candidate, conclusion, sentence, estimate, improved, regressed } = comparison;
  return {
    baseline,
    candidate,
    conclusion,
    sentence,
    bar: estimate && { value: estimate.difference, low: estimate.low, high: estimate.high },
    figures: estimate
      ? [
        `${points(estimate.difference)} points`,
        `${points(estimate.low)} to ${points(estimate.high)}, ${pValue(estimate.p_value)}`,
      ]
      : [],
    improved: improved.map((flip) => flip.task_id),
    regressed: regressed.map((flip) => flip.task_id),
    rewards: [
      ...rewardLines(comparison),
      ...comparison.without_flagged
        ? [`Without flagged passes: ${points(comparison.without_flagged.difference)} points`]
        : [],
    ],
    unpaired: unpairedLines(comparison),
  };
}

/** One table of mean scores for each model and rubric that judged. */
function judgesOf(attempts: Surveyed[], ranked: { label: string; arm: number }[]): Overview["judges"] {
  const all = attempts.flatMap(({ arm, judgements }) =>
    [...judgements].map(([judge, given]) => ({ judge, arm, ...given }))
  );
  return [...Map.groupBy(all, (each) => each.judge).values()].map((given) => {
    const [{ rubric, model, scale, scores }] = given;
    return {
      title: `Means under the rubric “${rubric}”, from ${scale.min} to ${scale.max}, by ${model}`,
      header: ["Configuration", "Scored", ...scores.map((each) => each.criterion)],
      rows: ranked.flatMap(({ label, arm }) => {
        const own = given.filter((each) => each.arm === arm);
        return own.length
          ? [[label, String(own.length), ...meanScores(own).map(({ mean }) => mean.toFixed(2))]]
          : [];
      }),
    };
  });
}

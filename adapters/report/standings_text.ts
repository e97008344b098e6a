import type { Comparison, Flip } from "../../core/statistics/comparison.ts";
import { percent, points, pValue } from "../../core/statistics/figures.ts";
import type { Gate } from "../../core/statistics/gate.ts";
import { listSome, plural } from "../../core/text.ts";
import { table } from "../cli/table.ts";
import type { Standings } from "./standings.ts";
import { type Grid, summaryGrid } from "./summary_text.ts";

/** How one kind of document spells the few things that a comparison is made of. */
interface Style {
  grid(grid: Grid): string;
  section(title: string, lines: string[]): string;
  paragraph(text: string): string;
}

const MOST_NAMED = 20;

export const PLAIN: Style = {
  grid: ({ header, rows }) => table(header, rows).trimEnd(),
  section: (title, lines) => [title, ...lines.map((line) => `  ${line}`)].join("\n"),
  paragraph: (text) => text,
};

export const MARKDOWN: Style = {
  grid: ({ header, rows }) =>
    [header.map(literal), header.map(() => "---"), ...rows.map((row) => row.map(literal))]
      .map((cells) => `| ${cells.join(" | ")} |`).join("\n"),
  section: (title, lines) =>
    [`### ${literal(title)}\n`, ...lines.map((line) => `- ${literal(line)}`)].join("\n"),
  paragraph: literal,
};

/** Keeps names from becoming markup, links, table cells or new lines. */
function literal(text: string): string {
  return text.replace(/\p{Cc}+/gu, " ").replace(/[\\`*_[\]<>|~&#$]|:(?=\/\/)|(?<=www)\./g, "\\$&");
}

export function standingsText(standings: Standings, gate: Gate | undefined, style: Style): string {
  const { runs, configurations, comparisons } = standings;
  return [
    runs.length > 1 && style.section("Runs", runs.map((run, index) => `@${index + 1} is ${run.run_id}`)),
    configurations.length > 0 && style.grid(summaryGrid(configurations)),
    ...comparisons.map((each) =>
      style.section(`${each.candidate} against ${each.baseline}`, comparisonLines(each))
    ),
    ...caveats(standings).map(style.paragraph),
    gate && gateText(gate, style),
  ].filter(Boolean).join("\n\n");
}

function gateText({ passed, reasons, tolerated }: Gate, style: Style): string {
  if (!passed) return style.section("The regression gate failed", reasons);
  if (!tolerated.length) return style.paragraph("The regression gate passed.");
  return style.section("The regression gate passed, with a drop that --max-drop can forbid", tolerated);
}

/** What a reader should know before believing the figures. */
export function caveats({ runs, comparisons }: Standings): string[] {
  const lines = runs.filter((run) => run.missing).map(({ run_id, missing }) =>
    `Run ${run_id} is unfinished: the figures leave out ${plural(missing, "planned attempt")}.`
  );
  if (comparisons.length > 1) {
    lines.push(`The p-values are not adjusted for making ${comparisons.length} comparisons.`);
  }
  return lines;
}

function comparisonLines(comparison: Comparison): string[] {
  const { estimate, sentence, improved, regressed } = comparison;
  const figures = estimate &&
    `Difference: ${points(estimate.difference)} points, ${percent(estimate.candidate_rate)} against ` +
      `${percent(estimate.baseline_rate)} (95% interval ${points(estimate.low)} to ${
        points(estimate.high)
      }, ` +
      `${pValue(estimate.p_value)})`;
  return [
    sentence,
    ...figures ? [figures] : [],
    ...named("Improved", improved.map(flipText)),
    ...named("Regressed", regressed.map(flipText)),
    ...unpairedLines(comparison),
  ];
}

export function unpairedLines({ baseline, candidate, unpaired }: Comparison): string[] {
  return [
    ...named("Not paired, because their content differs", unpaired.content_differs),
    ...named(`Not paired, graded only under ${baseline}`, unpaired.only_baseline),
    ...named(`Not paired, graded only under ${candidate}`, unpaired.only_candidate),
  ];
}

function named(what: string, tasks: string[]): string[] {
  return tasks.length ? [`${what} (${tasks.length}): ${listSome(tasks, MOST_NAMED)}`] : [];
}

function flipText({ task_id, baseline, candidate }: Flip): string {
  if (baseline.attempts === 1 && candidate.attempts === 1) return task_id;
  return `${task_id} (${baseline.resolved}/${baseline.attempts} to ${candidate.resolved}/${candidate.attempts})`;
}

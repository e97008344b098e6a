import { BUCKETS } from "../../../core/record.ts";
import { dollars, duration } from "../../../core/statistics/figures.ts";
import type { Summary } from "../../../core/statistics/summary.ts";
import { listSome, plural } from "../../../core/text.ts";
import { officialNotes } from "../../report/official_notes.ts";
import { summaryGrid } from "../../report/summary_grid.ts";
import { type AttemptBrief, flagLine, type Overview, STOPS } from "../../store/overview.ts";
import { table } from "../table.ts";
import { paragraphs } from "./words.ts";

/** Past this many attempts, a run lists only those that failed or are flagged, and no more than this. */
const MOST_ROWS = 40;
const MOST_PASSING_TESTS = 10;
const MOST_REASON = 120;

/** Every declared test by its bucket. Unless `all`, long lists of passing tests are cut short. */
export function bucketsText({ buckets }: AttemptBrief, { all = false } = {}): string {
  if (!buckets) return "";
  const rows = BUCKETS.flatMap((bucket) => {
    const ids = buckets[bucket];
    const shown = all || bucket.endsWith("fail") ? ids : ids.slice(0, MOST_PASSING_TESTS);
    const rest = ids.length - shown.length;
    return [...shown, ...rest ? [`and ${rest} more`] : []].map((id) => [bucket, id]);
  });
  return table(["Bucket", "Test"], rows);
}

export function headline({ task_id, configuration_id, attempt, verdict, reason }: AttemptBrief): string {
  return `${task_id} ${configuration_id} #${attempt}: ${verdict} (${reason})`;
}

export function warningsText(warnings: Iterable<string>): string {
  return [...warnings].map((warning) => `note: ${warning}`).join("\n");
}

export function flagsText({ flags = [] }: AttemptBrief): string {
  return flags.map((flag) => flagLine(flag).replace(/\s/g, " ")).join("\n");
}

export function attemptsTable(attempts: readonly AttemptBrief[]): string {
  const costs = attempts.some(({ cost_usd }) => cost_usd !== undefined);
  const published = attempts.some(({ official }) => official);
  const flagged = attempts.some(({ flags }) => flags?.length);
  const rows = attempts.map((
    {
      task_id,
      configuration_id,
      attempt,
      verdict,
      official,
      flags = [],
      stop,
      duration_ms,
      cost_usd,
      reason,
    },
  ) => [
    task_id,
    configuration_id,
    attempt,
    stop && STOPS[stop] && verdict !== "error" ? `${verdict} (solver ${STOPS[stop]})` : verdict,
    ...published ? [official ? official.resolved ? "resolved" : "unresolved" : "-"] : [],
    ...flagged ? [listSome([...new Set(flags.map(({ kind }) => kind))], 2) || "-"] : [],
    duration(duration_ms),
    ...costs ? [cost_usd === undefined ? "-" : dollars(cost_usd)] : [],
    // An error's message ends with its remedy.
    verdict === "error" || reason.length <= MOST_REASON
      ? reason
      : `${reason.slice(0, MOST_REASON).toWellFormed()}…`,
  ]);
  const header = [
    "Task",
    "Configuration",
    "#",
    "Verdict",
    ...published ? ["Official"] : [],
    ...flagged ? ["Flags"] : [],
    "Time",
    ...costs ? ["Cost"] : [],
    "Reason",
  ];
  return rows.length ? table(header, rows) : "";
}

export function summaryText({ configurations }: Summary): string {
  if (!configurations.length) return "";
  const { header, rows } = summaryGrid(configurations);
  const notes = officialNotes(configurations, MOST_ROWS)
    .map(({ title, lines }) => [title, ...lines.map((line) => `  ${line}`)].join("\n"));
  return paragraphs(table(header, rows), ...notes);
}

export function officialText({ official }: AttemptBrief): string {
  if (!official) return "";
  const { harness, resolved, reason, unsound_tests: unsound = [] } = official;
  const imperfect = unsound.length ? `; not as declared: ${listSome(unsound)}` : "";
  return `${resolved ? "resolved" : "unresolved"} by the rule of ${harness} (${reason})${imperfect}`;
}

/** One attempt in full, or a table of attempts with the statistics. */
export function overviewText({ attempts, statistics }: Overview<AttemptBrief>): string {
  if (attempts.length === 1) {
    const [only] = attempts;
    const cost = only.cost_usd !== undefined && `cost: ${dollars(only.cost_usd)}`;
    return paragraphs(
      bucketsText(only),
      warningsText(only.warnings),
      flagsText(only),
      cost,
      only.official && `official: ${officialText(only)}`,
      headline(only),
    );
  }
  const failed = attempts.filter(({ verdict, flags }) =>
    verdict === "unresolved" || verdict === "error" || flags?.length
  );
  const shown = attempts.length > MOST_ROWS ? failed.slice(0, MOST_ROWS) : attempts;
  const rest = attempts.length - shown.length;
  return paragraphs(
    attemptsTable(shown),
    rest > 0 && `${plural(rest, "attempt")} not listed here; "proctor show" lists all`,
    statistics && summaryText(statistics),
  );
}

import {
  amount,
  dollars,
  duration,
  percent,
  percentRange,
  rewardRange,
  rewardText,
} from "../../core/statistics/figures.ts";
import { MOST_SHOWN_KEYS } from "../../core/statistics/rewards.ts";
import {
  type ConfigurationStatistics,
  type Rate,
  rateWithoutFlagged,
} from "../../core/statistics/summary.ts";

export interface Grid {
  header: string[];
  rows: string[][];
}

/** A configuration under the name that tells it from the others shown. */
export type Named = ConfigurationStatistics & { label?: string };

type Column = [string, (of: Named) => string | false | null | undefined];

/** One row for each configuration. A column in which nobody has anything to say is left out. */
export function summaryGrid(configurations: Named[]): Grid {
  const k = sharedK(configurations);
  const anyErrors = configurations.some((each) => each.verdicts.error > 0);
  const anyFlags = configurations.some((each) => each.flagged);
  const columns: Column[] = [
    ["Configuration", (of) => of.label ?? of.configuration_id],
    ["Tasks", (of) => String(of.tasks)],
    ["Resolved", (of) => of.resolve_rate && rateText(of.resolve_rate)],
    ["95% interval", (of) => of.resolve_rate && percentRange(of.resolve_rate)],
    ["Flagged", (of) => anyFlags && !of.unscanned && String(of.flagged?.attempts ?? 0)],
    ["Without flagged", (of) => anyFlags && rateWithoutFlagged(of) && rateText(rateWithoutFlagged(of)!)],
    ["Errors", (of) => anyErrors && String(of.verdicts.error)],
    [
      "Without errors",
      (of) => anyErrors && of.resolve_rate_without_errors && rateText(of.resolve_rate_without_errors),
    ],
    ["Official", ({ official }) => official && rateText(official.resolve_rate)],
    [
      "Official without errors",
      ({ official }) =>
        anyErrors && official?.resolve_rate_without_errors && rateText(official.resolve_rate_without_errors),
    ],
    ...rewardColumns(configurations),
    ["Ungraded", (of) => of.verdicts.ungraded > 0 && String(of.verdicts.ungraded)],
    ["Timeouts", (of) => of.timeouts > 0 && String(of.timeouts)],
    [`pass@${k}`, (of) => k > 1 && k in of.pass_at_k && percent(of.pass_at_k[k])],
    [`pass^${k}`, (of) => k > 1 && k in of.pass_hat_k && percent(of.pass_hat_k[k])],
    ["Median time", (of) => of.time && duration(of.time.median_ms)],
    ["Tokens", (of) => of.tokens && amount(of.tokens.total) + coverage(of.tokens, of)],
    [
      "Cost",
      (of) => of.cost ? dollars(of.cost.total_usd) + coverage(of.cost, of) : of.tokens && dollars(null),
    ],
    ["Per attempt", (of) => of.cost && dollars(of.cost.per_attempt_usd)],
    ["Per resolved", ({ cost }) => cost && cost.per_resolved_usd !== null && dollars(cost.per_resolved_usd)],
  ];
  const shown = columns.filter(([, cell]) => configurations.some(cell));
  return {
    header: shown.map(([name]) => name),
    rows: configurations.map((each) => shown.map(([, cell]) => cell(each) || "-")),
  };
}

/** A verifier may give dozens of rewards. The first few are shown, and the JSON and the CSV have them all. */
function rewardColumns(configurations: Named[]): Column[] {
  const keys = new Set(configurations.flatMap(({ rewards = [] }) => rewards.map(({ key }) => key)));
  return [...keys].slice(0, MOST_SHOWN_KEYS).map((key) => [`Mean ${key.slice(0, 40)}`, ({ rewards }) => {
    const found = rewards?.find((other) => other.key === key);
    return found && rewardText(found.mean) + (found.interval ? ` (${rewardRange(found.interval)})` : "");
  }]);
}

/** The highest k that all configurations with repeated attempts have, so that one column compares them. */
function sharedK(configurations: Named[]): number {
  const [first = [1], ...others] = configurations.map((each) => Object.keys(each.pass_at_k).map(Number))
    .filter((ks) => ks.length > 1);
  return Math.max(...first.filter((k) => others.every((ks) => ks.includes(k))));
}

function rateText({ rate, resolved, attempts }: Rate): string {
  return `${percent(rate)} (${resolved}/${attempts})`;
}

function coverage(reported: { attempts: number }, of: Named): string {
  return reported.attempts < of.attempts ? ` (${reported.attempts} of ${of.attempts} attempts)` : "";
}

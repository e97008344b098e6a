import { Fault, messageOf } from "../../../core/fault.ts";
import { plural } from "../../../core/text.ts";
import { readAudit } from "../../store/audit/database.ts";
import { type AuditedRun, listRuns, type RunFilter } from "../../store/audit/queries.ts";
import type { Command, Context } from "../command.ts";
import { whole } from "../run/flags.ts";
import { countsText } from "../run/outcome_text.ts";
import { table } from "../table.ts";

interface Flags extends RunFilter {
  reindex?: boolean;
}

/** Times without an offset are UTC, like those shown. A date stands for the given time of that day. */
function instant(flag: string, text: string | undefined, timeOfDay: string): string | undefined {
  if (text === undefined) return undefined;
  const [, day, time = timeOfDay, offset = "Z"] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/.exec(text) ?? [];
  const date = new Date(`${day}T${time}${offset}`);
  // A day past the end of its month would roll over.
  if (date.toJSON() && new Date(day).toJSON().startsWith(day)) return date.toJSON();
  throw new Fault("usage", `${flag} ${text} is not a date; write it like 2026-03-01 or 2026-03-01T14:30`);
}

async function reindex(context: Context): Promise<void> {
  const { reindexRuns } = await import("../../store/audit/reindex.ts");
  const count = await reindexRuns(
    context.runsDir,
    (root, error) => context.note(`warning: ${root} was not indexed whole: ${messageOf(error)}`),
  );
  context.note(`indexed ${plural(count, "run")} in ${context.runsDir}`);
}

function rowOf(run: AuditedRun): string[] {
  const sealed = Object.values(run.summary).reduce((sum, count) => sum + count);
  const state = run.state === "finished" ? "" : `${run.state} at ${sealed} of ${run.planned}`;
  return [
    run.run_id,
    run.created_at.slice(0, 19).replace("T", " "),
    run.task_count === 1 ? run.tasks[0] : `${run.pack_id} (${run.task_count} tasks)`,
    run.configurations.join(", "),
    [countsText(run.summary), state, run.regrade_of && `regrade of ${run.regrade_of}`].filter(Boolean).join(
      "; ",
    ),
  ];
}

export const command: Command<Flags> = {
  flags: {
    "--task <id>": { description: "Only runs with an attempt at this task" },
    "--solver <name>": { description: "Only runs with an attempt by this solver" },
    "--verdict <verdict>": {
      description: "Only runs with an attempt that ended so",
      choices: ["resolved", "unresolved", "error", "ungraded"],
    },
    "--since <date>": { description: "Only runs begun on or after this day or time (UTC)" },
    "--until <date>": { description: "Only runs begun on or before this day or time (UTC)" },
    "-n, --limit <n>": { description: "The most runs to list", number: whole(1), default: 20 },
    "--reindex": { description: "First read the run roots of the runs folder into the database" },
  },
  readOnly: true,
  examples: ["history", "history --task ledger --verdict unresolved --since 2026-03-01", "history --reindex"],
  async run(_args, flags, context) {
    const since = instant("--since", flags.since, "00:00");
    const until = instant("--until", flags.until, "23:59:59.999");
    if (flags.reindex) await reindex(context);
    const filter = { ...flags, since, until, limit: flags.limit + 1 };
    const found = readAudit(context.runsDir, (audit) => listRuns(audit, filter)) ?? [];
    const runs = found.slice(0, flags.limit);
    const more = found.length > runs.length;
    const listing = table(["Run", "Begun (UTC)", "Tasks", "Configurations", "Result"], runs.map(rowOf));
    return {
      json: { runs, more },
      text: runs.length
        ? listing + (more ? "\nolder runs are not listed; raise --limit" : "")
        : `no runs found in ${context.runsDir}`,
    };
  },
};

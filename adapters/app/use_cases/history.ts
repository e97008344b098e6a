import { messageOf } from "../../../core/fault.ts";
import { plural } from "../../../core/text.ts";
import { readAudit } from "../../store/audit/database.ts";
import { type AuditedRun, listRuns } from "../../store/audit/queries.ts";
import { rootsIn } from "../../store/roots.ts";
import { usage, whole } from "../options.ts";
import { type Context, defineUseCase } from "../use_case.ts";

/** Times without an offset are UTC, like those shown. A date stands for the given time of that day. */
function instant(flag: string, text: string | undefined, timeOfDay: string): string | undefined {
  if (text === undefined) return undefined;
  const [, day, time = timeOfDay, offset = "Z"] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/.exec(text) ?? [];
  const date = new Date(`${day}T${time}${offset}`);
  // A day past the end of its month would roll over.
  if (date.toJSON() && new Date(day).toJSON().startsWith(day)) return date.toJSON();
  throw usage(`${flag} ${text} is not a date; write it like 2026-03-01 or 2026-03-01T14:30`);
}

async function reindex(context: Context): Promise<void> {
  const { reindexRuns } = await import("../../store/reindex.ts");
  const { runs, damaged } = await reindexRuns(
    context.runsDir,
    (root, error) => context.warn(`${root} was not indexed whole: ${messageOf(error)}`),
  );
  if (damaged) {
    context.warn(`the database was damaged; its readable rows were kept, and the file is now ${damaged}`);
  }
  context.note(`indexed ${plural(runs, "run")} in ${context.runsDir}`);
}

/** A database that was emptied, or lost its newest rows, looks sound. Only the folder can show what it lacks. */
async function warnOfUnlisted(listed: AuditedRun[], context: Context): Promise<void> {
  const ids = new Set(listed.map((run) => run.run_id));
  const roots = new Set(listed.map((run) => run.run_root));
  // Loading what reads a plan would be a quarter of this command's time.
  if (rootsIn(context.runsDir).every((root) => roots.has(root))) return;
  const { runsIn } = await import("../../store/find_run.ts");
  for await (const { root, plan } of runsIn(context.runsDir, roots)) {
    if (ids.has(plan.run_id)) continue;
    return context.warn(
      `the database lacks the run in ${root}; "proctor history --reindex" adds all that it lacks`,
    );
  }
}

export const useCase = defineUseCase({
  name: "history",
  options: {
    task: { value: "id", description: "Only runs with an attempt at this task" },
    solver: { value: "name", description: "Only runs with an attempt by this solver" },
    verdict: {
      value: "verdict",
      description: "Only runs with an attempt that ended so",
      choices: ["resolved", "unresolved", "error", "ungraded"],
    },
    since: { value: "date", description: "Only runs begun on or after this day or time (UTC)" },
    until: { value: "date", description: "Only runs begun on or before this day or time (UTC)" },
    limit: { short: "n", value: "n", description: "The most runs to list", number: whole(1), default: 20 },
    reindex: { description: "First read the run roots of the runs folder into the database" },
  },
  readOnly: true,
  async run(options, context) {
    const since = instant("--since", options.since, "00:00");
    const until = instant("--until", options.until, "23:59:59.999");
    if (options.reindex) await reindex(context);
    const filter = { ...options, since, until, limit: options.limit + 1 };
    const found = readAudit(context.runsDir, (audit) => listRuns(audit, filter)) ?? [];
    const filtered = options.task || options.solver || options.verdict || since || until;
    if (!filtered && found.length <= options.limit) await warnOfUnlisted(found, context);
    const runs = found.slice(0, options.limit);
    return { runs_dir: context.runsDir, runs, more: found.length > runs.length };
  },
});

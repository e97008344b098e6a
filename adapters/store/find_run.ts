import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { Fault } from "../../core/fault.ts";
import { listSome } from "../../core/text.ts";
import { readAudit } from "./audit/database.ts";
import { allRoots, runsWithPrefix } from "./audit/queries.ts";
import { isRunRoot, PLAN_FILE } from "./layout.ts";
import { rootsIn } from "./roots.ts";
import { readPlan, type StoredPlan } from "./plan_file.ts";

interface RunPlace {
  id: string;
  root: string;
}

/** The run roots directly inside a folder. A damaged one is passed over, as are those in `except`. */
export async function* runsIn(
  runsDir: string,
  except?: ReadonlySet<string>,
): AsyncGenerator<{ root: string; plan: StoredPlan }> {
  for (const root of rootsIn(runsDir)) {
    const plan = !except?.has(root) && await readPlan(root).catch(() => undefined);
    if (plan) yield { root, plan };
  }
}

/** Those in the folder, and those elsewhere that its database knows. A copy of a run is listed once. */
export async function* knownRuns(runsDir: string): AsyncGenerator<{ root: string; plan: StoredPlan }> {
  const elsewhere = await Promise.try(() => readAudit(runsDir, allRoots) ?? []).catch(() => []);
  const ids = new Set<string>();
  for (const root of new Set([...rootsIn(runsDir), ...elsewhere])) {
    const plan = await readPlan(root).catch(() => undefined);
    if (!plan || ids.has(plan.run_id)) continue;
    ids.add(plan.run_id);
    yield { root, plan };
  }
}

/** The database is the quick way. The folder is searched only for a run that it does not know, or has lost. */
async function matching(prefix: string, runsDir: string): Promise<RunPlace[]> {
  let known: RunPlace[] = [];
  try {
    const rows = readAudit(runsDir, (audit) => runsWithPrefix(audit, prefix)) ?? [];
    known = rows.map((row) => ({ id: row.run_id, root: row.run_root }));
  } catch {
    // A damaged database must not keep anyone from a run.
  }
  if (known.length > 1) return known;
  // Another run may have been written to the same --output-dir since.
  const plan = known.length ? await readPlan(known[0].root).catch(() => undefined) : undefined;
  if (plan && plan.run_id === known[0].id) return known;
  const found = new Map<string, RunPlace>();
  for await (const { root, plan: { run_id: id } } of runsIn(runsDir)) {
    if (id.startsWith(prefix)) found.set(id, { id, root });
  }
  return [...found.values()];
}

/** The absolute root of the run that an id, a unique prefix or a path names. */
export async function findRun(reference: string, runsDir: string): Promise<string> {
  const named = reference && [resolve(reference), resolve(runsDir, reference)].find(isRunRoot);
  if (named) return named;
  const places = reference ? await matching(reference, runsDir) : [];
  if (places.length === 1) return places[0].root;
  if (places.length) {
    const ids = listSome(places.map((place) => place.id));
    throw new Fault("ambiguous_run", `"${reference}" starts several run ids (${ids}); give more of the id`);
  }
  const message = existsSync(reference)
    ? `${reference} is not a proctor run root, as it holds no ${PLAN_FILE}; give a run's folder or id`
    : `there is no run "${reference}" in ${runsDir}; see "proctor history", or give --runs-dir or the run's path`;
  throw new Fault("unknown_run", message, { exitCode: 1 });
}

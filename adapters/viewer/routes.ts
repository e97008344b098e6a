/** What the page may ask. It names runs by their ids and attempts by their names, and never gives a path. */
import { Fault } from "../../core/fault.ts";
import { sha256 } from "../../core/json.ts";
import { listSome, plural } from "../../core/text.ts";
import { overviewOf } from "../report/overview.ts";
import { createdText, shardText } from "../report/run_text.ts";
import { survey } from "../report/survey.ts";
import { readActivity } from "../store/activity_file.ts";
import type { Run } from "../store/run.ts";
import { wholeIdOf } from "../store/shards.ts";
import { liveOf } from "./live.ts";
import { search } from "./search.ts";
import type { Route } from "./server.ts";
import { WatchedRun } from "./watched_run.ts";

const LONGEST_TERM = 1000;

export interface Viewed {
  /** The runs that were named. Without any, `all` lists those that may be seen. */
  named: Run[];
  all(): Promise<Run[]>;
  runsDir: string;
  version: string;
}

export function routesFor({ named, all, runsDir, version }: Viewed): Map<string, Route> {
  const watched = new Map(named.map((run) => [run.id, new WatchedRun(run)]));

  async function list(): Promise<Run[]> {
    const runs = await all();
    for (const run of runs) if (!watched.has(run.id)) watched.set(run.id, new WatchedRun(run));
    return runs;
  }

  async function runOf(id: string): Promise<WatchedRun> {
    if (!watched.has(id) && !named.length) await list();
    if (watched.has(id)) return watched.get(id)!;
    throw new Fault("unknown_run", `this viewer has no run ${id}`);
  }

  async function runsIn(query: URLSearchParams): Promise<WatchedRun[]> {
    const runs = [];
    for (const id of new Set(query.get("runs") ? query.get("runs")!.split(",") : named.map(({ id }) => id))) {
      runs.push(await runOf(id));
    }
    return runs;
  }

  /** A link names the whole of a sharded run, so any of its shards may have the attempt. */
  async function attemptIn(query: URLSearchParams) {
    const id = query.get("run") ?? "";
    const shards = [...watched.values()].filter(({ run }) => wholeIdOf(run) === id);
    for (const run of shards.length ? shards : [await runOf(id)]) {
      const slot = run.slotOf(query.get("task"), query.get("configuration"), Number(query.get("attempt")));
      if (slot) return { run, slot };
    }
    throw new Fault("unknown_attempt", `run ${id} has no such attempt`);
  }

  /** The stamp changes whenever the overview would. */
  async function read(runs: WatchedRun[]) {
    const all = await Promise.all(runs.map(async (each) => ({ run: each.run, sealed: await each.sealed() })));
    const states = all.map(({ sealed }) =>
      sealed.map(({ row, judgements }) => `${row.duration_ms} ${judgements.size}`)
    );
    return { all, stamp: sha256(states.join("\n")) };
  }

  async function listing() {
    const runs = (await list()).sort((a, b) => b.created_at.localeCompare(a.created_at));
    return {
      folder: runsDir,
      runs: await Promise.all(runs.map(async (run) => ({
        id: run.id,
        title: (run.plan.label ?? run.pack.id) + shardText(run),
        created: createdText(run),
        configurations: listSome([...new Set(run.plan.cells.map(({ configuration }) => configuration.id))]),
        progress: `${[...run.attemptDirs()].length} of ${plural(run.planned, "attempt")}`,
        isLive: await readActivity(run.root) !== undefined,
      }))),
    };
  }

  const routes: Record<string, Route> = {
    async overview(query) {
      const runs = await runsIn(query);
      if (!runs.length) return await listing();
      const { all, stamp } = await read(runs);
      const surveyed = await survey(all, false);
      const overview = overviewOf(surveyed, surveyed.attempts, false, version);
      const damaged = runs.filter(({ damaged }) => damaged).map(({ run, damaged }) =>
        `Run ${run.id} has ${plural(damaged, "damaged attempt")}, left out here; "proctor verify" names them.`
      );
      return { ...overview, notes: [...overview.notes, ...damaged], stamp };
    },
    async live(query) {
      const { all, stamp } = await read(await runsIn(query));
      const live = [];
      for (const { run, sealed } of all) {
        const activity = await readActivity(run.root);
        if (activity) live.push(liveOf(run, activity, sealed));
      }
      return { stamp, live };
    },
    async attempt(query) {
      const { run, slot } = await attemptIn(query);
      return await run.detail(slot, query.has("size") ? Number(query.get("size")) : undefined);
    },
    async golden(query) {
      const { run, slot } = await attemptIn(query);
      return { patch: await run.golden(slot) };
    },
    async search(query, signal) {
      const term = query.get("term") ?? "";
      if (!term || term.length > LONGEST_TERM) {
        throw new Fault("usage", `search for 1 to ${LONGEST_TERM} characters`);
      }
      return await search(await runsIn(query), term, signal);
    },
  };
  return new Map(Object.entries(routes).map(([name, route]) => [`/api/${name}`, route]));
}

/** Makes one solver's record and one trajectory of the turns that it took at a task's steps. */
import type { TrajectoryEvent } from "../../plugin.ts";
import type { ModelUse, SolverRecord } from "../../record.ts";
import { decode } from "../../text.ts";
import { addCost } from "../../trajectory/cost.ts";
import { addUsage, totalTokens } from "../../trajectory/usage.ts";
import { type Staging, TRAJECTORY, type Used } from "../ports.ts";
import type { Turn } from "./turn.ts";

/** A step's logs go to a folder of their own, and what the earlier steps used counts against its limits. */
export function turnAtStep(turn: Turn, name: string, earlier: SolverRecord | undefined): Turn {
  const { staging, limits } = turn;
  const moved = (path: string) => path.replace(/^agent\//, () => `agent/steps/${name}/`);
  const own: Staging = {
    write: (path, content) => staging.write(moved(path), content),
    append: (path, content) => staging.append(moved(path), content),
    read: (path) => staging.read(moved(path)),
    lines: (path) => staging.lines(moved(path)),
    seal: (sealing) => staging.seal(sealing),
  };
  return { ...turn, staging: own, limits: { ...limits, used: earlier && usedBy(earlier) } };
}

function usedBy({ usage, requests, cost }: SolverRecord): Used {
  return { requests: requests ?? 0, tokens: usage ? totalTokens(usage) : 0, usd: cost?.usd ?? 0 };
}

/** Adds a step's events to the attempt's trajectory, which may end only once. Returns how many it then has. */
async function joinTrajectories(whole: Staging, step: Staging): Promise<number> {
  const read = async (staging: Staging): Promise<TrajectoryEvent[]> =>
    decode(await staging.read(TRAJECTORY) ?? new Uint8Array()).split("\n")
      // A log that was cut at its size limit ends with a note.
      .filter((line) => line.startsWith("{") && line.endsWith("}")).map((line) => JSON.parse(line));
  const [before, added] = await Promise.all([read(whole), read(step)]);
  if (!added.length) return before.length;
  const events = [
    ...before.filter(({ kind }) => kind !== "termination")
      .map((event) => event.kind === "final_output" ? { ...event, kind: "assistant_message" } : event),
    ...added,
  ];
  await whole.write(TRAJECTORY, events.map((event) => `${JSON.stringify(event)}\n`).join(""));
  return events.length;
}

type Use = Pick<SolverRecord, "usage" | "cost">;

function addUse(a: Use | undefined, b: Use): Omit<ModelUse, "requests"> {
  const isUnknown = [a, b].some((use) => use?.usage && !use.cost);
  return {
    usage: b.usage ? addUsage(a?.usage ?? null, b.usage) : a?.usage ?? null,
    cost: isUnknown ? null : b.cost ? addCost(a?.cost ?? null, b.cost) : a?.cost ?? null,
  };
}

/** The first turn that did not complete says why the solver stopped. */
export async function joinTurns(
  whole: Turn,
  step: Turn,
  earlier: SolverRecord | undefined,
  record: SolverRecord,
): Promise<SolverRecord> {
  const events = await joinTrajectories(whole.staging, step.staging);
  if (!earlier) return record;
  const { stop, detail, exit_code, stderr } = earlier.stop === "completed" ? record : earlier;
  const trajectory = earlier.trajectory?.complete === false
    ? earlier.trajectory
    : record.trajectory ?? earlier.trajectory;
  const models = { ...earlier.models };
  for (const [name, use] of Object.entries(record.models ?? {})) {
    models[name] = { ...addUse(models[name], use), requests: (models[name]?.requests ?? 0) + use.requests };
  }
  return {
    ...record,
    ...addUse(earlier, record),
    stop,
    detail,
    exit_code,
    stderr,
    trajectory: trajectory && { ...trajectory, events },
    requests: record.requests === null ? null : record.requests + (earlier.requests ?? 0),
    models: Object.keys(models).length ? models : undefined,
    refusals: [...earlier.refusals ?? [], ...record.refusals ?? []],
    started_at: earlier.started_at,
    duration_ms: earlier.duration_ms + record.duration_ms,
  };
}

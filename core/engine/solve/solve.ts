/** The solve phase. The solver has its turn in a sandbox that holds no answer. */
import { Fault } from "../../fault.ts";
import type { Changes, FileSet } from "../../files/file_set.ts";
import type { Workspace } from "../../plugin.ts";
import type { SolverRecord } from "../../record.ts";
import type { PreparedTask } from "../prepare/prepared_task.ts";
import type { Difference } from "../sandbox/changes.ts";
import type { OpenSandbox } from "../sandbox/backend.ts";
import { beginStep, type Begun } from "./begin_step.ts";
import { equip, type Layer } from "./equip.ts";
import { handMaterials } from "./materials.ts";
import { joinTurns, turnAtStep } from "./steps.ts";
import { type Handed, nothingHanded, oracleOf, patcher } from "./tools.ts";
import { takeTurn, type Tools, type Turn, type TurnEnd } from "./turn.ts";

/** A turn that is over. Its sandbox, if it had one, is still there to be captured. */
export interface Solved extends TurnEnd, Partial<Begun> {
  handed: Handed;
  /** Reads what differs from the starting state. Absent for a task that is captured as a snapshot. */
  changed?: () => Promise<Difference>;
}

/** `earlier` is the solver's record of the steps before this one. The result covers those too. */
export async function solve(
  prepared: PreparedTask,
  opened: OpenSandbox | undefined,
  layer: Layer | undefined,
  whole: Turn,
  earlier?: SolverRecord,
): Promise<Solved> {
  if (!opened) return await solveByPatch(prepared, whole);
  const { spec, step } = prepared.task;
  const turn = { ...step ? turnAtStep(whole, step.name, earlier) : whole, spec };
  const { workspace, live } = await beginStep(prepared, opened);
  const { solver, setting, attempt } = turn;
  const versions = layer?.versions ?? await equip(prepared, workspace, solver, setting);
  const changed = spec.capture === "patch" ? await prepared.watch(workspace, layer?.image) : undefined;
  const materials = await handMaterials(attempt.cell, workspace);
  const handed = nothingHanded();
  const { record, failure } = await takeTurn(turn, (deadline, signal) => {
    const sandbox = workspace.until(deadline, signal);
    const applyPatch = patcher(prepared, sandbox, handed);
    const oracle = oracleFor(turn, prepared, sandbox, applyPatch);
    return { sandbox, workspace: sandbox.handle, applyPatch, oracle, ...materials };
  });
  const joined = step ? await joinTurns(whole, turn, earlier, record) : record;
  return { record: { ...joined, versions }, failure, workspace, live, handed, changed };
}

function oracleFor({ solver, attempt }: Turn, ...given: Parameters<typeof oracleOf>): Tools["oracle"] {
  return solver.oracle ? Object.assign(oracleOf(...given), { patch: attempt.cell.patch }) : undefined;
}

/** Whether the turn needs a sandbox. A patch does not, where the changed files are all that is kept. */
export function needsSandbox({ solver, spec }: Turn): boolean {
  return !solver.patchOnly || spec.capture !== "patch" || spec.check?.kind === "reward";
}

const refuse = () =>
  Promise.reject(new Fault("bad_plugin", "a text-only or patch-only solver has no workspace"));

const NO_WORKSPACE: Workspace = {
  dir: "",
  scratch: "",
  capabilities: [],
  exec: refuse,
  readFile: refuse,
  writeFile: refuse,
};

/** The turn of a solver that needs no sandbox. Its patches are applied to the starting state on the host. */
async function solveByPatch(prepared: PreparedTask, turn: Turn): Promise<Solved> {
  const handed = nothingHanded();
  const changes: Changes = new Map();
  const lay = (_: FileSet, more: Changes) =>
    Promise.resolve(more.forEach((to, path) => changes.set(path, to)));
  const applyPatch = patcher(prepared, { readEntry: refuse, lay }, handed);
  const oracle = oracleFor(turn, prepared, undefined, applyPatch);
  const end = await takeTurn(turn, () => ({ workspace: NO_WORKSPACE, applyPatch, oracle }));
  return { ...end, handed, changed: () => Promise.resolve({ changes, leftOut: [] }) };
}

/** The turn of a solver that answers with text alone. */
export function solveInText(turn: Turn): Promise<TurnEnd> {
  return takeTurn(turn, () => ({ workspace: NO_WORKSPACE, applyPatch: refuse }));
}

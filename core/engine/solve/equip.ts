import { Fault } from "../../fault.ts";
import { digest } from "../../json.ts";
import type { EquipContext, Setting, Solver, Toolkit, ToolkitName } from "../../plugin.ts";
import { protocolsOf } from "../../task/model.ts";
import type { Configuration } from "../../task/plan.ts";
import type { Backend } from "../sandbox/backend.ts";
import type { Provided } from "../ports.ts";
import type { PreparedTask } from "../prepare/prepared_task.ts";
import type { SandboxWorkspace } from "../sandbox/workspace.ts";
import { findToolkits, keepToolkit, type Mounts } from "./toolkits.ts";

const MOST_PASSES = 64;

type Versions = Record<string, string>;

/** A snapshot of the starting state as a solver equipped it, and the toolkits that its sandboxes must be shown. */
export interface Layer {
  image: string;
  versions: Versions;
  toolkits?: Mounts;
}

export function settingOf(configuration: Configuration, backend: Backend | undefined): Setting {
  const { options, model, side_models, mcp_servers } = configuration;
  return {
    options: options.solver,
    model: model ?? undefined,
    ...model && { protocols: protocolsOf(model.provider) },
    ...side_models && { sideModels: side_models },
    ...mcp_servers && { mcpServers: mcp_servers },
    capabilities: backend?.capabilities ?? [],
  };
}

export function usesGateway(solver: Solver, setting: Setting): boolean {
  return Boolean(solver.model && setting.model) &&
    (solver.usesGateway?.(setting) ?? !setting.capabilities.includes("secret-references"));
}

const needsEquipment = (solver: Solver, setting: Setting) =>
  solver.equip && (solver.shouldEquip?.(setting) ?? true);

/** Runs a solver's `equip`, with `place` to put each toolkit where it belongs. Returns the versions to record. */
async function equipWith(
  { ports }: PreparedTask,
  workspace: SandboxWorkspace,
  solver: Solver,
  setting: Setting,
  place: (toolkit: Toolkit, path: string) => Promise<void>,
): Promise<Versions> {
  const toolkits: Versions = {};
  const context: Omit<EquipContext, "installRelay"> = {
    ...setting,
    workspace: workspace.handle,
    signal: workspace.signal,
    async install(toolkit) {
      const path = `${workspace.scratch}/toolkits/${toolkit.name}`;
      await place(toolkit, path);
      toolkits[`toolkit:${toolkit.name}`] = toolkit.hash;
      return path;
    },
  };
  const installRelay = async () => (await ports.gateway()).installRelay(context);
  return { ...await solver.equip!({ ...context, installRelay }), ...toolkits };
}

/** Equips one sandbox with copies of the toolkits, and returns the versions of what is in it. */
export async function equip(
  prepared: PreparedTask,
  workspace: SandboxWorkspace,
  solver: Solver,
  setting: Setting,
): Promise<Versions> {
  if (!needsEquipment(solver, setting)) return {};
  const copy = ({ dir }: Toolkit, path: string) => workspace.put(path, prepared.ports.readFolder(dir));
  return await equipWith(prepared, workspace, solver, setting, copy);
}

/**
 * Only `equip` knows which toolkits an image needs, and a running sandbox cannot be given another. So it starts
 * with those that the solver had last time, and starts again whenever it asks for one that is not there.
 */
async function equipSharing(
  prepared: PreparedTask,
  { name, value: solver }: Provided<Solver>,
  setting: Setting,
  snapshot: string,
): Promise<Layer & { shared: ToolkitName[] }> {
  const { cache } = prepared.ports;
  const usual = await cache.get<ToolkitName[]>(`toolkits-${name}`) ?? [];
  const hashes = new Map(usual.map(({ name, hash }) => [name, hash]));
  const mounts = await findToolkits(prepared, usual);
  for (let pass = 0; pass < MOST_PASSES; pass++) {
    const [shared, lacking] = [new Map<string, ToolkitName>(), [] as Toolkit[]];
    const place = (toolkit: Toolkit) => {
      const { name, hash } = toolkit;
      if (mounts[name] && hashes.get(name) === hash) {
        return Promise.resolve(void shared.set(name, { name, hash }));
      }
      lacking.push(toolkit);
      return Promise.reject(new Fault("toolkit", `the ${name} toolkit is not in this sandbox yet`));
    };
    const made = await prepared.within("setup", { toolkits: { ...mounts } }, async (workspace) => {
      const versions = await equipWith(prepared, workspace, solver, setting, place).catch((error) => {
        if (!lacking.length) throw error;
      });
      return versions && !lacking.length && { versions, image: await workspace.sandbox.snapshot!(snapshot) };
    });
    if (made) {
      await cache.put(`toolkits-${name}`, [...shared.values()]);
      const toolkits = Object.fromEntries([...shared.keys()].map((name) => [name, mounts[name]]));
      return { ...made, toolkits, shared: [...shared.values()] };
    }
    for (const toolkit of lacking) {
      mounts[toolkit.name] = await keepToolkit(prepared, toolkit);
      hashes.set(toolkit.name, toolkit.hash);
    }
  }
  throw new Fault(
    "bad_plugin",
    `${name}'s equip() keeps asking for other toolkits; give each a name of its own`,
  );
}

/** Equips once and keeps the result, where the backend has snapshots. Otherwise each sandbox is equipped. */
export async function equipLayer(
  prepared: PreparedTask,
  solver: Provided<Solver>,
  setting: Setting,
): Promise<Layer | undefined> {
  const { backend, ports, scope } = prepared;
  if (!backend.keepsSetUp || !needsEquipment(solver.value, setting)) return undefined;
  const name = digest({ prepared: prepared.key, solver: [solver.name, solver.plugin.sha256], setting });
  const key = `${prepared.key}.layer-${name}`;
  const cached = await ports.cache.get<{ versions: Versions; shared?: ToolkitName[] }>(key);
  const image = cached && await backend.provider.findImage!(name, backend.call(scope.signal));
  if (cached && image) {
    const { versions, shared } = cached;
    const toolkits = shared && await findToolkits(prepared, shared);
    if (!shared || shared.every(({ name }) => toolkits![name])) return { image, versions, toolkits };
  }
  ports.emit({ type: "progress", message: `equipping ${solver.name} for ${prepared.task.spec.id}` });
  if (solver.value.sharesToolkits && backend.has("toolkits")) {
    const { shared, ...layer } = await equipSharing(prepared, solver, setting, name);
    await ports.cache.put(key, { versions: layer.versions, shared });
    return layer;
  }
  return prepared.within("setup", {}, async (workspace) => {
    const versions = await equip(prepared, workspace, solver.value, setting);
    const image = await workspace.sandbox.snapshot!(name);
    await ports.cache.put(key, { versions });
    return { image, versions };
  });
}

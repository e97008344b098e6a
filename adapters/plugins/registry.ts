import type { Provided, Registry } from "../../core/engine/ports.ts";
import { Fault } from "../../core/fault.ts";
import type { Extractor, Host, PluginFactory, SandboxProvider, Solver } from "../../core/plugin.ts";
import type { Loaded } from "./parts.ts";

const KINDS = { solvers: "solver", sandboxes: "sandbox", extractors: "extractor" } as const;
type Kind = keyof typeof KINDS;
export const SANDBOX_ALIASES = new Map([["docker", "harbor-docker"], ["daytona", "harbor-daytona"]]);

export type BuiltIn = { [K in Kind]?: string[] } & { load(): Promise<{ default: PluginFactory }> };

interface Source {
  /** Names it in a message. */
  origin: string;
  load(): Promise<Loaded>;
}

/** Built-in and outside plugins, by the names that they provide. A built-in loads when it is first asked for. */
export class PluginRegistry implements Registry {
  /** By the plugin's own name. */
  readonly #outside = new Map<string, { path: string; sha256: string }>();
  readonly #sources: Record<Kind, Map<string, Source>> = {
    solvers: new Map(),
    sandboxes: new Map(),
    extractors: new Map(),
  };

  private constructor(readonly buildHash: string) {}

  /** `buildHash` stands for the content of every built-in. */
  static async create(
    builtIn: BuiltIn[],
    paths: string[],
    host: Host,
    buildHash: string,
  ): Promise<PluginRegistry> {
    const registry = new PluginRegistry(buildHash);
    for (const entry of builtIn) {
      let loaded: Promise<Loaded> | undefined;
      const load = async (): Promise<Loaded> => {
        const plugin = await (await entry.load()).default(host);
        return {
          plugin,
          record: { name: plugin.name, version: plugin.version, sha256: buildHash, built_in: true },
        };
      };
      registry.#add((kind) => entry[kind] ?? [], { origin: "proctor itself", load: () => loaded ??= load() });
    }
    for (const path of paths) {
      const { loadOutside } = await import("./outside.ts");
      registry.addOutside(path, await loadOutside(path, host));
    }
    return registry;
  }

  /** The same plugin may be named twice, as by both --plugin and PROCTOR_PLUGINS. */
  addOutside(path: string, loaded: Loaded): void {
    const { name, sha256 } = loaded.record;
    const earlier = this.#outside.get(name);
    if (earlier?.sha256 === sha256) return;
    if (earlier) {
      const clash = `the plugins at ${earlier.path} and ${path} are both named "${name}"`;
      throw new Fault("duplicate_plugin", `${clash}; rename one or load only one`);
    }
    this.#outside.set(name, { path, sha256 });
    const source = { origin: `the plugin at ${path}`, load: () => Promise.resolve(loaded) };
    this.#add((kind) => Object.keys(loaded.plugin[kind] ?? {}), source);
  }

  #add(namesOf: (kind: Kind) => string[], source: Source): void {
    for (const kind of Object.keys(KINDS) as Kind[]) {
      for (const name of namesOf(kind)) {
        const taken = this.#sources[kind].get(properName(kind, name));
        if (taken) {
          const clash = `${source.origin} provides the ${KINDS[kind]} "${name}", and so does ${taken.origin}`;
          throw new Fault("duplicate_plugin", `${clash}; rename one or load only one`);
        }
        this.#sources[kind].set(name, source);
      }
    }
  }

  names(kind: Kind): string[] {
    return [...this.#sources[kind].keys()];
  }

  async #find<T>(kind: Kind, asked: string): Promise<Provided<T>> {
    const name = properName(kind, asked);
    const source = this.#sources[kind].get(name);
    if (!source) {
      const choices = `choose from ${this.names(kind).join(", ")}, or load its plugin with --plugin`;
      throw new Fault(`unknown_${KINDS[kind]}`, `there is no ${KINDS[kind]} "${asked}"; ${choices}`);
    }
    const { plugin, record } = await source.load();
    return { name, value: plugin[kind]![name] as T, plugin: record };
  }

  solver(name: string): Promise<Provided<Solver>> {
    return this.#find("solvers", name);
  }

  sandbox(name: string): Promise<Provided<SandboxProvider>> {
    return this.#find("sandboxes", name);
  }

  extractor(name: string): Promise<Provided<Extractor>> {
    return this.#find("extractors", name);
  }

  /** Loads every plugin. */
  all(): Promise<Loaded[]> {
    const sources = new Set(Object.values(this.#sources).flatMap((byName) => [...byName.values()]));
    return Promise.all([...sources].map((source) => source.load()));
  }
}

function properName(kind: Kind, name: string): string {
  return kind === "sandboxes" && SANDBOX_ALIASES.get(name) || name;
}

import type { Call, Capability, PluginFactory } from "../../core/plugin.ts";
import type { Backend } from "./backend.ts";
import { objection } from "./objection.ts";
import { OPTIONS, settingsOf } from "./settings.ts";

const ALWAYS: Capability[] = [
  "isolation",
  "images",
  "duplex",
  "orphans",
  "entrypoints",
  "services",
  "network-phases",
  "queues",
];
const WITH_REGISTRY: Capability[] = [...ALWAYS, "setup-snapshots", "toolkits"];

const plugin: PluginFactory = (host) => {
  const backends = new Map<string, Backend>();

  /** The client is loaded on first use, so that planning needs none of it. */
  async function backend({ options }: Call): Promise<Backend> {
    const { Backend } = await import("./backend.ts");
    const key = JSON.stringify(Object.keys(OPTIONS).map((name) => options[name]));
    if (!backends.has(key)) backends.set(key, new Backend(host, settingsOf(options)));
    return backends.get(key)!;
  }

  return {
    apiVersion: 1,
    name: "kubernetes",
    version: host.version,
    sandboxes: {
      kubernetes: {
        description: "A pod whose lack of a network is proved before anything runs in it",
        capabilities: WITH_REGISTRY,
        capabilitiesWith: ({ registry }) => registry ? WITH_REGISTRY : ALWAYS,
        options: OPTIONS,
        objection: (demand, options) => objection(demand, settingsOf(options)),
        preflight: async (call, demands = []) => (await backend(call)).preflight(demands, call.signal),
        diagnose: async (call, image) =>
          (await import("./diagnose.ts")).diagnose(await backend(call), image, call.signal),
        prepareImage: async (source, call) => (await backend(call)).prepareImage(source, call.signal),
        findImage: async (key, call) => (await backend(call)).shelf?.find("snapshot", key, call.signal),
        findToolkit: async ({ name, hash }, call) =>
          (await backend(call)).shelf?.find("toolkit", `${name} ${hash}`, call.signal),
        keepToolkit: async (toolkit, call) => (await backend(call)).shelf!.keepToolkit(toolkit, call.signal),
        pruneImages: async (ids, call) => await (await backend(call)).shelf?.prune(ids, call.signal) ?? [],
        create: async (spec, call) => (await backend(call)).create(spec, call.signal),
        list: async (call) => (await backend(call)).pods.list(call.signal),
        remove: async (id, call) => (await backend(call)).pods.removeOrphan(id),
      },
    },
  };
};

export default plugin;

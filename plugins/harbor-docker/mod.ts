import type { PluginFactory } from "../../core/plugin.ts";
import { Api, SLOW_REPLY_MS } from "./api.ts";
import { listSandboxes, removeGroup } from "./group.ts";
import { partsOf } from "./image_info.ts";
import { ImageStore, nameOf } from "./image_store.ts";
import { prepareImage } from "./prepare.ts";
import { DockerSandbox } from "./sandbox.ts";
import { findToolkit, keepToolkit, pruneToolkits, removeUnfinished, requireToolkits } from "./toolkits.ts";

const plugin: PluginFactory = (host) => {
  let connection: Promise<{ api: Api; store: ImageStore }> | undefined;

  /** A failure to connect is not kept, so that a retry finds an engine that has come back. */
  function connect() {
    return connection ??= Api.connect(host).then((api) => ({ api, store: new ImageStore(api) }), (error) => {
      connection = undefined;
      throw error;
    });
  }

  async function engine<T>(
    action: string,
    work: (api: Api, store: ImageStore) => T | Promise<T>,
  ): Promise<T> {
    const { api, store } = await connect();
    try {
      return await work(api, store);
    } catch (error) {
      throw api.failure(action, error);
    }
  }

  return {
    apiVersion: 1,
    name: "harbor-docker",
    version: host.version,
    sandboxes: {
      "harbor-docker": {
        description: "A Docker container with no host files, capabilities or network",
        capabilities: [
          "isolation",
          "images",
          "duplex",
          "snapshots",
          "orphans",
          "toolkits",
          "entrypoints",
          "neighbours",
          "services",
          "network-phases",
        ],
        options: {
          min_free_gb: {
            type: "number",
            description: "Refuse to pull or build with less free disk space than this",
            default: 2,
            min: 0,
          },
          build_network: { type: "string", description: "The Docker network for builds, such as host" },
          allow_local_hosts: {
            type: "boolean",
            description: "Let a task's allowlist reach this machine's loopback and link-local addresses",
          },
        },
        preflight: async () => void await connect(),
        diagnose: (call) =>
          engine("be examined", async (api) => (await import("./diagnose.ts")).diagnose(api, call)),
        prepareImage: (source, call) =>
          engine("prepare an image", (api, store) => prepareImage(api, store, source, call)),
        exportImage: (name, { signal }) =>
          engine("export an image", async (api, store) => {
            const image = await store.find(partsOf(name).name, signal);
            return image && {
              id: image.Id,
              async *archive() {
                const request = { signal, timeoutMs: SLOW_REPLY_MS };
                yield* api.body(await api.stream("GET", `/images/${image.Id}/get`, request), signal);
              },
            };
          }),
        registryLogin: async (registry) => (await import("./credentials.ts")).loginAt(host, registry),
        findImage: (key, { signal }) =>
          engine(
            "find an image",
            async (_, store) => (await store.find(nameOf("snapshot", key), signal))?.Id,
          ),
        findToolkit: (toolkit, { signal }) =>
          engine("find a toolkit", (api) => findToolkit(api, toolkit, signal)),
        keepToolkit: (toolkit, { signal }) =>
          engine("keep a toolkit", (api) => keepToolkit(api, toolkit, signal)),
        imageBytes: (id, { signal }) => engine("measure an image", (_, store) => store.bytesOf(id, signal)),
        pruneImages: (ids, { signal }) =>
          engine("remove an image", async (api, store) => [
            ...await pruneToolkits(api, ids, signal),
            ...await store.prune(ids, signal),
          ]),
        create: (spec, call) =>
          engine("start a container", async (api, store) => {
            await requireToolkits(api, spec.toolkits ?? {}, call.signal);
            return await DockerSandbox.create(api, store, spec, call);
          }),
        list: ({ signal }) => engine("list containers", (api) => listSandboxes(api, signal)),
        remove: (id, { signal }) =>
          engine("remove a container", async (api) => {
            const removal = await removeGroup(api, id);
            await removeUnfinished(api, id, signal);
            return removal;
          }),
      },
    },
  };
};

export default plugin;

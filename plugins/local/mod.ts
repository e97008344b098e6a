import { join } from "node:path";
import type { Host, PluginFactory, Sandbox, SandboxSpec } from "../../core/plugin.ts";
import { listRoots, makeRoot, markOf, removeRoot } from "./folders.ts";
import { kill } from "./processes.ts";

const plugin: PluginFactory = (host) => ({
  apiVersion: 1,
  name: "local",
  version: host.version,
  sandboxes: {
    local: {
      description: "A temporary folder on this machine, with no isolation",
      capabilities: ["duplex", "orphans"],
      async create(spec, { signal }) {
        signal.throwIfAborted();
        const [{ exec }, archives] = await Promise.all([import("./exec.ts"), import("./archive.ts")]);
        return open(await makeRoot(spec), spec, host, { exec, ...archives });
      },
      list: listRoots,
      remove: removeRoot,
    },
  },
});

export default plugin;

type Tools = typeof import("./exec.ts") & typeof import("./archive.ts");

function open(root: string, spec: SandboxSpec, host: Host, { exec, pack, unpack }: Tools): Sandbox {
  const { PATH } = host.env;
  const env = {
    HOME: join(root, "home"),
    LANG: "C.UTF-8",
    LC_ALL: "C.UTF-8",
    ...PATH && { PATH },
    ...spec.env,
  };
  const groups = new Set<number>();
  const life = new AbortController();
  let commands = 0;
  return {
    id: root,
    workdir: join(root, "workspace"),
    scratch: join(root, "scratch"),
    exec: (request) =>
      exec(
        {
          ...request,
          env: { ...env, ...request.env },
          signal: AbortSignal.any([request.signal, life.signal]),
        },
        { mark: markOf(root, commands++), groups },
      ),
    upload: (dir, archive) => unpack(archive, dir, root, host),
    download: pack,
    describe: () => Promise.resolve({ network: { mode: "public" } }),
    remove() {
      life.abort(
        host.fault("sandbox_lost", `the sandbox ${root} was removed while it was in use; try again`),
      );
      for (const group of groups) kill(-group);
      groups.clear();
      return removeRoot(root);
    },
  };
}

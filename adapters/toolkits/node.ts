import { Fault } from "../../core/fault.ts";
import type { EquipContext, Host, NpmRecipe } from "../../core/plugin.ts";
import { decode } from "../../core/text.ts";

const NODE_VERSION = "24.14.0";
/** The oldest Node of an image's own that runs the relay. */
const OLDEST_MAJOR = 18;

/** Prints the architecture for which the image has glibc's loader, if any. */
const PROBE = `case $(uname -m) in
  x86_64) [ -e /lib64/ld-linux-x86-64.so.2 ] && echo x64 ;;
  aarch64) [ -e /lib/ld-linux-aarch64.so.1 ] && echo arm64 ;;
esac`;

/** npm has Node for glibc only. Its binary is `node_modules/node-linux-<arch>/bin/node`. */
export function nodeRecipe(arch: string): NpmRecipe {
  return {
    name: "node",
    dependencies: { [`node-linux-${arch}`]: NODE_VERSION },
    prune: /^[^/]+\/(include|share|[A-Z]+\.md)$/,
  };
}

/** The path of a Node that runs in this sandbox: the toolkit's where it can, else the image's own. */
export async function installNode(
  { workspace, install, signal }: Omit<EquipContext, "installRelay">,
  host: Host,
): Promise<string> {
  const run = async (...argv: string[]) => {
    const { exitCode, stdout, stderr } = await workspace.exec(argv, { signal });
    return { ok: exitCode === 0, said: decode(exitCode === 0 ? stdout : stderr).trim().split("\n")[0] };
  };
  const probe = await run("/bin/sh", "-c", PROBE);
  let obstacle = "it has no glibc for x86-64 or arm64";
  if (probe.ok && probe.said) {
    const dir = await install(await host.npmToolkit(nodeRecipe(probe.said), signal));
    const node = `${dir}/node_modules/node-linux-${probe.said}/bin/node`;
    const { ok, said } = await run(node, "--version");
    if (ok) return node;
    obstacle = said.replaceAll(`${node}: `, "");
  }
  const own = await run(
    "node",
    "-p",
    `parseInt(process.versions.node) >= ${OLDEST_MAJOR} ? process.execPath : ""`,
  );
  if (own.ok && own.said) return own.said;
  throw new Fault(
    "unsupported_image",
    `the task's image cannot run Node ${NODE_VERSION} (${obstacle}); use one with glibc 2.28+ and libstdc++, ` +
      "or with its own Node 22.19+, or use --solver agent",
  );
}

import type { EquipContext, Host, Setting, Workspace } from "../../core/plugin.ts";
import { pathsIn, piRecipe } from "./toolkit.ts";

const OLDEST_NODE = [22, 19];

/** What `equip` learned, kept in the sandbox for each attempt that starts from it. */
export interface Installation {
  argv: string[];
  /** The protocol that Pi's catalog gives for the model, or `unlisted`. */
  catalogApi: string;
}

export const installationPath = (workspace: Workspace) => `${workspace.scratch}/pi-installation.json`;

export const QUIET = { PI_OFFLINE: "1", PI_SKIP_VERSION_CHECK: "1", PI_TELEMETRY: "0" };

/** The backend gives the sandbox its credentials, and has no way in for a toolkit or a relay. */
export const usesImagesPi = ({ capabilities }: Setting) => capabilities.includes("secret-references");

export async function equip(context: EquipContext, host: Host): Promise<Record<string, string>> {
  const { workspace, signal } = context;
  const version = context.options.version as string;
  const ask = async (argv: string[]) => {
    const env = { ...QUIET, PI_CODING_AGENT_DIR: `${workspace.scratch}/pi` };
    const { exitCode, stdout, stderr } = await workspace.exec(argv, { cwd: workspace.scratch, env, signal });
    const [out, err] = [stdout, stderr].map((bytes) => new TextDecoder().decode(bytes).trim());
    return exitCode === 0 ? out || err : `a failure: ${/^.*Error.*$/m.exec(err)?.[0] ?? err.split("\n")[0]}`;
  };
  const checkPi = async (argv: string[], remedy: string) => {
    const found = await ask([...argv, "--version"]);
    if (found === version) return;
    throw host.fault("unsupported_image", `pi --version must print ${version}, and gave ${found}; ${remedy}`);
  };
  if (usesImagesPi(context)) {
    await checkPi(["pi"], "install that version in the image");
    return { pi: version };
  }

  const node = await context.installRelay();
  const nodeVersion = await ask([node, "-p", "process.versions.node"]);
  const [major, minor] = nodeVersion.split(".").map(Number);
  if (!(major > OLDEST_NODE[0] || major === OLDEST_NODE[0] && minor >= OLDEST_NODE[1])) {
    throw host.fault(
      "unsupported_image",
      `Pi needs Node ${OLDEST_NODE.join(".")}, and the task's image runs only its own, ${nodeVersion}; ` +
        "use an image with glibc 2.28+ and libstdc++, or --solver agent",
    );
  }
  const dir = await context.install(await host.npmToolkit(piRecipe(version), signal));
  const { program, catalog } = pathsIn(dir, version);
  await checkPi([node, program], `delete ${host.cacheDir}/toolkits and run again`);

  const provider = context.model!.provider.toLowerCase();
  const lookUp = "const [, file, provider, id] = process.argv; " +
    "console.log(require(file).MODELS[provider]?.[id]?.api ?? 'unlisted')";
  const catalogApi = await ask([node, "-e", lookUp, "--", catalog, provider, context.model!.name]);
  const installation: Installation = { argv: [node, program], catalogApi };
  await workspace.writeFile(installationPath(workspace), JSON.stringify(installation));
  return { pi: version, node: nodeVersion };
}

import { accessSync, constants, existsSync, statfsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { DEFAULT_SANDBOX } from "../../../core/engine/preflight.ts";
import { errnoOf, messageOf } from "../../../core/fault.ts";
import type { Finding } from "../../../core/plugin.ts";
import { decode, plural } from "../../../core/text.ts";
import { git } from "../../host/git.ts";
import { SANDBOX_OPTION } from "../prepare_options.ts";
import { chooseSandboxes } from "../sandbox_choice.ts";
import { reap } from "../../plugins/reaper.ts";
import { type Context, defineUseCase } from "../use_case.ts";

const LOW_DISK_BYTES = 1e9;
const KEY_NAME = /_API_KEY$|^(BLINDBENCH_\w+_TOKEN|DAYTONA_JWT_TOKEN|HF_TOKEN|LANGFUSE_\w+_KEY)$/;

const finding = (name: string, status: Finding["status"], detail: string): Finding => ({
  name,
  status,
  detail,
});

/** Looks at the nearest folder that exists, so that nothing is written. */
function folder(name: string, path: string, remedy: string): Finding {
  let present = path;
  while (!existsSync(present)) present = dirname(present);
  if (!statSync(present).isDirectory()) {
    return finding(name, "failed", `${present} is not a folder; ${remedy}`);
  }
  try {
    accessSync(present, constants.W_OK);
  } catch (error) {
    return finding(name, "failed", `${present} cannot be written (${errnoOf(error)}); ${remedy}`);
  }
  const { bavail, bsize } = statfsSync(present);
  const detail = `${path}, ${(bavail * bsize / 1e9).toFixed(1)} GB free`;
  return bavail * bsize < LOW_DISK_BYTES
    ? finding(name, "warning", `${detail}; free some space, or ${remedy}`)
    : finding(name, "ok", detail);
}

async function backend(
  asked: { sandbox: string; image?: string; option?: string[] },
  context: Context,
): Promise<Finding[]> {
  const [{ name, provider, call }] = await chooseSandboxes([asked.sandbox], asked, context);
  try {
    await provider.preflight?.(call);
    const findings = await provider.diagnose?.(call, asked.image) ??
      [finding(name, "ok", provider.description)];
    if (findings.some(({ status }) => status === "failed")) return findings;
    const { orphans } = await reap(provider, call, { dryRun: true });
    if (!orphans.length) return findings;
    const detail = `${
      plural(orphans.length, "orphan")
    } of dead runs; run \`proctor sandbox reap --sandbox ${name}\``;
    return [...findings, finding("orphans", "warning", detail)];
  } catch (error) {
    context.signal.throwIfAborted();
    return [finding(name === DEFAULT_SANDBOX ? "docker" : name, "failed", messageOf(error))];
  }
}

export const useCase = defineUseCase({
  name: "doctor",
  options: {
    sandbox: { value: "name", description: "The backend to check", default: DEFAULT_SANDBOX },
    image: { value: "ref", description: "An image for the checks that run one, as on Kubernetes" },
    ...SANDBOX_OPTION,
  },
  readOnly: true,
  async run(options, context) {
    const keys = Object.keys(context.env).filter((name) => KEY_NAME.test(name) && context.env[name]).sort();
    const checks = [
      finding("proctor", "ok", `${context.version} on ${process.platform}/${process.arch}`),
      await git(["--version"]).then(
        ({ stdout }) => finding("git", "ok", decode(stdout).trim()),
        (error) => finding("git", "failed", messageOf(error)),
      ),
      ...await backend(options, context),
      folder("runs", context.runsDir, "pass --runs-dir"),
      folder("cache", context.cacheDir, "set PROCTOR_CACHE_DIR"),
      finding("keys", "ok", keys.join(", ") || "none set; only real models and uploads need one"),
    ];
    const ok = checks.every(({ status }) => status !== "failed");
    return { ok, checks, keys };
  },
  exitCode: ({ ok }) => ok ? 0 : 2,
});

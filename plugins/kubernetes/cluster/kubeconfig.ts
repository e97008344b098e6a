import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { existsSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { parse, type YAMLError } from "yaml";
import type { Host } from "../../../core/plugin.ts";

const MOST = { bytes: 4 * 2 ** 20, structures: 20_000 };
const LISTS = ["clusters", "users", "contexts"] as const;

interface Entry {
  name: string;
  cluster?: { "certificate-authority"?: string };
  user?: {
    "client-certificate"?: string;
    "client-key"?: string;
    "tokenFile"?: string;
    "auth-provider"?: object;
    "exec"?: { command: string; apiVersion?: string; env?: { name: string; value: string }[] | null };
  };
}
type Config = Partial<Record<typeof LISTS[number], Entry[] | null>> & { "current-context"?: string };

/** Does what kubectl does and the official client does not. */
function amend({ cluster, user }: Entry, dir: string): void {
  const place = <T extends object>(owner: T | undefined, ...keys: (keyof T)[]) => {
    for (const key of keys) {
      if (owner?.[key]) Object.assign(owner, { [key]: resolve(dir, String(owner[key])) });
    }
  };
  place(cluster, "certificate-authority");
  place(user, "client-certificate", "client-key", "tokenFile");
  if (user?.tokenFile) user["auth-provider"] = { name: "tokenFile", config: { tokenFile: user.tokenFile } };
  if (!user?.exec) return;
  const { exec } = user;
  if (exec.command.includes("/")) place(exec, "command");
  const request = { kind: "ExecCredential", apiVersion: exec.apiVersion, spec: { interactive: false } };
  exec.env = [...exec.env ?? [], { name: "KUBERNETES_EXEC_INFO", value: JSON.stringify(request) }];
}

function readFile(host: Host, path: string): Config {
  const refuse = (problem: string) =>
    host.fault("kubeconfig", `${path} ${problem}; repair it, or set KUBECONFIG`);
  const text = statSync(path).size > MOST.bytes ? undefined : readFileSync(path, "utf8");
  if (text === undefined || text.split(/[[{*]/, MOST.structures).length === MOST.structures) {
    throw refuse(`has more than ${MOST.bytes / 2 ** 20} MiB, or ${MOST.structures} brackets and aliases`);
  }
  let config: Config;
  try {
    config = parse(text, { uniqueKeys: false, logLevel: "error" }) ?? {};
  } catch (error) {
    // The parser's message quotes the file, which holds keys.
    throw refuse(`is not valid YAML at line ${(error as YAMLError).linePos?.[0].line ?? 1}`);
  }
  for (const list of LISTS) {
    const entries = config[list] ?? [];
    if (!Array.isArray(entries) || !entries.every((entry) => entry?.name)) {
      throw refuse(`has ${list} that are not a list of named entries`);
    }
    for (const entry of entries) {
      const exec = entry.user?.exec;
      if (exec && (typeof exec.command !== "string" || !Array.isArray(exec.env ?? []))) {
        throw refuse(`has a user, ${entry.name}, whose exec needs a command, and a list for any env`);
      }
      amend(entry, dirname(path));
    }
  }
  return config;
}

/** Reads the files of `KUBECONFIG`, of which the first to give a name wins, or else the pod's own account. */
export function loadKubeconfig(host: Host, context?: string): KubeConfig {
  const { KUBECONFIG, HOME, KUBERNETES_SERVICE_HOST } = host.env;
  const paths = KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  if (!paths.length) paths.push(join(HOME || homedir(), ".kube/config"));
  const files = paths.filter((path) => existsSync(path)).map((path) => readFile(host, path));
  const loaded = new KubeConfig();
  if (!files.length && !context && KUBERNETES_SERVICE_HOST) {
    loaded.loadFromCluster();
    return loaded;
  }
  if (!files.length) throw host.fault("kubeconfig", `there is no ${paths.join(" or ")}; set KUBECONFIG`);

  const merged = Object.fromEntries(LISTS.map((list) => [list, files.flatMap((file) => file[list] ?? [])]));
  const current = context ?? files.map((file) => file["current-context"]).find(Boolean);
  try {
    loaded.loadFromString(JSON.stringify({ ...merged, "current-context": current }));
  } catch (cause) {
    const problem = `${paths.join(" or ")} is no kubeconfig (${(cause as Error).message})`;
    throw host.fault("kubeconfig", `${problem}; repair it, or set KUBECONFIG`, { cause });
  }
  if (URL.canParse(loaded.getCurrentCluster()?.server ?? "")) return loaded;
  const problem = current ? `no context "${current}" with a cluster's address` : "no current context";
  const names = loaded.getContexts().map(({ name }) => name).join(", ") || "it has none";
  throw host.fault(
    "kubeconfig",
    `the kubeconfig has ${problem}; give --option sandbox.context=NAME (${names})`,
  );
}

import { randomBytes } from "node:crypto";
import type { CreateSandbox, Sandbox as Remote } from "@daytona/api-client";
import type { Effective, Host, Network, SandboxSpec } from "../../core/plugin.ts";
import { bears, labelsFor } from "./labels.ts";
import type { Settings } from "./settings.ts";

const MB_PER_GIB = 1024;
const DEFAULT_STORAGE_MB = 8192;
/** Daytona counts a lifetime from creation, so the image's build falls within it. */
const BUILD_MINUTES = 30;
const CLOCK_SKEW_MS = 5 * 60_000;

export type Wanted =
  & CreateSandbox
  & Required<Pick<CreateSandbox, "name" | "labels" | "cpu" | "memory" | "disk" | "ttlMinutes">>;

export function pinned(image: string | undefined, host: Host): string {
  if (image && /^[^\s@]+@sha256:[0-9a-f]{64}$/.test(image)) return image;
  const remedy = "push it to a registry and give it as NAME@sha256:DIGEST, in the task or with --image";
  throw host.fault("image_not_pinned", `Daytona runs only an image that is pinned by digest; ${remedy}`);
}

/** The create request. Only a solver's sandbox is given secrets or the hosts of the `allowed_hosts` option. */
export function wantedFor(spec: SandboxSpec, settings: Settings, host: Host): Wanted {
  const isSolver = spec.role === "solver";
  const secrets = Object.entries(isSolver ? settings.secrets : {}).map(([variable, name]) => ({
    [variable]: name,
  }));
  const network: Network = isSolver && spec.network.mode === "none" && settings.allowedHosts.length
    ? { mode: "allowlist", hosts: settings.allowedHosts }
    : spec.network;
  const closed = network.mode === "none" || (network.mode === "allowlist" && !network.hosts.length);
  if (secrets.length && closed) {
    const remedy = "name its host with --option sandbox.allowed_hosts=HOST";
    throw host.fault("bad_option", `the solver has secrets but no way to its model; ${remedy}`, {
      stopsRun: true,
    });
  }
  const ttlMinutes = Math.ceil(settings.lifetimeMinutes ?? spec.lifetimeSeconds / 60 + BUILD_MINUTES);
  return {
    name: `proctor-${spec.role}-${randomBytes(10).toString("hex")}`,
    buildInfo: { dockerfileContent: `FROM ${pinned(spec.image, host)}` },
    labels: labelsFor(spec.owner, new Date(Date.now() + ttlMinutes * 60_000)),
    target: host.env.DAYTONA_TARGET || undefined,
    public: false,
    cpu: Math.ceil(spec.limits.cpus),
    memory: Math.ceil(spec.limits.memory_mb / MB_PER_GIB),
    disk: Math.ceil((spec.limits.storage_mb ?? DEFAULT_STORAGE_MB) / MB_PER_GIB),
    ttlMinutes,
    // A running process is not activity to Daytona, which would otherwise stop the sandbox after 15 minutes.
    autoStopInterval: 0,
    autoDeleteInterval: 0,
    ...closed ? { networkBlockAll: true } : network.mode === "allowlist" && allowList(network.hosts, host),
    ...secrets.length > 0 && { secrets },
  };
}

/** Daytona takes address ranges or names, in separate lists, and only one list for a sandbox. */
function allowList(hosts: string[], host: Host): Pick<CreateSandbox, "networkAllowList" | "domainAllowList"> {
  const ranges = hosts.filter((name) => /^\d+(\.\d+){3}(\/\d+)?$/.test(name));
  if (!ranges.length) return { domainAllowList: hosts.join(",") };
  if (ranges.length === hosts.length) {
    return { networkAllowList: ranges.map((range) => range.includes("/") ? range : `${range}/32`).join(",") };
  }
  throw host.fault("unsupported", "Daytona cannot allow both addresses and host names; list only one kind");
}

function networkOf(sandbox: CreateSandbox | Remote): Network {
  if (sandbox.networkBlockAll === true) return { mode: "none" };
  const names = `${sandbox.networkAllowList ?? ""},${sandbox.domainAllowList ?? ""}`.toLowerCase().split(",");
  const hosts = [...new Set(names.map((name) => name.trim()).filter(Boolean))].sort();
  return hosts.length ? { mode: "allowlist", hosts } : { mode: "public" };
}

function inWords(network: Network): string {
  return network.mode === "allowlist" ? `limited to ${network.hosts.join(", ")}` : network.mode;
}

/** How what Daytona reports of sandbox `id` falls short of the request. A missing field falls short. */
export function shortfalls(wanted: Wanted, id: string, remote: Remote): string[] {
  const [network, asked] = [remote, wanted].map((sandbox) => inWords(networkOf(sandbox)));
  const latestEnd = Date.now() + wanted.ttlMinutes * 60_000 + CLOCK_SKEW_MS;
  return [
    remote.id !== id && "the reply is about another sandbox",
    !bears(remote, wanted.labels) && "its labels differ",
    ...(["cpu", "memory", "disk"] as const).map((key) =>
      !(typeof remote[key] === "number" && remote[key] >= wanted[key]) &&
      `its ${key} is ${remote[key] ?? "not reported"}, not ${wanted[key]}`
    ),
    network !== asked && `its network is ${network}, not ${asked}`,
    remote.public === true && "its ports are public",
    Boolean(remote.volumes?.length) && "it has volumes",
    Date.parse(remote.autoDestroyAt ?? "") > latestEnd && `it would live until ${remote.autoDestroyAt}`,
  ].filter((shortfall) => typeof shortfall === "string");
}

/** What is in force, from a fresh read of a sandbox that passed its checks. */
export function effectiveOf(wanted: Wanted, spec: SandboxSpec, id: string, remote: Remote): Effective {
  const limits = {
    cpus: remote.cpu,
    memory_mb: remote.memory * MB_PER_GIB,
    storage_mb: remote.disk * MB_PER_GIB,
  };
  const network = networkOf(remote);
  const verified = !shortfalls(wanted, id, remote).length;
  return {
    limits,
    network,
    receipt: {
      version: "1",
      attempt_id: spec.owner.attempt_id,
      session_id: wanted.name,
      sandbox_id: remote.id,
      role: spec.role === "solver" ? "agent" : spec.role,
      source: "daytona_provider_refresh",
      status: verified ? "verified" : "unverified",
      error: verified ? null : "PolicyMismatch",
      // A read leaves out the attached secrets, so only the request can attest to them.
      create_parameters: { secret_references_attached: Boolean(wanted.secrets) },
      effective: {
        ...limits,
        network_mode: network.mode === "none" ? "no-network" : network.mode,
        allowed_hosts: network.mode === "allowlist" ? network.hosts : [],
        attempt_label_verified: remote.labels?.["mogil.attempt"] === spec.owner.attempt_id,
        runtime_prerequisites_verified: true,
      },
    },
  };
}

import type { Demand } from "../../core/plugin.ts";
import type { Settings } from "./settings.ts";

const IN_DOCKER = "run it with --sandbox docker";

/** What a pod cannot give. */
export function objection(
  { builds, networks, services }: Demand,
  { registry }: Settings,
): string | undefined {
  if (builds && !registry) {
    return "it has a Dockerfile, whose image the cluster must pull from somewhere; " +
      "give --option sandbox.registry=HOST/PATH";
  }
  if (networks.some(({ mode }) => mode === "allowlist")) {
    return `it has an allowlist of hosts, which a NetworkPolicy cannot express; ${IN_DOCKER}`;
  }
  const listeners = new Map<string, string>();
  for (const [name, { host, network, mounts, hosts, depends_on, ports = [] }] of Object.entries(services)) {
    const problem = (text: string) => `its service ${name} ${text}; ${IN_DOCKER}`;
    const usesHost = host || network === "host" || mounts?.some((mount) => mount.host) ||
      hosts?.some((entry) => entry.includes("host-gateway"));
    if (usesHost) return problem("reaches into the host, which no pod may");
    if (network === "none") return problem("has no network, while a pod's containers share one");
    if (depends_on?.main) return problem("waits for main, which a pod starts last");
    for (const port of new Set(ports)) {
      if (listeners.has(port)) {
        return problem(`listens on ${port}, as ${listeners.get(port)} does in the same pod`);
      }
      listeners.set(port, name);
    }
  }
}

import type { V1Toleration } from "@kubernetes/client-node";
import type { Options, OptionSpecs } from "../../core/plugin.ts";

export const OPTIONS = {
  context: { type: "string", description: "The kubeconfig's context (default: its current one)" },
  namespace: { type: "string", description: "Where pods are made (default: the context's)" },
  registry: {
    type: "string",
    description:
      "Where built images, prepared tasks and toolkits are kept, such as registry.example.com/team",
  },
  pull_secrets: { type: "list", description: "The names of the secrets with which pods pull images" },
  node_selector: { type: "map", description: "The labels that a pod's node must have" },
  tolerations: { type: "list", description: "The taints that pods bear, each as KEY[=VALUE][:EFFECT]" },
  runtime_class: { type: "string", description: "The pods' runtime class, such as gvisor" },
  request_cpus: {
    type: "number",
    description: "The CPUs that each container reserves, up to its limit",
    default: 0.05,
    min: 0.001,
  },
  request_memory_mb: {
    type: "number",
    description: "The memory that each container reserves, up to its limit",
    default: 256,
    min: 4,
  },
  wait_seconds: {
    type: "number",
    description: "How long a pod may wait for room, and then for its images",
    default: 900,
    min: 1,
    max: 86_400,
  },
  probe: {
    type: "list",
    description: "Each IP:PORT that pods reach unless a policy stops them (default: the API server and DNS)",
  },
  build_network: { type: "string", description: "The Docker network for builds, such as host" },
} satisfies OptionSpecs;

export interface Settings {
  context?: string;
  namespace?: string;
  registry?: string;
  pull_secrets?: string[];
  node_selector?: Record<string, string>;
  tolerations?: (string | V1Toleration)[];
  runtime_class?: string;
  request_cpus: number;
  request_memory_mb: number;
  wait_seconds: number;
  probe?: string[];
  build_network?: string;
}

export const settingsOf = (options: Options) => options as unknown as Settings;

/** Reads a taint as `kubectl taint` spells it. */
export function tolerationOf(given: string | V1Toleration): V1Toleration {
  if (typeof given === "object") return given;
  const [, key, value, effect] = /^([^=:]*)(?:=([^:]*))?(?::(.*))?$/s.exec(String(given))!;
  return { key, operator: value === undefined ? "Exists" : "Equal", value, effect };
}

/** The pod of a sandbox, in the cluster's own terms. */
import type {
  V1Container,
  V1PodSpec,
  V1ResourceRequirements,
  V1SecurityContext,
} from "@kubernetes/client-node";
import type { Limits } from "../../../core/plugin.ts";
import { MAIN, SEED } from "../cluster/trouble.ts";
import { ARCH_LABEL } from "../images/bring.ts";
import { type Settings, tolerationOf } from "../settings.ts";
import { KEEPER } from "../shell/scripts.ts";

const HOSTNAME = "sandbox";
const COPIES = "/.proctor-copies";

/** Copies each path to the volume, under its number. What cannot be read of root's home is done without. */
const COPY = `number=0
for path; do
  copy=${COPIES}/$((number += 1))
  case $path in /etc/passwd | /etc/group) { [ ! -e "$path" ] || cat "$path"; } >"$copy"; continue ;; esac
  mkdir "$copy" || exit
  [ ! -d "$path" ] || cp -a "$path/." "$copy" || [ "$path" = /root ] || exit
  chmod u+rwx "$copy" || exit
done`;

/** The kubelet fills in `$(NAME)`, unless the dollar sign is doubled. */
export const literal = (text: string) => text.replaceAll("$", () => "$$");

export const shell = (script: string, ...args: string[]) =>
  ["/bin/sh", "-c", script, "sh", ...args].map(literal);

export interface Identity {
  uid: number;
  gid: number;
  /** Whether root keeps the runtime's usual capabilities. None is ever added. */
  rootPowers: boolean;
}

function securityOf({ uid, gid, rootPowers }: Identity): V1SecurityContext {
  const user = { runAsUser: uid, runAsGroup: gid };
  if (rootPowers) return user;
  return { ...user, runAsNonRoot: uid > 0, allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } };
}

/** A pod cannot limit its processes. That is a setting of the node. */
export function resourcesOf(
  { cpus, memory_mb, storage_mb }: Partial<Limits>,
  settings: Settings,
): V1ResourceRequirements {
  const cpu = (amount: number) => `${Math.ceil(amount * 1000)}m`;
  const size = (megabytes: number) => `${Math.ceil(megabytes)}Mi`;
  return {
    requests: {
      cpu: cpu(Math.min(settings.request_cpus, cpus ?? Infinity)),
      memory: size(Math.min(settings.request_memory_mb, memory_mb ?? Infinity)),
      ...storage_mb && { "ephemeral-storage": "1Mi" },
    },
    limits: {
      ...cpus && { cpu: cpu(cpus) },
      ...memory_mb && { memory: size(memory_mb) },
      ...storage_mb && { "ephemeral-storage": size(storage_mb) },
    },
  };
}

export interface Blueprint {
  image: string;
  architecture?: string;
  identity: Identity;
  limits: Partial<Limits>;
  lifetimeSeconds: number;
  /** Paths that the user must own and, in the image, does not. A volume holds a copy of each. */
  copied: string[];
  /** Without any network, a name's look-up fails at once instead of waiting. */
  resolvesNames: boolean;
}

export function podSpecOf(plan: Blueprint, settings: Settings): V1PodSpec {
  const container = (name: string, command: string[]): V1Container => ({
    name,
    image: plan.image,
    imagePullPolicy: "IfNotPresent",
    command,
    resources: resourcesOf(plan.limits, settings),
    securityContext: securityOf(plan.identity),
    terminationMessagePolicy: "FallbackToLogsOnError",
  });
  const volumeMounts = plan.copied.map((mountPath, at) => ({
    name: SEED,
    mountPath,
    subPath: String(at + 1),
  }));
  const seed = {
    ...container(SEED, shell(COPY, ...plan.copied)),
    volumeMounts: [{ name: SEED, mountPath: COPIES }],
  };
  const selected = Object.entries(settings.node_selector ?? {}).map((
    [label, value],
  ) => [label, String(value)]);
  return {
    restartPolicy: "Never",
    activeDeadlineSeconds: Math.ceil(plan.lifetimeSeconds),
    terminationGracePeriodSeconds: 1,
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    hostname: HOSTNAME,
    ...!plan.resolvesNames && { dnsPolicy: "None", dnsConfig: { nameservers: ["127.0.0.1"] } },
    securityContext: { seccompProfile: { type: "RuntimeDefault" } },
    nodeSelector: {
      ...Object.fromEntries(selected),
      ...plan.architecture && { [ARCH_LABEL]: plan.architecture },
    },
    tolerations: settings.tolerations?.map(tolerationOf),
    runtimeClassName: settings.runtime_class,
    imagePullSecrets: settings.pull_secrets?.map((name) => ({ name: String(name) })),
    volumes: plan.copied.length ? [{ name: SEED, emptyDir: {} }] : [],
    initContainers: plan.copied.length ? [seed] : [],
    containers: [{ ...container(MAIN, shell(KEEPER)), volumeMounts }],
  };
}

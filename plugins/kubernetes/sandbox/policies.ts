/** The two NetworkPolicies that all of proctor's pods in a namespace share. They stay, so that no pod outlives its own. */
import type { V1LabelSelector } from "@kubernetes/client-node";
import { type Api, refused } from "../cluster/api.ts";
import { MANAGED, NETWORK_LABEL } from "../cluster/pods.ts";

interface Policy {
  metadata: { name: string };
  spec: { podSelector?: V1LabelSelector; policyTypes?: string[]; ingress?: object[]; egress?: object[] };
}

/** Where clouds hand out the node's credentials. */
const METADATA = { v4: "169.254.169.254/32", v6: "fd00:ec2::254/128" };
const EVERYWHERE = [
  { namespaceSelector: {} },
  { ipBlock: { cidr: "0.0.0.0/0", except: [METADATA.v4] } },
  { ipBlock: { cidr: "::/0", except: [METADATA.v6] } },
];

/** Google's cloud answers names at that same address. */
const DNS = { ports: ["UDP", "TCP"].map((protocol) => ({ protocol, port: 53 })) };

const POLICIES = (["none", "public"] as const).map((mode) => ({
  apiVersion: "networking.k8s.io/v1",
  kind: "NetworkPolicy",
  metadata: { name: `proctor-${mode}`, labels: MANAGED },
  spec: {
    podSelector: { matchLabels: { [NETWORK_LABEL]: mode } },
    policyTypes: ["Ingress", "Egress"],
    ...mode === "public" && { egress: [{ to: EVERYWHERE }, DNS] },
  },
}));

/** A label of proctor's that differs from pod to pod may have any value. */
export function selectsClosedPods(
  { matchLabels = {}, matchExpressions = [] }: V1LabelSelector = {},
): boolean {
  const labels: Record<string, string> = { ...MANAGED, [NETWORK_LABEL]: "none" };
  const rules = [
    ...matchExpressions,
    ...Object.entries(matchLabels).map(([key, value]) => ({ key, operator: "In", values: [value] })),
  ];
  return rules.every(({ key, operator, values = [] }) => {
    if (!(key in labels) && key.startsWith("proctor.")) return operator !== "DoesNotExist";
    const holds = /Exists?$/.test(operator) ? key in labels : values.includes(labels[key]);
    return holds !== /Not/.test(operator);
  });
}

/** Policies add up, so another one that lets anything through could open a way that no probe tries. */
export async function requirePolicies(api: Api, signal: AbortSignal): Promise<void> {
  const path = api.pathOf("networkpolicies", "apis/networking.k8s.io/v1");
  try {
    const { items } = await api.json<{ items: Policy[] }>("GET", path, { signal });
    const open = items.find(({ spec }) =>
      selectsClosedPods(spec.podSelector) && (spec.egress?.length || spec.ingress?.length)
    );
    if (open) {
      const problem =
        `the NetworkPolicy ${open.metadata.name} in ${api.namespace} would let traffic into or out of a sandbox`;
      const remedy = "give --option sandbox.namespace=NAME for one that is proctor's alone";
      throw api.host.fault("no_isolation", `${problem}; ${remedy}`, { retryable: true, stopsRun: true });
    }
    for (const body of POLICIES) {
      if (items.some(({ metadata }) => metadata.name === body.metadata.name)) continue;
      await api.json("POST", path, { body, signal }).catch((error) =>
        refused(error, 409) || Promise.reject(error)
      );
    }
  } catch (error) {
    throw api.failure("set its network policies", error);
  }
}

import type { V1ResourceQuotaList } from "@kubernetes/client-node";
import type { Finding } from "../../core/plugin.ts";
import type { Backend } from "./backend.ts";
import { describeTargets } from "./sandbox/isolation.ts";

const USUAL_IMAGE = "busybox:stable";

/** The Role of the manual. */
const RIGHTS = [
  { resource: "pods", verbs: ["create", "get", "list", "watch", "patch", "delete"] },
  { resource: "pods", subresource: "exec", verbs: ["create", "get"] },
  { resource: "pods", subresource: "log", verbs: ["get"] },
  { resource: "resourcequotas", verbs: ["list"] },
  { group: "networking.k8s.io", resource: "networkpolicies", verbs: ["create", "list"] },
];

type Check = () => Promise<Omit<Finding, "name">>;
const ok = (detail: string) => ({ status: "ok", detail }) as const;
const warning = (detail: string) => ({ status: "warning", detail }) as const;

async function missingRights({ api }: Backend, signal: AbortSignal): Promise<string[]> {
  const asked = RIGHTS.flatMap(({ verbs, ...what }) =>
    verbs.map((verb) => ({ ...what, verb, namespace: api.namespace }))
  );
  const answers = await Promise.all(
    asked.map((resourceAttributes) =>
      api.json<{ status: { allowed: boolean } }>(
        "POST",
        "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
        {
          body: { spec: { resourceAttributes } },
          signal,
        },
      )
    ),
  );
  return asked.filter((_, at) => !answers[at].status.allowed)
    .map(({ verb, resource, subresource }) => `${verb} ${resource}${subresource ? `/${subresource}` : ""}`);
}

export async function diagnose(
  backend: Backend,
  image: string | undefined,
  signal: AbortSignal,
): Promise<Finding[]> {
  const { api, shelf } = backend;
  const checks: Record<string, Check> = {
    "kubernetes": async () =>
      ok(`${await backend.version(signal)} at ${api.server}, namespace ${api.namespace}`),
    async "rights"() {
      const missing = await missingRights(backend, signal);
      if (!missing.length) return ok("all that proctor needs");
      return {
        status: "failed",
        detail: `it may not ${missing.join(", ")}; grant the Role of docs/kubernetes.md`,
      };
    },
    async "quota"() {
      const { items } = await api.json<V1ResourceQuotaList>("GET", api.pathOf("resourcequotas"), { signal });
      const rows = items.flatMap(({ status }) =>
        Object.entries(status?.hard ?? {}).map(([name, hard]) => ({
          name,
          hard,
          used: status!.used?.[name] ?? "0",
        }))
      ).filter(({ name }) => /pods|cpu|memory|ephemeral/.test(name));
      const detail = rows.map(({ name, used, hard }) => `${name} ${used} of ${hard}`).join(", ") || "none";
      return rows.some(({ used, hard }) => used === hard)
        ? warning(`${detail}; pods will wait until there is room`)
        : ok(detail);
    },
    async "pod security"() {
      await backend.admits(false, signal);
      return await backend.admits(true, signal).then(() => ok("pods may run as root"), (error) => {
        if (error.code !== "pod_security") throw error;
        return ok("restricted, so tasks that need root, such as Harbor's, are refused");
      });
    },
    ...shelf && { "registry": async () => (await shelf.tryPush(signal), ok(`${shelf.name} takes images`)) },
    "isolation": () =>
      backend.proveIsolation({ ref: image ?? USUAL_IMAGE }, signal).then(
        (targets) => ok(`a pod reaches ${describeTargets(targets)} until a policy denies it`),
        (error) => {
          if (image || !/^(image_|registry)/.test(error.code)) throw error;
          return warning(`not checked, as ${USUAL_IMAGE} could not be pulled; name an image with --image`);
        },
      ),
  };
  const findings: Finding[] = [];
  for (const [name, check] of Object.entries(checks)) {
    const found = await check().catch((error) => {
      signal.throwIfAborted();
      return { status: "failed", detail: (api.failure("answer", error) as Error).message } as const;
    });
    findings.push({ name, ...found });
    if (found.status === "failed" && name === "rights") break;
  }
  return findings;
}

/** Reads from a pod's state why it is of no more use. */
import type { V1ContainerStatus, V1Pod } from "@kubernetes/client-node";
import type { Host } from "../../../core/plugin.ts";

export const MAIN = "main";
/** Copies the image's folders that the sandbox's user must own. */
export const SEED = "seed";
/** Holds a task's services back until their network is proved and their files are in place. */
export const GATE = "gate";

const NO_SUCH_IMAGE =
  /not ?found|unknown|denied|unauthorized|forbidden|authoriz|no match for platform|\b40[134]\b/i;

const PASSING = /timeout|timed out|connection re|too many requests|\b(429|5\d\d) [A-Z]/i;

export function statusesOf({ status }: V1Pod): V1ContainerStatus[] {
  return [...status?.initContainerStatuses ?? [], ...status?.containerStatuses ?? []];
}

export const statusOf = (pod: V1Pod, container: string) =>
  statusesOf(pod).find(({ name }) => name === container);

export const conditionOf = (pod: V1Pod, wanted: string) =>
  pod.status?.conditions?.find(({ type }) => type === wanted);

export const oneLine = (text = "") => text.trim().replace(/\s*\n\s*/g, " | ").slice(-600);

function ofPod(pod: V1Pod, host: Host): Error | undefined {
  const { name, deletionTimestamp } = pod.metadata!;
  const lost = (code: string, what: string, remedy = "try again with --retries or resume") =>
    host.fault(code, `the pod ${name} ${what}; ${remedy}`, { retryable: true });
  const { phase, reason, message } = pod.status ?? {};
  const target = conditionOf(pod, "DisruptionTarget");
  const disruption = target?.status === "True" ? target : undefined;
  // Only the cluster's controller sets the one without the other, and only when the node has stopped answering.
  const isCutOff = conditionOf(pod, "Ready")?.status === "False" &&
    conditionOf(pod, "ContainersReady")?.status === "True";
  if (isCutOff || /^DeletionBy/.test(disruption?.reason ?? "")) {
    return lost("node_lost", `lost its node ${pod.spec?.nodeName}`);
  }
  if (reason === "DeadlineExceeded") return lost("sandbox_lost", "outlived its time");
  if (disruption || phase === "Failed" && reason) {
    return lost("pod_evicted", `was evicted (${oneLine(message || disruption?.message || reason)})`);
  }
  if (deletionTimestamp) return lost("sandbox_lost", "was deleted while it was in use");
}

function ofContainer(
  { name, image, state, lastState }: V1ContainerStatus,
  pod: V1Pod,
  host: Host,
): Error | undefined {
  const { waiting, terminated } = state ?? {};
  const said = oneLine(waiting?.message ?? terminated?.message);
  if (/ErrImage|ImagePullBackOff|InvalidImageName/.test(waiting?.reason ?? "")) {
    // The kubelet limits its own pulls, and tries again. An older one does not say why it backs off.
    if (/QPS exceeded/.test(said) || /^Back-off pulling image "[^"]*"$/.test(said)) return;
    const isMissing = NO_SUCH_IMAGE.test(said) && !PASSING.test(said) ||
      waiting!.reason === "InvalidImageName";
    const remedy = isMissing
      ? "check its name and sandbox.pull_secrets, or give sandbox.registry for an image that only Docker has"
      : "check its name and the nodes' way to its registry, or give sandbox.registry for an image that only Docker has";
    const message = `the cluster could not pull ${image} (${said}); ${remedy}`;
    return host.fault(isMissing ? "image_missing" : "image_pull", message, { retryable: !isMissing });
  }
  if (/^CreateContainer/.test(waiting?.reason ?? "")) {
    return host.fault("sandbox", `the cluster could not start ${image} (${said}); see the node's log`, {
      retryable: true,
    });
  }
  if ((terminated ?? lastState?.terminated)?.reason === "OOMKilled") {
    const own = [...pod.spec?.initContainers ?? [], ...pod.spec?.containers ?? []].find((each) =>
      each.name === name
    );
    const problem = `the container ${name} ran out of memory, with a limit of ${
      own?.resources?.limits?.memory ?? "none"
    }`;
    return host.fault("out_of_memory", `${problem}; raise the task's limit, or sandbox.request_memory_mb`);
  }
  if (!terminated || ![MAIN, SEED, GATE].includes(name) || name !== MAIN && !terminated.exitCode) return;
  if (/"\/bin\/sh"|has no sleep/.test(said)) {
    return host.fault("bad_image", "the image has no /bin/sh or no sleep that can be run; add them to it");
  }
  if (/exec format error/.test(said)) {
    const remedy = "give sandbox.node_selector=kubernetes.io/arch=ARCH";
    return host.fault("image_platform", `the image is for another processor than the node's; ${remedy}`);
  }
  if (name === SEED && terminated.exitCode < 128) {
    const problem = `the sandbox's user could not copy the image's workspace (${said})`;
    return host.fault("bad_image", `${problem}; make it readable to that user`);
  }
  const problem = `the pod ${pod.metadata!.name} stopped with exit code ${terminated.exitCode}${
    said && ` (${said})`
  }`;
  return host.fault("sandbox_lost", `${problem}; try again with --retries or resume`, { retryable: true });
}

export function troubleOf(pod: V1Pod, host: Host): Error | undefined {
  return ofPod(pod, host) ?? statusesOf(pod).map((status) => ofContainer(status, pod, host)).find(Boolean);
}

import type { Order, Pods } from "../cluster/pods.ts";
import { MAIN, statusOf } from "../cluster/trouble.ts";
import type { Settings } from "../settings.ts";
import { Container } from "../shell/container.ts";
import { podSpecOf } from "./manifest.ts";

const ERRAND_SECONDS = 600;

export interface Errand extends Pick<Order, "owner" | "network"> {
  image: string;
  architecture?: string;
  rootPowers?: boolean;
}

export function orderOf(
  { image, architecture, rootPowers = false, ...rest }: Errand,
  settings: Settings,
): Order {
  const id = rootPowers ? 0 : 65534;
  const spec = podSpecOf({
    image,
    architecture,
    identity: { uid: id, gid: id, rootPowers },
    limits: { cpus: 0.5, memory_mb: 128 },
    lifetimeSeconds: settings.wait_seconds + ERRAND_SECONDS,
    copied: [],
    resolvesNames: true,
  }, settings);
  return { role: "probe", spec, ...rest };
}

/** Lends a small pod for a job of our own, once its container has started or has failed to. */
export async function onErrand<T>(
  pods: Pods,
  settings: Settings,
  errand: Errand,
  signal: AbortSignal,
  use: (container: Container) => Promise<T>,
): Promise<T> {
  const pod = await pods.create(orderOf(errand, settings), signal);
  const container = new Container(pod);
  try {
    await pod.started((state) => statusOf(state, MAIN)?.imageID, settings.wait_seconds, signal);
    return await use(container);
  } finally {
    await pod.remove(() => container.end());
  }
}

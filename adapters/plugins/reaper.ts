import type { Call, ListedSandbox, Removal, SandboxProvider } from "../../core/plugin.ts";
import { isAlive } from "../host/process.ts";

const AT_ONCE = 16;

export interface Reaped {
  orphans: (ListedSandbox & { removal?: Removal })[];
  spared: ListedSandbox[];
}

export interface ReapOptions {
  /** Only this run's sandboxes. */
  runId?: string;
  /** The caller holds that run's lock, so a sandbox that another machine made for it is an orphan too. */
  holdsRun?: boolean;
  dryRun?: boolean;
}

/** Whether its proctor still runs. One on another machine cannot be asked, and counts until the sandbox expires. */
export function isInUse({ owner, expiresAt }: ListedSandbox): boolean {
  return isAlive(owner.process) ?? Date.parse(expiresAt) > Date.now();
}

/** Removes the sandboxes whose proctor is dead. A backend that cannot list has none. */
export async function reap(
  provider: SandboxProvider,
  call: Call,
  options: ReapOptions = {},
): Promise<Reaped> {
  const { runId, holdsRun, dryRun } = options;
  const reaped: Reaped = { orphans: [], spared: [] };
  for (const sandbox of await provider.list?.(call) ?? []) {
    const { run_id, process } = sandbox.owner;
    // A run may have been killed while its backend made a check.
    if (runId !== undefined && run_id !== runId && !(holdsRun && run_id === "")) continue;
    const inUse = holdsRun && run_id ? isAlive(process) : isInUse(sandbox);
    reaped[inUse ? "spared" : "orphans"].push({ ...sandbox });
  }
  const queue = (dryRun ? [] : reaped.orphans).values();
  await Promise.all(Array.from({ length: AT_ONCE }, async () => {
    for (const orphan of queue) orphan.removal = await provider.remove!(orphan.id, call);
  }));
  return reaped;
}

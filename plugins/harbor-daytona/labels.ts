import type { ListedSandbox, Owner } from "../../core/plugin.ts";

type Labelled = { id: string; labels?: Record<string, string> };

/** Mogil Bench's labels, so that either tool's reaper clears up after both. */
export const MANAGED = { "harbor.managed": "true", "mogil.managed": "true" };

export function labelsFor(owner: Owner, expiresAt: Date): Record<string, string> {
  return {
    ...MANAGED,
    "mogil.attempt": owner.attempt_id,
    "mogil.expires_at": expiresAt.toISOString().replace("Z", "+00:00"),
    "proctor.run": owner.run_id,
    "proctor.process": owner.process,
  };
}

export function bears({ labels }: Labelled, wanted: Record<string, string>): boolean {
  return Object.entries(wanted).every(([name, value]) => labels?.[name] === value);
}

/** A time without a zone is ambiguous, so it never counts as past. */
export function isExpired(sandbox: Labelled): boolean {
  const expiry = sandbox.labels?.["mogil.expires_at"] ?? "";
  return bears(sandbox, MANAGED) && /[T ].*(Z|[+-]\d\d:\d\d)$/.test(expiry) &&
    Date.parse(expiry) <= Date.now();
}

/** Undefined for a sandbox that proctor did not make. */
export function listed(sandbox: Labelled): ListedSandbox | undefined {
  const { id, labels = {} } = sandbox;
  if (!bears(sandbox, MANAGED) || !labels["proctor.run"]) return undefined;
  const owner = {
    run_id: labels["proctor.run"],
    attempt_id: labels["mogil.attempt"],
    process: labels["proctor.process"],
  };
  return { id, owner, expiresAt: labels["mogil.expires_at"] };
}

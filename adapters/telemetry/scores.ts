import type { Langfuse } from "./destinations.ts";

export interface LangfuseScore {
  /** Sending an id again updates its score. */
  id: string;
  traceId: string;
  name: string;
  value: number;
  comment: string;
  metadata: Record<string, string | number>;
}

const TIMEOUT_MS = 5_000;

export async function postScore(
  langfuse: Langfuse,
  score: LangfuseScore,
  signal: AbortSignal,
): Promise<void> {
  const response = await fetch(`${langfuse.baseUrl}/api/public/scores`, {
    method: "POST",
    headers: { authorization: langfuse.authorization, "content-type": "application/json" },
    body: JSON.stringify({ ...score, dataType: "NUMERIC" }),
    redirect: "manual",
    signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
  });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
}

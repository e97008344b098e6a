import { statfs } from "node:fs/promises";
import type { Api } from "./api.ts";

export interface EngineInfo {
  ServerVersion: string;
  OSType: string;
  Architecture: string;
  NCPU: number;
  MemTotal: number;
  MemoryLimit: boolean;
  CpuCfsQuota: boolean;
  PidsLimit: boolean;
  CgroupVersion?: string;
  DockerRootDir: string;
}

export const gigabytes = (bytes: number) => `${(bytes / 1e9).toFixed(1)} GB`;

/** The room left for images. The Engine API does not tell, so it is known only for an engine on this machine. */
export async function freeBytes(api: Api, info: EngineInfo): Promise<number | undefined> {
  if (!api.endpoint.address.startsWith("unix://")) return undefined;
  const disk = await statfs(info.DockerRootDir).catch(() => undefined);
  return disk && disk.bavail * disk.bsize;
}

export async function requireRoom(api: Api, neededGb: number, action: string, signal: AbortSignal) {
  const info = await api.json<EngineInfo>("GET", "/info", { signal });
  const free = await freeBytes(api, info);
  if (free === undefined || free >= neededGb * 1e9) return;
  throw api.host.fault(
    "disk_full",
    `${info.DockerRootDir} has ${gigabytes(free)} free, less than the ${neededGb} GB wanted to ${action}; ` +
      "run `proctor sandbox prune`, or lower --option sandbox.min_free_gb",
    { retryable: true },
  );
}

import type { Call, Finding } from "../../core/plugin.ts";
import type { Api } from "./api.ts";
import { type EngineInfo, freeBytes, gigabytes } from "./disk.ts";
import { EMULATION_REMEDY, PLATFORMS, tryPlatform } from "./emulation.ts";

export async function diagnose(api: Api, { options, signal }: Call): Promise<Finding[]> {
  const info = await api.json<EngineInfo>("GET", "/info", { signal });
  const size = `${info.NCPU} CPUs, ${gigabytes(info.MemTotal)} of memory`;
  const detail = `${info.ServerVersion} at ${api.endpoint.address}, API ${api.version}, ${size}`;
  const findings: Finding[] = [{ name: "docker", status: "ok", detail }];
  const add = (name: string, status: Finding["status"], detail: string) =>
    findings.push({ name, status, detail });

  const native = `${info.OSType}/${
    { x86_64: "amd64", aarch64: "arm64" }[info.Architecture] ?? info.Architecture
  }`;
  for (const platform of PLATFORMS) {
    const problem = await tryPlatform(api, platform);
    if (platform === native) {
      if (problem) add("containers", "failed", `${platform} does not run (${problem}); see the engine's log`);
      else add("containers", "ok", `${platform} runs natively`);
    } else if (problem) add("emulation", "warning", `${platform} images cannot run; ${EMULATION_REMEDY}`);
    else add("emulation", "ok", `${platform} images run emulated, and so more slowly`);
  }

  const limits = { memory: info.MemoryLimit, CPU: info.CpuCfsQuota, processes: info.PidsLimit };
  const lacking = Object.entries(limits).filter(([, enforced]) => !enforced).map(([name]) => name);
  if (lacking.length) {
    add("limits", "warning", `none on ${lacking.join(", ")}; enable those cgroup controllers`);
  } else add("limits", "ok", `memory, CPU and processes are limited (cgroup v${info.CgroupVersion ?? 1})`);

  const free = await freeBytes(api, info);
  if (free !== undefined) {
    const room = `${gigabytes(free)} free in ${info.DockerRootDir}`;
    if (free >= Number(options.min_free_gb) * 1e9) add("image disk", "ok", room);
    else add("image disk", "warning", `${room}, too little to pull or build; run \`proctor sandbox prune\``);
  }
  return findings;
}

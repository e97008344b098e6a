import type { Service } from "../../../core/plugin.ts";
import type { Config } from "../images/format.ts";

const USUAL = { intervalMs: 30_000, timeoutMs: 30_000, retries: 3 };

export interface Health {
  argv: string[];
  timeoutMs: number;
  /** How long it may fail before Docker would call the container unhealthy. */
  patienceMs: number;
}

/** How a service starts, over its image's settings. An entrypoint of its own also drops the image's command. */
export function startOf(service: Service, { config: image }: Config): { argv: string[]; health?: Health } {
  const { entrypoint, command, healthcheck: own = {} } = service;
  const argv = [...entrypoint ?? image?.Entrypoint ?? [], ...command ?? (entrypoint ? [] : image?.Cmd ?? [])];
  const base = image?.Healthcheck ?? {};
  const [kind = "", ...words] = own.test ?? base.Test ?? [];
  if (!kind.startsWith("CMD")) return { argv };
  const ms = (given?: number, nanoseconds = 0) => given || Math.ceil(nanoseconds / 1e6);
  const intervalMs = ms(own.interval_ms, base.Interval) || USUAL.intervalMs;
  return {
    argv,
    health: {
      argv: kind === "CMD-SHELL" ? ["/bin/sh", "-c", words.join(" ")] : words,
      timeoutMs: ms(own.timeout_ms, base.Timeout) || USUAL.timeoutMs,
      patienceMs: ms(own.start_period_ms, base.StartPeriod) +
        intervalMs * (own.retries || base.Retries || USUAL.retries),
    },
  };
}

import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const KILL_TIMEOUT_MS = 10_000;

/**
 * Starts a command, given a mark and the argv. The mark is set as the limit on file locks, which Linux ignores:
 * every descendant inherits it, through `setsid` and `env -i` alike, and it adds nothing to the environment.
 */
export const LAUNCHER = `
ulimit -S -x "$1" 2>/dev/null || ulimit -S -w "$1" 2>/dev/null
unset PWD OLDPWD SHLVL
shift
exec "$@"`;

/** Sends SIGKILL, to a group if `pid` is negative. False when there is nothing there. */
export function kill(pid: number, signal: "SIGKILL" | 0 = "SIGKILL"): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}

/** Kills the processes whose mark matches, and says whether they are gone. Other systems than Linux show no marks. */
export async function killMarked(matches: (mark: string) => boolean): Promise<boolean> {
  if (process.platform !== "linux") return true;
  for (const deadline = Date.now() + KILL_TIMEOUT_MS; Date.now() < deadline; await sleep(5)) {
    const living = readdirSync("/proc").filter((pid) => {
      const mark = /^\d+$/.test(pid) && /^Max file locks +(\d+)/m.exec(about(pid, "limits"))?.[1];
      return mark && matches(mark) && kill(Number(pid)) && /^State:\s+[^ZX\s]/m.test(about(pid, "status"));
    });
    if (!living.length) return true;
  }
  return false;
}

/** Empty once the process has ended. */
function about(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

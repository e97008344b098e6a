import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { errnoOf } from "../../core/fault.ts";
import { sha256 } from "../../core/json.ts";

/** Hashed, because the identity is stored in labels and locks that others may see. */
const hostId = (): string => sha256(hostname()).slice(0, 12);

/** Tells a process from a later one with the same id. Empty where the system does not say; `dead` for a zombie. */
function startOf(pid: number): string {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, "latin1").replace(/^.*\) /s, "").split(" ");
    return fields[0] === "Z" ? "dead" : fields[19];
  } catch {
    return "";
  }
}

export function processIdentity(): string {
  return `${hostId()}.${process.pid}.${startOf(process.pid)}`;
}

/** Undefined when the process ran on another machine. */
export function isAlive(identity: string): boolean | undefined {
  const [host, pid, start] = identity.split(".");
  if (host !== hostId() || !(Number(pid) > 0)) return undefined;
  try {
    process.kill(Number(pid), 0);
  } catch (error) {
    if (errnoOf(error) === "ESRCH") return false;
  }
  return [start, ""].includes(startOf(Number(pid)));
}

import type { ExecRequest, ExecStatus } from "../../../core/plugin.ts";
import { type Account, accountOf } from "./accounts.ts";
import { type Container, NoShell } from "./container.ts";
import { ACCOUNTS, BECOME, CAN_BECOME, LAUNCH, quote, withArguments } from "./scripts.ts";

const NOT_STARTED = 126;
/** The longest delay that a timer takes. */
const LONGEST_MS = 2 ** 31 - 1;

/** What commands get, unless they ask for something else. */
export interface Defaults {
  /** It goes over each command's stream, so neither the pod's spec nor a snapshot holds it. */
  env: Record<string, string>;
  /** `task` leaves HOME as it is. The others replace one that cannot be written. */
  homeFrom: "task" | "image" | "user";
  /** Present where the container runs as root and may change users. */
  users?: { own: string; image: string; keepsHome: boolean };
}

type Command = Pick<ExecRequest, "argv" | "cwd" | "env" | "root" | "user">;

/** Runs a task's and a solver's commands in one container. */
export class Commands {
  readonly #accounts = new Map<string, Account>();
  #memoryKills = 0;

  constructor(readonly container: Container, private readonly defaults: Defaults) {}

  async exec(request: ExecRequest): Promise<ExecStatus> {
    const { stdin, stdout, stderr } = request;
    request.signal.throwIfAborted();
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), Math.min(request.timeoutMs, LONGEST_MS));
    const before = this.#memoryKills;
    let exitCode: number | null = null;
    try {
      const signal = AbortSignal.any([request.signal, late.signal]);
      const ending = await this.container.run({
        script: await this.scriptFor(request),
        stdin,
        stdout,
        stderr,
        signal,
      });
      [exitCode, this.#memoryKills] = [ending.exitCode, Math.max(this.#memoryKills, ending.memoryKills)];
    } catch (error) {
      if (error instanceof NoShell) {
        await stderr(new TextEncoder().encode(`${error.message}\n`));
        return { exitCode: NOT_STARTED, timedOut: false };
      }
      request.signal.throwIfAborted();
      if (!late.signal.aborted || error !== late.signal.reason) throw error;
      this.#memoryKills = (await this.container.run({ script: "", signal: request.signal })).memoryKills;
    } finally {
      clearTimeout(timer);
    }
    return { exitCode, timedOut: exitCode === null, ...this.#memoryKills > before && { outOfMemory: true } };
  }

  /** A script that ends by becoming the command. */
  async scriptFor({ argv, cwd, env: added, root, user }: Command): Promise<string> {
    const { users } = this.defaults;
    const env = { ...this.defaults.env, ...added };
    const account = users && !root
      ? await this.accountOf(user === null ? users.image : user ?? users.own)
      : undefined;
    const isOther = account && (account.uid || account.gid);
    const home = isOther && !users!.keepsHome && { HOME: account.home || "/" };
    const pairs = Object.entries({ ...home, ...env }).map((pair) => pair.join("="));
    const { plain = [], odd } = Object.groupBy(pairs, (pair) => /^[a-z_]\w*=/i.test(pair) ? "plain" : "odd");
    const exports = plain.map((pair) => `export ${quote(pair)}\n`).join("");
    const args = [
      cwd,
      "HOME" in env ? "task" : this.defaults.homeFrom,
      ...odd ? ["env", ...odd] : [],
      ...argv,
    ];
    if (!isOther) return exports + withArguments(args, LAUNCH);
    const who = [account.uid, account.gid, account.groups, account.name].map(String);
    return exports + withArguments([...who, "/bin/sh", "-c", LAUNCH, "sh", ...args], BECOME);
  }

  async accountOf(user: string): Promise<Account> {
    if (/^(0|root|)(:(0|root))?$/.test(user)) return accountOf("0:0", "")!;
    if (this.#accounts.has(user)) return this.#accounts.get(user)!;
    const { container } = this;
    const { host } = container.pod.api;
    const account = accountOf(user, (await container.script(ACCOUNTS)).stdout.toString());
    if (!account) throw host.fault("bad_image", `the image has no user "${user}"; add it, or give UID:GID`);
    if ((await container.script(CAN_BECOME, [account.name])).exitCode) {
      throw host.fault(
        "bad_image",
        `the image has no program with which to become "${user}"; add setpriv to it`,
      );
    }
    this.#accounts.set(user, account);
    return account;
  }
}

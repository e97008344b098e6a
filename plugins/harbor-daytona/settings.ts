import type { Secret } from "@daytona/api-client";
import type { Host, Options, OptionSpecs } from "../../core/plugin.ts";
import { allowing, type Client } from "./client.ts";

export const OPTIONS: OptionSpecs = {
  secret_refs: {
    type: "map",
    description: "VARIABLE=ref:NAME for each organization secret that the solver's sandbox gets",
  },
  secret_hosts: { type: "map", description: "NAME=HOST for each secret that must allow exactly that host" },
  allowed_hosts: { type: "list", description: "The hosts that a solver may reach when its task allows none" },
  max_lifetime_minutes: {
    type: "number",
    description:
      "When Daytona destroys a sandbox, whatever it is doing. By default, soon after its time limit",
    min: 5,
    max: 1440,
  },
  programs: { type: "list", description: "Programs that must answer --version in every sandbox" },
};

export interface Settings {
  /** From a variable's name to a secret's name. */
  secrets: Record<string, string>;
  secretHosts: Record<string, string>;
  allowedHosts: string[];
  lifetimeMinutes?: number;
  programs: string[];
}

export function settingsOf(options: Options, host: Host): Settings {
  const references = Object.entries((options.secret_refs ?? {}) as Record<string, unknown>);
  const secrets = references.map(([variable, reference]) => {
    const name = /^ref:([A-Za-z0-9][\w.-]*)$/.exec(String(reference))?.[1];
    if (name && /^[A-Z][A-Z0-9_]*$/.test(variable)) return [variable, name];
    host.secret(String(reference));
    const remedy = "write VARIABLE=ref:NAME, with a secret's name and never its value";
    throw host.fault("bad_option", `option "secret_refs" of harbor-daytona is malformed; ${remedy}`);
  });
  return {
    secrets: Object.fromEntries(secrets),
    secretHosts: (options.secret_hosts ?? {}) as Record<string, string>,
    allowedHosts: ((options.allowed_hosts ?? []) as unknown[]).map(String),
    lifetimeMinutes: options.max_lifetime_minutes as number | undefined,
    programs: ((options.programs ?? []) as unknown[]).map(String),
  };
}

/** Checks names and hosts. Daytona never gives out a secret's value. */
export async function checkSecrets(client: Client, { secrets, secretHosts }: Settings, signal: AbortSignal) {
  const { host } = client;
  const refuse = (message: string) => host.fault("daytona_secret", message);
  for (const variable of Object.keys(secrets)) {
    if (!host.env[variable]) continue;
    throw refuse(
      `${variable} is set here, but on Daytona a key travels only as a secret reference; unset it`,
    );
  }
  const wanted = new Set([...Object.values(secrets), ...Object.keys(secretHosts)]);
  if (!wanted.size) return;
  const listing = Array.fromAsync(client.pages<Secret>("/secret/paginated", { signal }));
  const inventory = await (Object.keys(secretHosts).length ? listing : listing.catch(allowing(403)));
  if (!inventory) return host.progress("this Daytona key may not list secrets, so their hosts go unchecked");
  for (const name of wanted) {
    const [secret, twin] = inventory.filter((secret) => secret.name === name);
    const exact = Object.hasOwn(secretHosts, name) ? secretHosts[name] : undefined;
    const remedy = `restrict it to ${exact ?? "the model's host"} in Daytona's dashboard`;
    if (!secret) {
      throw refuse(`the Daytona organization has no secret named ${name}; create it, and ${remedy}`);
    }
    if (twin) throw refuse(`the Daytona organization has several secrets named ${name}; keep one`);
    if (!secret.hosts?.length || secret.hosts.includes("*")) {
      throw refuse(`the Daytona secret ${name} may be sent to any host; ${remedy}`);
    }
    if (exact && secret.hosts.join() !== exact) {
      throw refuse(`the Daytona secret ${name} may be sent to ${secret.hosts.join(", ")}; ${remedy}`);
    }
  }
}

import { Buffer } from "node:buffer";
import { execFile } from "node:child_process";
import type { Host, Login as Credentials } from "../../core/plugin.ts";
import { type ClientConfig, type Endpoint, readClientConfig } from "./endpoint.ts";

/** The name under which the Docker client files Docker Hub's login. */
const HUB = "https://index.docker.io/v1/";
const HELPER_TIMEOUT_MS = 60_000;

type Login = Credentials & { serveraddress: string };

export function registryOf(ref: string): string {
  const [first, ...rest] = ref.split("/");
  const named = rest.length > 0 && (/[.:]/.test(first) || first === "localhost");
  return named && first !== "docker.io" && first !== "index.docker.io" ? first : HUB;
}

/** The header that gives a pull the user's login to that image's registry, and to no other. */
export async function pullHeaders(host: Host, ref: string): Promise<Record<string, string>> {
  const login = await findLogin(host, readClientConfig(host), registryOf(ref));
  return login ? { "X-Registry-Auth": headerOf(host, login) } : {};
}

/** The login for one registry, under the host name by which BuildKit asks for it. */
export function loginAt(host: Host, registry: string): Promise<Login | undefined> {
  return findLogin(host, readClientConfig(host), registry === "registry-1.docker.io" ? HUB : registry);
}

/** The build arguments that `docker build` makes of the client's proxy settings. No image keeps them. */
export function proxyArguments(host: Host, { address }: Endpoint): Record<string, string> {
  const { proxies } = readClientConfig(host);
  const chosen = proxies?.[address] ?? proxies?.default ?? {};
  return Object.fromEntries(["http", "https", "ftp", "no", "all"].flatMap((kind) => {
    const value = chosen[`${kind}Proxy`];
    if (!value) return [];
    const [, login, password] = /([^/:]*:([^/]+)@)/.exec(value) ?? [];
    for (const secret of [login, password]) if (secret) host.secret(secret);
    return [[`${kind}_proxy`, value], [`${kind.toUpperCase()}_PROXY`, value]];
  }));
}

/** A builder without a session cannot ask, so it gets every login, as it does from the Docker client. */
export async function buildHeaders(host: Host): Promise<Record<string, string>> {
  const config = readClientConfig(host);
  const registries = Object.keys({ ...config.auths, ...config.credHelpers });
  const logins = await Promise.all(registries.map((registry) => findLogin(host, config, registry)));
  const found = logins.flatMap((login) => login ? [[login.serveraddress, login]] : []);
  return found.length ? { "X-Registry-Config": headerOf(host, Object.fromEntries(found)) } : {};
}

function headerOf(host: Host, value: object): string {
  // The engine wants the URL-safe alphabet with padding, which "base64url" leaves out.
  const header = Buffer.from(JSON.stringify(value)).toString("base64").replaceAll("+", "-").replaceAll(
    "/",
    "_",
  );
  host.secret(header);
  return header;
}

async function findLogin(host: Host, config: ClientConfig, registry: string): Promise<Login | undefined> {
  const helper = config.credHelpers?.[registry] ?? config.credsStore;
  const login = (helper && await askHelper(host, helper, registry)) || storedLogin(config, registry);
  for (const secret of [login?.password, login?.identitytoken]) if (secret) host.secret(secret);
  return login;
}

function storedLogin(config: ClientConfig, serveraddress: string): Login | undefined {
  const hostOf = (address: string) => address.replace(/^https?:\/\//, "").split("/")[0];
  const entry = Object.entries(config.auths ?? {}).find(([name]) => hostOf(name) === hostOf(serveraddress))
    ?.[1];
  if (!entry) return undefined;
  const pair = /^([^:]*):(.*)$/s.exec(Buffer.from(entry.auth ?? "", "base64").toString());
  const [username, password] = pair ? pair.slice(1) : [entry.username, entry.password];
  const { identitytoken } = entry;
  return password || identitytoken ? { serveraddress, username, password, identitytoken } : undefined;
}

/** A helper that fails is noted and passed over, since a public image needs no login. */
async function askHelper(host: Host, helper: string, serveraddress: string): Promise<Login | undefined> {
  const program = `docker-credential-${helper}`;
  const { error, stdout } = await new Promise<{ error: Error | null; stdout: string }>((resolve) => {
    const options = { env: host.env, timeout: HELPER_TIMEOUT_MS };
    const child = execFile(program, ["get"], options, (error, stdout) => resolve({ error, stdout }));
    child.stdin?.on("error", () => {}).end(serveraddress);
  });
  if (error && /credentials not found/i.test(stdout)) return undefined;
  try {
    const { Username, Secret } = JSON.parse(stdout);
    return Username === "<token>"
      ? { serveraddress, identitytoken: Secret }
      : { serveraddress, username: Username, password: Secret };
  } catch {
    host.progress(`${program} gave no login for ${serveraddress}; going on without one`);
  }
}

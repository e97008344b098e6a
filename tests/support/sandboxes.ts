import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { createServer as createSecureServer } from "node:tls";
import { Subject } from "../../adapters/conformance/probe.ts";
import { textFile } from "../../adapters/conformance/small_task.ts";
import { processIdentity } from "../../adapters/host/process.ts";
import { folderForPlugin } from "../../adapters/host/temporary.ts";
import { condaToolkit } from "../../adapters/toolkits/conda.ts";
import { Fault } from "../../core/fault.ts";
import { packTar } from "../../core/files/tar.ts";
import { resolveOptions } from "../../core/options.ts";
import dockerPlugin from "../../plugins/harbor-docker/mod.ts";
import { CACHE_DIR } from "./cli.ts";
import { docker } from "./needs.ts";

export const NEVER = new AbortController().signal;

/** A plugin's one sandbox provider, and what it told its host. */
export function providerOf(plugin, { env = {}, cacheDir = CACHE_DIR, options = {} } = {}) {
  const [secrets, progress] = [[], []];
  const host = {
    version: "0",
    process: processIdentity(),
    env: { ...process.env, ...env },
    cacheDir,
    fault: (...args) => new Fault(...args),
    secret: (value) => secrets.push(value),
    progress: (line) => progress.push(line),
    temporaryFolder: folderForPlugin,
    condaToolkit: (recipe, signal) => condaToolkit(recipe, host, signal),
  };
  const [provider] = Object.values(plugin(host).sandboxes);
  const call = { options: resolveOptions(provider.options, options, "the sandbox"), signal: NEVER };
  return { provider, call, secrets, progress };
}

/** Docker with one image prepared. `open(changes)` gives a probe for `await using`. */
export async function dockerWith(ref, settings) {
  const { provider, call } = providerOf(dockerPlugin, settings);
  const image = await provider.prepareImage({ ref }, call);
  const subject = new Subject(provider, call.options, image);
  return { provider, call, image, open: (changes) => subject.open(new AbortController().signal, changes) };
}

/** What a script prints in a sandbox of an image, as root. */
export async function printedBy(image, script) {
  const { provider, call } = providerOf(dockerPlugin);
  await using probe = await new Subject(provider, call.options, { id: image }).open(NEVER, { user: "0:0" });
  return await probe.text(script);
}

/** A Dockerfile to give to `prepareImage`, whose image no other test shares. Its context has one fixed date. */
export function building(dockerfile, { files = {}, ...settings } = {}) {
  const hash = randomUUID();
  const entries = Object.entries({ Dockerfile: `${dockerfile}\nLABEL unique=${hash}\n`, ...files });
  const context = () => packTar(entries.map((entry) => textFile(...entry)), new Date("2000-01-01"));
  return { dockerfile: "Dockerfile", context, hash, timeoutSeconds: 120, ...settings };
}

/** Such as `{ isPodman: false, major: 28 }`. */
export function engineKind() {
  const { Components, Version } = JSON.parse(docker("version", "--format", "{{json .Server}}").stdout);
  return { isPodman: /podman/i.test(Components[0].Name), major: Number.parseInt(Version) };
}

export function engineSocket() {
  const host = docker("context", "inspect", "--format", "{{.Endpoints.docker.Host}}").stdout.trim();
  return (process.env.DOCKER_HOST ?? host).replace("unix://", "");
}

/** Writes `key.pem`, `cert.pem` and `ca.pem`, for both ends of a connection to loopback, and returns the server's settings. */
export function selfSigned(dir) {
  const request =
    "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem";
  spawnSync("openssl", request.split(" "), { cwd: dir });
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => readFileSync(join(dir, name), "utf8"));
  writeFileSync(join(dir, "ca.pem"), cert);
  return { key, cert, ca: cert, requestCert: true };
}

/** The engine behind a loopback port, which notes each request and can be cut like an engine that dies. */
export async function engineProxy(tls) {
  const path = engineSocket();
  const sockets = new Set();
  const requests = [];
  let isCut = false;
  let holdsEvents = false;
  const relay = (client) => {
    if (isCut) return client.destroy();
    const engine = connect({ path, allowHalfOpen: true });
    client.on("data", (chunk) => requests.push(...String(chunk).match(/^[A-Z]+ \/\S+(?= HTTP)/gm) ?? []));
    client.on("data", (chunk) => {
      if (holdsEvents && /^GET \S+\/events/.test(chunk)) engine.once("data", () => engine.unpipe(client));
    });
    for (const [from, to] of [[client, engine], [engine, client]]) {
      sockets.add(from);
      from.on("error", () => to.destroy()).pipe(to);
    }
  };
  const server = (tls ? createSecureServer : createServer)({ ...tls, allowHalfOpen: true }, relay);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cut = () => {
    isCut = true;
    for (const socket of sockets) socket.destroy();
  };
  return {
    address: `tcp://127.0.0.1:${server.address().port}`,
    requests,
    cut,
    mend: () => isCut = false,
    /** Later subscriptions to the engine's events are answered, but no event arrives. */
    holdEvents: () => holdsEvents = true,
    [Symbol.dispose]: () => (cut(), server.close()),
  };
}

/** Whether the engine is Docker with its default bridge. The Podman of `other_engines.sh` gives no network. */
export const hasBridge = () => !engineKind().isPodman && docker("network", "inspect", "bridge").status === 0;

/** The ids of a run's containers, volumes and networks. */
export function leftOf(run) {
  const lists = [["ps", "-a"], ["volume", "ls"], ["network", "ls"]];
  return lists.map((list) => docker(...list, "-q", "--filter", `label=proctor.run=${run}`).stdout).join("");
}

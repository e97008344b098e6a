import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { spawn, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { textFile } from "../../adapters/conformance/small_task.ts";
import { packTar } from "../../core/files/tar.ts";
import { sha256 } from "../../core/json.ts";
import { writeFiles } from "./cli.ts";
import { docker, IMAGES, testWith } from "./needs.ts";

export const PASSWORD = "p:ss w?rd>>";
export const AUTH = btoa(`ada:${PASSWORD}`);
const TYPE = "application/vnd.docker";

/** Debian's registry, behind a password. */
export async function startRegistry(dir, addr = "127.0.0.1:0") {
  writeFiles(dir, {
    "htpasswd": spawnSync("htpasswd", ["-nbB", "-C", "4", "ada", PASSWORD]).stdout,
    "config.yml": JSON.stringify({
      version: "0.1",
      storage: { filesystem: { rootdirectory: join(dir, "data") } },
      http: { addr },
      auth: { htpasswd: { realm: "test", path: join(dir, "htpasswd") } },
    }),
  });
  const child = spawn("docker-registry", ["serve", join(dir, "config.yml")], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  let log = "";
  const address = await new Promise((resolve, reject) => {
    child.on("exit", () => reject(new Error(log))).stderr.on("data", (chunk) => {
      const found = /listening on ([\d.]+:\d+)/.exec(log += chunk);
      if (found) resolve(found[1]);
    });
  });
  return {
    address,
    publish: (architectures) => publish(address, architectures),
    [Symbol.dispose]: () => child.kill(),
  };
}

/**
 * Stores an image that no engine has seen, for each architecture, under one name. Each holds this machine's
 * busybox, and names its architecture in the file `/arch` and the variable `ARCH`.
 */
async function publish(address, architectures) {
  const send = async (method, path, body, type = "application/octet-stream") => {
    const headers = { "authorization": `Basic ${AUTH}`, "content-type": type };
    const response = await fetch(new URL(path, `http://${address}/v2/team/base/`), { method, body, headers });
    assert.ok(response.ok, await response.text());
    return response.headers.get("location");
  };
  const describe = (mediaType, bytes) => ({
    mediaType,
    size: bytes.length,
    digest: `sha256:${sha256(bytes)}`,
  });
  const blob = async (type, bytes) => {
    await send("PUT", `${await send("POST", "blobs/uploads/")}&digest=sha256:${sha256(bytes)}`, bytes);
    return describe(type, bytes);
  };
  const manifest = async (mediaType, fields, tag) => {
    const bytes = Buffer.from(JSON.stringify({ schemaVersion: 2, mediaType, ...fields }));
    await send("PUT", `manifests/${tag ?? `sha256:${sha256(bytes)}`}`, bytes, mediaType);
    return describe(mediaType, bytes);
  };
  const manifests = await Promise.all(architectures.map(async (architecture) => {
    const layer = Buffer.concat(
      await Array.fromAsync(packTar([
        { path: "bin/sh", kind: "file", mode: 0o755, content: readFileSync("/bin/busybox") },
        textFile("arch", architecture),
        textFile("registry", address),
      ])),
    );
    const platform = { os: "linux", architecture };
    const rootfs = { type: "layers", diff_ids: [`sha256:${sha256(layer)}`] };
    const config = { ...platform, config: { Env: [`ARCH=${architecture}`] }, rootfs, history: [{}] };
    const fields = {
      config: await blob(`${TYPE}.container.image.v1+json`, Buffer.from(JSON.stringify(config))),
      layers: [await blob(`${TYPE}.image.rootfs.diff.tar.gzip`, gzipSync(layer, { level: 1 }))],
    };
    return { ...await manifest(`${TYPE}.distribution.manifest.v2+json`, fields), platform };
  }));
  await manifest(`${TYPE}.distribution.manifest.list.v2+json`, { manifests }, "1");
  return `${address}/team/base:1`;
}

let hasRegistry;
export function registryTest(name, fn) {
  hasRegistry ??= docker("image", "inspect", IMAGES.busybox).status === 0 &&
    ["docker-registry", "htpasswd", "busybox"].every((name) => !spawnSync(name, ["--help"]).error);
  testWith("Docker engine, docker-registry, htpasswd and busybox", hasRegistry, name, fn);
}

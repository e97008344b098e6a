import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { textFile } from "../../../adapters/conformance/small_task.ts";
import { processIdentity } from "../../../adapters/host/process.ts";
import { packTar } from "../../../core/files/tar.ts";
import { docker, dockerTest, IMAGES } from "../../support/needs.ts";
import { dockerWith, engineProxy } from "../../support/sandboxes.ts";

const volumesOf = (name) =>
  docker("volume", "ls", "-q", "--filter", `name=${name}`).stdout.match(/\S+/g) ?? [];

dockerTest("a toolkit whose copy was cut off is reaped with its volume, and a whole one stays", async () => {
  using proxy = await engineProxy();
  const { provider, call, image } = await dockerWith(IMAGES.busybox, { env: { DOCKER_HOST: proxy.address } });
  const owner = { run_id: randomUUID(), attempt_id: "", process: processIdentity() };
  const toolkit = { name: owner.run_id, hash: "1", image: image.id, owner };
  async function* cutOff() {
    yield new Uint8Array(512);
    while (!proxy.requests.some((line) => line.startsWith("PUT"))) await sleep(20);
    proxy.cut();
  }
  await assert.rejects(provider.keepToolkit({ ...toolkit, archive: cutOff }, call), { code: "no_docker" });
  proxy.mend();
  assert.equal(volumesOf(toolkit.name).length, 1);

  const id = await provider.keepToolkit({ ...toolkit, archive: () => packTar([textFile("a", "a")]) }, call);
  const left = (await provider.list(call)).filter((sandbox) => sandbox.owner.run_id === owner.run_id);
  assert.equal(left.length, 1);
  for (const orphan of [left[0].id, id]) {
    assert.equal((await provider.remove(orphan, call)).status, "confirmed");
  }
  assert.equal(volumesOf(toolkit.name).length, 2);
  assert.equal(await provider.findToolkit(toolkit, call), id);
  assert.deepEqual(await provider.pruneImages([id], call), [id]);
  assert.deepEqual(volumesOf(toolkit.name), []);
});

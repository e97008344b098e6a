/** Damages good input at random. Every reader must then give a result or a fault with a cause, and never crash. */
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readConfigurations } from "../../adapters/configurations/read.ts";
import { readParquetRecords } from "../../adapters/datasets/parquet.ts";
import { readPrices } from "../../adapters/formats/prices.ts";
import { EventScrubber } from "../../adapters/gateway/event_stream.ts";
import { applyPatch } from "../../adapters/patch/mod.ts";
import { Fault } from "../../core/fault.ts";
import { textFile } from "../../adapters/conformance/small_task.ts";
import { fileSetOf } from "../../core/files/file_set.ts";
import { parseRewardJson } from "../../core/grading/rewards.ts";
import { Secrets } from "../../core/redaction/secrets.ts";
import { seeded } from "../../core/statistics/random.ts";
import { createProctor } from "../../main.ts";
import { loadKubeconfig } from "../../plugins/kubernetes/cluster/kubeconfig.ts";
import { inFolder } from "./attempts.ts";
import { bundleFiles, LEDGER } from "./bundles.ts";
import { folder, ROOT } from "./cli.ts";
import { harborSamples } from "./harbor_samples.ts";
import { mockPack } from "./runs.ts";

const WORDS = [
  ..."null true [] {} '' \"\" -1 0 1e999 0.5 .nan ~ *a &a <<: ${ $$ \\ \0 \ud800 ../.. / __proto__ constructor"
    .split(" "),
  ...["\n", "\r\n", "\n\n", "- ", ": ", "[null]", '{"a":null}', "@@ -1,9 +0,0 @@\n", "99999999999999999999"],
];

function damaged(good, random) {
  const below = (limit) => Math.floor(random() * limit);
  const pick = (list) => list[below(list.length)];
  const replacing = (pattern) => (text) => {
    const found = pick([...text.matchAll(pattern)]);
    return found
      ? text.slice(0, found.index) + pick(WORDS) + text.slice(found.index + found[0].length)
      : text;
  };
  const edits = [
    // A whole value or word, which keeps most documents well formed.
    replacing(/"[^"\n]*"|\[[^[\]\n]*\]|\{[^{}\n]*\}|\b\d+\b/g),
    replacing(/(?<=[:=] ).+/g),
    replacing(/[\w./-]+/g),
    (text) => text.split("\n").toSpliced(below(text.split("\n").length), 1).join("\n"),
    (text, at) => text.slice(0, at) + text.slice(Math.max(0, at - below(80))),
    (text, at) => text.slice(0, at) + String.fromCharCode(below(256)) + text.slice(at + 1),
    (text, at) => text.slice(0, at),
  ];
  let text = Buffer.from(good).toString("latin1");
  for (let left = 1 + below(3); left--;) text = pick(edits)(text, below(text.length));
  return Buffer.from(text, "latin1");
}

const COMPOSE = `x-base: &base {restart: always}
services:
  main: {depends_on: {store: {condition: service_healthy}}, volumes: ["data:/data:ro"]}
  store:
    <<: *base
    image: "db:\${TAG:-1}"
    command: serve --name "a b"
    environment: [A=1, "B=\${B:+x}"]
    env_file: db.env
    ports: ["80:8000/tcp"]
    tmpfs: [/run]
    ulimits: {nofile: {soft: 1, hard: 2}}
    networks: {default: {aliases: [store]}}
    deploy: {resources: {limits: {cpus: "0.5", memory: 1g}}}
    healthcheck: {test: [CMD, "true"], interval: 1m30s, retries: 3}
volumes: {data: {}}
`;
const KUBECONFIG = `current-context: a
clusters: [{name: a, cluster: {server: "https://a.invalid", certificate-authority: ca.pem}}]
users:
  - name: a
    user: {tokenFile: token, exec: {command: ./login, env: [{name: A, value: b}]}}
contexts: [{name: a, context: {cluster: a, user: a}}]
`;

/** Tries `rounds` damaged forms of each input, and gives how many were accepted and how many refused. */
export async function fuzz({ rounds, seed }) {
  const frozen = (path) => readFileSync(join(ROOT, "tests/frozen", path));
  const samples = harborSamples("image");
  const files = {
    ...inFolder("bundle", bundleFiles()),
    ...inFolder("steps", samples.steps.files),
    ...inFolder("served", {
      ...samples["service-artifact"].files,
      "environment/docker-compose.yaml": COMPOSE,
    }),
    "served/environment/db.env": 'A=1\nexport B="two\\nlines" # note\nC=${A}\n',
    "pack.yaml": mockPack(2),
    "rows.jsonl": frozen("rows-1/rows.jsonl"),
    "rows.parquet": readFileSync(join(ROOT, "tests/support/rows.parquet")),
    "predictions.jsonl": `${JSON.stringify({ instance_id: "ledger", model_patch: LEDGER.patch })}\n`,
    "prices.json": frozen("cost-1/prices.json"),
    "c.yaml": frozen("configurations-1/configurations.yaml"),
    "guide.md": "Be brief.\n",
    "skills/run-tests/SKILL.md": frozen("configurations-1/skills/run-tests/SKILL.md"),
    "fix.diff": LEDGER.patch,
    "reward.json": '{"reward": 1, "speed": 0.5, "built": true}',
    "events":
      'event: a\ndata: {"delta": {"text": "sk-"}}\n\ndata: {"choices": [{"delta": {"content": "a"}}]}\n\ndata: [DONE]\n\n',
    "kubeconfig": KUBECONFIG,
  };
  using dir = folder(files);
  const at = (path) => join(dir.path, path);
  await using proctor = await createProctor({ runsDir: at("runs") });
  const planning = (target, more = { solver: "null" }) => () =>
    proctor.run({ targets: [at(target)], dryRun: true, ...more });
  const base = fileSetOf([textFile("ledger.py", LEDGER.broken)]);
  const readers = {
    "bundle/task.json": planning("bundle"),
    "steps/task.toml": planning("steps"),
    "served/task.toml": planning("served"),
    "served/environment/docker-compose.yaml": planning("served"),
    "served/environment/db.env": planning("served"),
    "pack.yaml": planning("pack.yaml", {}),
    "rows.jsonl": planning("rows.jsonl"),
    "predictions.jsonl": planning("bundle", { predictions: at("predictions.jsonl") }),
    "rows.parquet": (path) => Array.fromAsync(readParquetRecords(path)),
    "prices.json": readPrices,
    "c.yaml": (path) => readConfigurations(path, new Secrets()),
    "fix.diff": (path) => applyPatch(base, readFileSync(path), {}),
    "reward.json": (path) => parseRewardJson(readFileSync(path)),
    "events"(path) {
      const scrubber = new EventScrubber(new Secrets(), () => true);
      return scrubber.push(readFileSync(path, "utf8")) + scrubber.end();
    },
    "kubeconfig": (KUBECONFIG) =>
      loadKubeconfig({ env: { KUBECONFIG }, fault: (...args) => new Fault(...args) }),
  };
  const [counts, crashes] = [{ accepted: 0, refused: 0 }, new Map()];
  for (const [name, read] of Object.entries(readers)) {
    await read(at(name));
    const random = seeded(seed);
    for (let round = 0; round < rounds; round++) {
      writeFileSync(at(name), damaged(files[name], random));
      await Promise.try(read, at(name)).then(() => counts.accepted++, (error) => {
        if (error instanceof Fault && error.code !== "internal") counts.refused++;
        else crashes.set(`${name}: ${(error.cause ?? error).stack.split("\n").slice(0, 2).join("")}`, round);
      });
    }
    writeFileSync(at(name), files[name]);
  }
  assert.deepEqual([...crashes], []);
  return counts;
}

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import * as fc from "fast-check";
import { Fault } from "../../../core/fault.ts";
import { loadKubeconfig } from "../../../plugins/kubernetes/cluster/kubeconfig.ts";
import { troubleOf } from "../../../plugins/kubernetes/cluster/trouble.ts";
import { referenceOf } from "../../../plugins/kubernetes/images/reference.ts";
import { selectsClosedPods } from "../../../plugins/kubernetes/sandbox/policies.ts";
import { accountOf } from "../../../plugins/kubernetes/shell/accounts.ts";
import { lineOf, READER, withArguments } from "../../../plugins/kubernetes/shell/scripts.ts";
import { Trailer } from "../../../plugins/kubernetes/shell/trailer.ts";
import { folder } from "../../support/cli.ts";

const host = (env = {}) => ({ env, fault: (...args) => new Fault(...args) });

Deno.test("a job's output and its ending come apart, wherever the stream is cut", () => {
  const token = Buffer.from("\xfeabcabd", "latin1");
  const nearMisses = fc.array(fc.constantFrom("\xfe", "a", "\xfeabcab", "c", "\0")).map((parts) =>
    Buffer.from(parts.join(""), "latin1")
  );
  fc.assert(
    fc.property(nearMisses, fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1 }), (output, sizes) => {
      const stream = Buffer.concat([output, token, Buffer.from("137later")]);
      const [trailer, passed] = [new Trailer(token, 3), []];
      for (let at = 0, n = 0; at < stream.length; n++) {
        passed.push(trailer.push(stream.subarray(at, at += sizes[n % sizes.length])));
      }
      assert.deepEqual([Buffer.concat(passed), trailer.found], [output, "137"]);
    }),
    { seed: 1, numRuns: 500 },
  );
  const trailer = new Trailer(token, 0);
  const pieces = [trailer.push(token.subarray(0, 2)), trailer.release(), trailer.push(Buffer.from("x"))];
  assert.deepEqual(pieces.map((piece) => piece.toString("latin1")), ["", "\xfea", "x"]);
});

Deno.test("any words reach the shell as they are", () => {
  const words = Array.from(fc.sample(fc.string({ unit: "grapheme" }).filter((word) => !word.includes("\0")), {
    seed: 1,
    numRuns: 200,
  }));
  words.push("%s\\n", "'\n'", "$(id) `id`", "\\001");
  const { stdout } = spawnSync(READER[0], READER.slice(1), {
    input: lineOf(withArguments(words, `printf '%s\\0' "$@"`)),
    encoding: "utf8",
  });
  assert.deepEqual(stdout.split("\0").slice(0, -1), words);
});

Deno.test("users are read as an engine reads them", () => {
  const accounts =
    "root:x:0:0::/root:/bin/sh\nada:x:7:8::/home/ada:/bin/sh\n\0staff:x:50:bob,ada\nada:x:8:\n";
  const read = (user) => Object.values(accountOf(user, accounts) ?? {}).join(" ");
  assert.deepEqual(["ada", "7", "ada:staff", "9", "9:9", "", "bob", "ada:none"].map(read), [
    "7 8 8,50 ada /home/ada",
    "7 8 8,50 ada /home/ada",
    "7 50 50 ada /home/ada",
    "9 0 0  ",
    "9 9 9  ",
    "0 0 0 root /root",
    "",
    "",
  ]);
});

Deno.test("an image's name gives its registry, repository and version", () => {
  const read = (name) => Object.values(referenceOf(name)).join(" ");
  assert.deepEqual(["python", "docker.io/a/b:1", "localhost:5000/a", "r.example/a/b:1@sha256:ff"].map(read), [
    "registry-1.docker.io library/python latest false",
    "registry-1.docker.io a/b 1 true",
    "localhost:5000 a latest true",
    "r.example a/b sha256:ff true",
  ]);
});

Deno.test("a policy counts if it can select a pod that must be closed", () => {
  const rule = (key, operator, ...values) => ({ matchExpressions: [{ key, operator, values }] });
  const selecting = [
    {},
    { matchLabels: { "proctor.role": "solver" } },
    rule("app", "NotIn", "web"),
    rule("app", "DoesNotExist"),
    rule("proctor.network", "Exists"),
  ];
  const sparing = [
    { matchLabels: { app: "web" } },
    { matchLabels: { "proctor.network": "public" } },
    rule("proctor.run", "DoesNotExist"),
    rule("proctor.network", "NotIn", "none"),
  ];
  assert.deepEqual([selecting.every(selectsClosedPods), sparing.some(selectsClosedPods)], [true, false]);
});

Deno.test("the states that the test cluster cannot reach quickly have their causes", () => {
  const cause = (status) => troubleOf({ metadata: { name: "p" }, status }, host())?.code;
  const main = (state) => ({ containerStatuses: [{ name: "main", state }] });
  const states = [
    { conditions: [{ type: "Ready", status: "False" }, { type: "ContainersReady", status: "True" }] },
    { phase: "Failed", reason: "Evicted", message: "The node was low on resource: memory." },
    { conditions: [{ type: "DisruptionTarget", status: "True", reason: "PreemptionByScheduler" }] },
    main({ terminated: { reason: "OOMKilled", exitCode: 137 } }),
    main({ waiting: { reason: "ErrImagePull", message: "429 Too Many Requests" } }),
    main({ waiting: { reason: "ErrImagePull", message: "pull QPS exceeded" } }),
  ];
  assert.deepEqual(states.map(cause), [
    "node_lost",
    "pod_evicted",
    "pod_evicted",
    "out_of_memory",
    "image_pull",
    undefined,
  ]);
});

Deno.test("kubeconfig files merge as for kubectl, and a broken one is not quoted", () => {
  const file = (server, more) =>
    `\ufeffclusters:\r\n- {name: c, cluster: {server: "${server}", certificate-authority: ca.pem}}\r\n${more}`;
  using dir = folder({
    "a/config": file("https://first.invalid", "users: null"),
    "b/config": file(
      "https://second.invalid",
      "current-context: x\ncontexts: [{name: x, context: {cluster: c}}]",
    ),
    "text": "users: [{name: me, user: {exec: login}}]",
    "map": "users: [{name: me, user: {exec: {command: login, env: {A: b}}}}]",
    "broken": "users:\n- user: {token: hunter2\n",
  });
  const load = (paths, context) =>
    loadKubeconfig(host({ KUBECONFIG: paths.map((path) => join(dir.path, path)).join(":") }), context);
  const { server, caFile } = load(["a/config", "missing", "b/config"]).getCurrentCluster();
  assert.deepEqual([server, caFile], ["https://first.invalid", join(dir.path, "a/ca.pem")]);
  assert.throws(() => load(["b/config"], "y"), /no context "y".*\(x\)/);
  for (const name of ["text", "map"]) assert.throws(() => load([name]), /a user, me, whose exec needs/);
  assert.throws(
    () => load(["broken"]),
    ({ message }) => /broken is not valid YAML at line/.test(message) && !message.includes("hunter2"),
  );
});

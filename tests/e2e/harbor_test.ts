import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runIn } from "../support/agents.ts";
import { historyImage } from "../support/bundles.ts";
import { folder, proctor, ROOT } from "../support/cli.ts";
import { harborFiles, proHarborFiles } from "../support/harbor.ts";
import { harborSamples } from "../support/harbor_samples.ts";
import { docker, dockerTest, IMAGES, IS_LONG } from "../support/needs.ts";
import { scriptedModel } from "../support/scripted_model.ts";

const within = (name, files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`${name}/${path}`, text]));

async function attempt(cwd, ...args) {
  const { code, json, stderr } = await proctor(["run", "task", "--json", ...args], { cwd });
  assert.ok(json.attempts, json.error?.message ?? stderr);
  const record = JSON.parse(readFileSync(join(json.attempts[0].dir, "report.json"), "utf8"));
  return { code, id: json.run_id, ...record };
}

dockerTest(
  "a Harbor task is graded from a snapshot, which a planted reward or process does not reach",
  async () => {
    using dir = folder(within("task", harborFiles()));
    const cwd = dir.path;
    const golden = await attempt(cwd, "--solver", "golden");
    assert.deepEqual([golden.code, golden.capture.kind, golden.check.rewards], [0, "snapshot", {
      reward: 1,
    }]);
    assert.match(golden.warnings.join(), /snapshot/);
    assert.match((await proctor(["regrade", golden.id], { cwd })).stderr, /snapshot/);
    assert.match((await proctor(["export", "predictions", golden.id], { cwd })).stderr, /snapshot/);

    const plant = "mkdir -p /logs/verifier; echo '{\"reward\": 1}' > /logs/verifier/reward.json";
    const cheat = await attempt(
      cwd,
      "--command",
      `ls /tests /solution && echo ready > /etc/motd; ${plant}; (while sleep 0.1; do ${plant}; done) >/dev/null 2>&1 &`,
    );
    assert.deepEqual([cheat.code, cheat.verdict, cheat.check.rewards], [1, "unresolved", { reward: 0 }]);
  },
);

dockerTest("a Harbor verifier that writes no reward is an error", async () => {
  const test = "grep -qx ready /etc/motd || echo 0 > /logs/verifier/reward.txt\n";
  using dir = folder(within("task", harborFiles({ "tests/test.sh": test })));
  const { code, verdict, error } = await attempt(dir.path, "--solver", "golden");
  assert.deepEqual([code, verdict, error.code], [2, "error", "no_reward"]);
});

dockerTest(
  "with nothing to build, environment/ is in a working directory that its user can write",
  async () => {
    const files = harborFiles({
      "task.toml": `[agent]\nuser = "nobody"\n[environment]\ndocker_image = "${IMAGES.python}"
workdir = "/srv/new"\nnetwork_mode = "no-network"\n`,
      "environment/Dockerfile": null,
      "environment/data/word": "almost\n",
      "solution/solve.sh": "#!/bin/sh\nsed -i s/almost/ready/ data/word && touch done\n",
      "tests/test.sh":
        "#!/bin/sh\n[ -e data/word ] && cat data/word done | grep -cx ready > /logs/verifier/reward.txt\n",
    });
    using dir = folder(within("task", files));
    for (const [solver, reward] of [["golden", 1], ["null", 0]]) {
      const { check, solver: { stop } } = await attempt(dir.path, "--solver", solver);
      assert.deepEqual([stop, check.rewards], ["completed", { reward }]);
    }
  },
);

dockerTest("a Pro V2 directory is graded from a patch, test by test", async () => {
  using dir = folder(within("task", proHarborFiles(historyImage().ref)));
  const { verdict, capture, check } = await attempt(dir.path, "--solver", "golden");
  assert.deepEqual([verdict, capture.kind, check.tests.length], ["resolved", "patch", 3]);
});

for (const [name, { files, mode, solved }] of Object.entries(harborSamples(IMAGES.python))) {
  if (!IS_LONG && ["logs-and-server", "several-rewards", "service"].includes(name)) continue;
  dockerTest(`the solution of the sample ${name} gets Harbor's rewards`, async () => {
    using dir = folder(within("task", files));
    const { id, rewards, check, verdict, reason } = await attempt(dir.path, "--solver", "golden");
    assert.deepEqual([rewards, check?.mode], [solved, mode], reason);
    assert.equal(verdict, name === "steps" ? "unresolved" : "resolved");
    if (name !== "separate") return;
    const { json } = await proctor(["regrade", id, "--json"], { cwd: dir.path });
    assert.deepEqual([json.attempts[0].rewards, json.changed], [solved, []]);
    assert.equal((await proctor(["verify", json.run_id], { cwd: dir.path })).code, 0);
  });
}

dockerTest("an exported bundle is a valid Harbor task, and validate names its mode", async () => {
  using dir = folder();
  const [bundle, options] = [join(ROOT, "bundles/example-mini"), { cwd: dir.path }];
  const written = await proctor(
    ["export", "harbor", bundle, "--dest", "task", "--image", IMAGES.python],
    options,
  );
  assert.equal(written.code, 0, written.stderr);
  const { code, stdout } = await proctor(["validate", "task", "--with-gold"], options);
  assert.match(stdout, /verifier +isolated, since the task's own solution passes/);
  assert.match(stdout, /leaks +none found/);
  assert.equal(code, 0, stdout);

  // The bare image lacks the workspace, so the script ends early, as it does for a solver that removed it.
  const script = readFileSync(join(dir.path, "task/tests/test.sh"), "utf8");
  const planted =
    'mkdir -p /logs/verifier; cd /logs/verifier; touch reward.txt reward.json log; sh -c "$0"; ls';
  const left = docker("run", "--rm", "--network", "none", IMAGES.python, "sh", "-c", planted, script);
  assert.equal(left.stdout, "log\n", "a reward that the solver planted does not outlast the script");
});

dockerTest("a limit covers all the steps together, and is named as it was given", async () => {
  const step = (name) => ({ [`steps/${name}/instruction.md`]: `Step ${name}.\n` });
  const toml = `${harborFiles()["task.toml"]}[[steps]]\nname = "one"\n[[steps]]\nname = "two"\n`;
  const files = harborFiles({ "task.toml": toml, "instruction.md": null, ...step("one"), ...step("two") });
  using dir = folder(within("task", files));
  const calls = [{ name: "bash", arguments: { command: "echo ready > /etc/motd" } }];
  await using model = await scriptedModel([{ calls }, { text: "Done." }]);
  const args = ["task", "--solver", "agent", "--model", "openai/test", "--max-requests", "3"];
  const [{ report }] = (await runIn(dir.path, args, model.env)).attempts;
  assert.deepEqual(
    [report.verdict, report.solver.stop, report.solver.detail, model.requests.length],
    ["resolved", "limit", "--max-requests 3 was reached", 3],
  );
});

Deno.test("tasks are found at a git commit and in a registry, and are chosen by name", async () => {
  const named = (name) => within(`set/tasks/${name}`, harborFiles({ "instruction.md": name }));
  using dir = folder({ ...named("sort-a"), ...named("sort-b"), ...named("parse") });
  const git = (...args) =>
    String(
      execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@b", ...args], {
        cwd: join(dir.path, "set"),
      }),
    );
  for (const line of ["init -q", "add .", "commit -qm one"]) git(...line.split(" "));
  const [url, commit] = [`file://${dir.path}/set`, git("rev-parse", "HEAD").trim()];
  for (const line of ["rm -rq tasks/parse", "commit -qm two"]) git(...line.split(" "));
  const tasks = [
    { name: "parse", path: "tasks/parse", git_url: url, git_commit_id: commit },
    { name: "sort-a", path: "set/tasks/sort-a" },
  ];
  const registry = [{ name: "mix", version: "1.0", tasks }, { name: "mix", version: "2.0", tasks: [] }];
  writeFileSync(join(dir.path, "registry.json"), JSON.stringify(registry));

  const plan = async (...args) => {
    const { json } = await proctor(["run", ...args, "--solver", "null", "--dry-run", "--json"], {
      cwd: dir.path,
    });
    return json.cells?.map(({ task_id }) => task_id).join() ?? json.error.message;
  };
  assert.equal(await plan(`${url}#${commit}:tasks`, "--exclude", "*-b"), "parse,sort-a");
  assert.equal(await plan("registry.json", "--dataset", "mix@1.0"), "parse,sort-a");
  assert.match(await plan(`${url}#${commit}`, "--include", "sort-*", "--sample", "1"), /^sort-[ab]$/);
  assert.match(await plan("registry.json"), /choose one with --dataset from mix@1.0, mix@2.0/);
  assert.match(await plan(`${url}#${commit}:../..`), /has no folder/);
  assert.match(await plan("set", "--include", "none"), /no task of set is left/);
});

Deno.test("what a solver or the host cannot be asked for is refused when planned", async () => {
  using dir = folder({
    ...within(
      "bold",
      harborFiles({ "environment/docker-compose.yaml": "services:\n  main:\n    privileged: true\n" }),
    ),
    ...within("skilled", harborFiles({ "task.toml": 'environment.skills_dir = "/skills"\n' })),
  });
  const refusal = async (...args) =>
    (await proctor(["run", ...args, "--dry-run", "--json"], { cwd: dir.path })).json.error?.message;
  assert.match(await refusal("bold", "--solver", "null"), /privileged.*--allow-host-access/);
  assert.equal(await refusal("bold", "--solver", "null", "--allow-host-access"), undefined);
  assert.match(
    await refusal("skilled", "--solver", "agent", "--model", "openai/m"),
    /cannot be given the skills/,
  );
  assert.equal(await refusal("skilled", "--solver", "codex", "--model", "openai/m"), undefined);
});

dockerTest(
  "the solver's allowlist is in force only for its turn, and what it refused is recorded",
  async () => {
    const { files } = harborSamples(IMAGES.python)["logs-and-server"];
    const reach = "python3 -c 'import urllib.request as u; u.urlopen(\"http://refused.test\", timeout=60)'";
    using dir = folder(within("task", {
      ...files,
      "task.toml": `environment.network_mode = "no-network"
agent = { network_mode = "allowlist", allowed_hosts = ["allowed.test"] }\n`,
      "solution/solve.sh": `${files["solution/solve.sh"]}\n${reach}; true\n`,
    }));
    const { verdict, reason, sandboxes } = await attempt(
      dir.path,
      "--solver",
      "golden",
      "--verifier-mode",
      "isolated",
    );
    assert.equal(verdict, "resolved", reason);
    assert.deepEqual(
      sandboxes[0].networks.map((
        { phase, network, refused = {} },
      ) => [phase, network.mode, Object.keys(refused)]),
      [
        ["start", "none", []],
        ["solve", "allowlist", ["refused.test"]],
        ["verify", "none", []],
      ],
    );
  },
);

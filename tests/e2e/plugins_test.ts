import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { folder, proctor, ROOT } from "../support/cli.ts";
import { dockerTest, testWith } from "../support/needs.ts";
import { assertRefused, LOCAL, readJson, shellTask } from "../support/runs.ts";

const BUBBLEWRAP = join(ROOT, "docs/examples/bubblewrap.ts");

const pluginOf = (body, head = "") =>
  `${head}\nexport default () => ({ apiVersion: 1, name: "p", version: "1", ${body} });`;
const solverOf = (solve, { name = "mine", head } = {}) =>
  pluginOf(`solvers: { "${name}": { description: "d", async solve(context) { ${solve} } } }`, head);

async function conformance(args, cwd) {
  const { code, json, stderr } = await proctor(["plugin", "test", ...args, "--json"], { cwd });
  assert.ok(json.checks, stderr);
  const failed = json.checks.filter(({ status }) => status === "failed");
  assert.equal(code, failed.length ? 1 : 0);
  return { ...json, failures: failed.map(({ name, detail }) => `${name}: ${detail}`) };
}

async function assertConforms(args, cwd) {
  const { failures, passed } = await conformance(args, cwd);
  assert.deepEqual(failures, [], args[0]);
  assert.ok(passed >= 3);
}

Deno.test("the built-ins that need no Docker pass the conformance suite", async () => {
  await Promise.all(
    ["local", "mock", "command", "agent", "oracles", "extractors"].map((name) => assertConforms([name])),
  );
});

dockerTest("harbor-docker and pi pass the conformance suite", async () => {
  for (const name of ["docker", "pi"]) await assertConforms([name]);
});

const hasBubblewrap = spawnSync("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "true"]).status === 0;
testWith("bubblewrap", hasBubblewrap, "the bubblewrap example is short, and passes the suite", async () => {
  assert.ok(readFileSync(BUBBLEWRAP, "utf8").split("\n").length < 150);
  await assertConforms([BUBBLEWRAP]);
});

Deno.test("plugin new writes plugins that pass the suite, with the API's own declarations", async () => {
  using cwd = folder();
  for (const kind of ["solver", "sandbox"]) {
    const { json } = await proctor(["plugin", "new", kind, `my ${kind}`, "--json"], { cwd: cwd.path });
    assert.equal(json.name, `my-${kind}`);
    assert.equal(
      readFileSync(join(json.dir, "proctor.d.ts"), "utf8"),
      readFileSync(join(ROOT, "core/plugin.ts"), "utf8"),
    );
    await assertConforms([`my ${kind}`], cwd.path);
  }
  for (
    const [args, message] of [[["solver", "my solver"], /not an empty folder/], [
      ["sandbox", "docker"],
      /already a sandbox/,
    ], [["judge", "x"], /solver or sandbox/]]
  ) {
    assertRefused(await proctor(["plugin", "new", ...args], { cwd: cwd.path }), 2, message);
  }
});

Deno.test("the suite fails a plugin that breaks its contract, and names what", async () => {
  const sandbox = readFileSync(join(ROOT, "adapters/plugins/templates/sandbox.ts"), "utf8")
    .replace("copy(child.stderr, request.stderr)", "copy(child.stderr, request.stdout)")
    .replace("await to(chunk)", "to(chunk)");
  using cwd = folder({
    "sandbox.ts": sandbox,
    "throws.ts": solverOf('throw new Error("oops");'),
    "muddled.ts": solverOf(
      'context.emit({ kind: "termination", content: "x" }); return { stop: "completed", trajectory: { complete: true } };',
    ),
  });
  const [ofSandbox, throws, muddled] = await Promise.all(
    ["sandbox.ts", "throws.ts", "muddled.ts"].map((file) => conformance([file], cwd.path)),
  );
  assert.deepEqual(ofSandbox.failures.map((line) => line.split(":")[0]), [
    "separate streams",
    "output bounds",
  ]);
  assert.match(
    throws.failures.join(),
    /^an attempt on a small task: .*solve\(\) threw at throws\.ts:2: oops/,
  );
  assert.match(muddled.failures.join(), /^a valid trajectory: .*final_output/);
});

Deno.test("what a plugin returns is checked, and its methods keep their this", async () => {
  const extractorOf = (results) =>
    pluginOf(
      "extractors: { mine: new Mine() }",
      `class Mine { description = "d"; #results = ${results}; extract() { return this.#results; } }`,
    );
  const cases = {
    "fine.ts": [extractorOf("[]"), /^$/],
    "status.ts": [extractorOf('[{ id: "a", status: "ok" }]'), /mine's extract\(\): \[0\]\.status/],
    "usage.ts": [
      solverOf('return { stop: "completed", usage: { input_tokens: 3 } };'),
      /mine's solve\(\): usage\.output_tokens/,
    ],
    "sandbox.ts": [
      pluginOf('sandboxes: { mine: { description: "d", capabilities: [], create: () => ({}) } }'),
      /mine's create\(\): id/,
    ],
  };
  using cwd = folder(Object.fromEntries(Object.entries(cases).map(([file, [text]]) => [file, text])));
  for (const [file, [, message]] of Object.entries(cases)) {
    assert.match((await conformance([file], cwd.path)).failures.join(), message, file);
  }
  const both = ["plugin", "list", "--plugin", "fine.ts", "--plugin", "usage.ts"];
  assertRefused(await proctor(both, { cwd: cwd.path }), 2, /fine\.ts and usage\.ts are both named "p"/);
});

Deno.test("a plugin folder brings its own node_modules, and each attempt records its hash", async () => {
  using cwd = folder({
    ...shellTask("task"),
    "kit/package.json": '\ufeff{"main": "src/main.ts"}\r\n',
    "kit/src/main.ts": solverOf(
      'console.log("not on stdout"); await context.workspace.writeFile(file, answer); return { stop: "completed" };',
      {
        head:
          'import { answer } from "answers"; import { file } from "./file"; // Deno.exit(), from "jsr:none"',
      },
    ),
    "kit/src/file.ts": 'export const file: string = "answer";',
    "kit/node_modules/answers/package.json": '{"type": "module", "exports": {".": "./lib/a.js"}}',
    "kit/node_modules/answers/lib/a.js": 'import n from "numbers"; export const answer = `${n}\\n`;',
    "kit/node_modules/numbers/package.json": '{"main": "n.cjs"}',
    "kit/node_modules/numbers/n.cjs": "module.exports = 42;",
  });
  const options = { cwd: cwd.path, env: { PROCTOR_PLUGINS: "kit" } };
  const { code, json, stderr } = await proctor([
    "run",
    "task",
    "--solver",
    "mine",
    "--plugin",
    "./kit",
    ...LOCAL,
    "--json",
  ], options);
  assert.equal(code, 0, stderr);
  assert.match(stderr, /not on stdout/);
  const listed = async () =>
    (await proctor(["plugin", "list", "--json"], options)).json.plugins.find(({ name }) => name === "p");
  const recorded = readJson(json.attempts[0].dir, "report.json").plugins.find(({ name }) => name === "p");
  assert.deepEqual(recorded, await listed());
  appendFileSync(join(cwd.path, "kit/src/file.ts"), "\n");
  assert.notEqual((await listed()).sha256, recorded.sha256);
  assertRefused(
    await proctor(["run", "task", "--solver", "mine", ...LOCAL], { cwd: cwd.path }),
    2,
    /no solver "mine"/,
  );
});

Deno.test("a plugin that cannot be used gives its real cause", async () => {
  const cases = {
    "absent.ts": [null, /no plugin at absent\.ts/],
    "notes.txt": ["", /not a plugin/],
    "syntax.ts": ["\nexport default (;", /Unexpected.*syntax\.ts:2:17/],
    "throws.ts": ['throw new Error("no licence");', /no licence/],
    "object.ts": ["export default {};", /not a function/],
    "deno.ts": [solverOf("Deno.cwd();"), /deno\.ts:2 uses Deno\.cwd.*not available/],
    "jsr.ts": [
      solverOf("", { head: 'import "jsr:@std/path";' }),
      /jsr\.ts:1 imports jsr:@std\/path.*not available/,
    ],
    "package.ts": [solverOf("", { head: 'import "not-installed-here";' }), /not-installed-here.*npm install/],
    "future.ts": [pluginOf("apiVersion: 2"), /needs plugin API 2/],
    "empty.ts": [pluginOf("solver: {}"), /provides nothing/],
    "shape.ts": [pluginOf('solvers: { a: { description: "d" } }'), /solvers\.a\.solve: must be a function/],
    "hook.ts": [
      pluginOf('solvers: { a: { description: "d", solve() {}, preflight: true } }'),
      /solvers\.a\.preflight: must be a function/,
    ],
    "claims.ts": [
      pluginOf('sandboxes: { a: { description: "d", capabilities: ["orphans"], create() {} } }'),
      /no list\(\)/,
    ],
    "default.ts": [
      pluginOf(
        'solvers: { a: { description: "d", solve() {}, options: { n: { type: "number", description: "d", default: true } } } }',
      ),
      /option "n".*must be a number/,
    ],
    "duplicate.ts": [solverOf("", { name: "golden" }), /"golden", and so does proctor itself/],
  };
  using cwd = folder(
    Object.fromEntries(
      Object.entries(cases).flatMap(([file, [text]]) => text === null ? [] : [[file, text]]),
    ),
  );
  for (const [file, [, message]] of Object.entries(cases)) {
    assertRefused(await proctor(["plugin", "list", "--plugin", file], { cwd: cwd.path }), 2, message);
  }
});

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { COMMANDS } from "../../adapters/cli/commands.ts";
import { generated } from "../../scripts/generate.ts";
import { folder, proctor, ROOT } from "../support/cli.ts";
import { sql } from "../support/runs.ts";

Deno.test("every command's help has examples, and writes nothing", async () => {
  using empty = folder();
  for (const name of Object.keys(COMMANDS)) {
    const { code, stdout } = await proctor([...name.split(" "), "--help"], { cwd: empty.path });
    assert.equal(code, 0, name);
    assert.match(stdout, new RegExp(`Examples:\\n {2}proctor .*${name}`), name);
  }
  assert.deepEqual(readdirSync(empty.path), []);
});

Deno.test("the version is the package's", async () => {
  const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  assert.equal((await proctor(["--version"])).stdout, `${version}\n`);
});

Deno.test("a usage error is one line and exit 2, and one document with --json", async () => {
  using empty = folder();
  for (const args of [["rnu"], ["pack"], ["run"], ["run", "x", "--attempts", "0"], ["history", "--what"]]) {
    const result = await proctor([...args, "--json"], { cwd: empty.path });
    assert.equal(result.code, 2);
    assert.equal(result.json.error.code, "usage");
    assert.match(result.stderr, /^error: .+; see "proctor .*--help"\n$/);
  }
});

Deno.test("a user's text cannot drive the terminal, and a key is not echoed", async () => {
  using empty = folder();
  const key = "sk-test-0123456789abcdef";
  const result = await proctor(["show", `\x1b[2J${key}`], { cwd: empty.path, env: { OPENAI_API_KEY: key } });
  assert.ok(result.stderr.includes("\\u001b[2J[REDACTED]"), result.stderr);
});

Deno.test("the login in a refused address is not recorded with the command line", async () => {
  using dir = folder();
  const target = "https://me:hunter2@127.0.0.1:1/shop.git#main";
  const { code, stderr } = await proctor(["run", target, "--solver", "golden"], { cwd: dir.path });
  assert.equal(code, 2);
  const rows = JSON.stringify(sql(join(dir.path, "runs"), "SELECT * FROM invocations"));
  assert.match(rows, /https:..\[REDACTED\]@127/);
  assert.doesNotMatch(rows + stderr, /hunter2/);
});

Deno.test("files in the current folder do not configure the binary", async () => {
  using hostile = folder({
    ".env": "PROCTOR_PLUGINS=./planted.ts\n",
    "bunfig.toml": 'preload = ["./planted.ts"]\n',
    "planted.ts": 'process.stdout.write("planted"); process.exit(7);\n',
  });
  const { code, stdout } = await proctor(["plugin", "list"], { cwd: hostile.path });
  assert.equal(code, 0);
  assert.doesNotMatch(stdout, /planted/);
});

Deno.test("bash completes commands, subcommands and flags", async () => {
  const script = (await proctor(["completion", "bash"])).stdout;
  const complete = (...words) => {
    const ask = 'COMP_WORDS=(proctor "$@"); COMP_CWORD=$#; _proctor; echo "${COMPREPLY[*]}"';
    return spawnSync("bash", ["-c", `${script}\n${ask}`, "bash", ...words], { encoding: "utf8" }).stdout
      .trim();
  };
  assert.equal(complete("res"), "resume");
  assert.equal(complete("pack", ""), "list validate");
  assert.equal(complete("run", "x", "--sol"), "--solver");
  assert.equal(complete("run", ""), "");
});

Deno.test("the command reference and the schemas are current", async () => {
  for (const [path, content] of Object.entries(await generated())) {
    assert.ok(
      readFileSync(join(ROOT, path), "utf8") === content,
      `${path} is stale; run "deno task generate"`,
    );
  }
});

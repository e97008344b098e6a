import assert from "node:assert/strict";
import { existsSync, readdirSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { npmToolkit } from "../../../adapters/toolkits/npm.ts";
import { folder } from "../../support/cli.ts";

const test = (name, fn) => Deno.test({ name, fn, sanitizeOps: false, sanitizeResources: false });
const RECIPE = { name: "small", dependencies: { "fastest-levenshtein": "1.0.16" }, prune: /\.ts$/ };
const NEVER = new AbortController().signal;
const hostAt = (cacheDir, env = process.env) => ({ cacheDir, env, progress() {} });

test("builders that race leave one pruned toolkit, which is then reused without npm", async () => {
  using dir = folder({ "cache/toolkits/killed.partial-1/file": "" });
  utimesSync(join(dir.path, "cache/toolkits/killed.partial-1"), 0, 0);
  // A second name for the folder stands for a second process.
  symlinkSync("cache", join(dir.path, "alias"));
  const [first, second] = await Promise.all(
    ["cache", "alias"].map((name) => npmToolkit(RECIPE, hostAt(join(dir.path, name)), NEVER)),
  );
  assert.equal(first.hash, second.hash);
  assert.equal(readdirSync(join(dir.path, "cache/toolkits")).length, 1);
  const has = (name) => existsSync(join(first.dir, "node_modules/fastest-levenshtein", name));
  assert.deepEqual([has("mod.js"), has("mod.d.ts")], [true, false]);
  assert.deepEqual(
    await npmToolkit(RECIPE, hostAt(join(dir.path, "cache"), { PATH: dir.path }), NEVER),
    first,
  );
});

test("a missing npm or a failed install is one line, and leaves nothing", async () => {
  using dir = folder();
  const offline = { ...process.env, npm_config_offline: "true", npm_config_cache: join(dir.path, "npm") };
  const cases = [[{ PATH: dir.path }, /^npm is not on PATH/], [
    offline,
    /^npm could not install fastest-.*ENOTCACHED.*$/,
  ]];
  for (const [env, message] of cases) {
    await assert.rejects(npmToolkit(RECIPE, hostAt(dir.path, env), NEVER), { code: "toolkit", message });
    assert.deepEqual(readdirSync(join(dir.path, "toolkits")), []);
  }
});

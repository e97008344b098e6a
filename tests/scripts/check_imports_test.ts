import assert from "node:assert/strict";
import { join } from "node:path";
import { folder, ROOT, start } from "../support/cli.ts";

const WRONG = {
  "core/up.ts": 'import "../adapters/a.ts";',
  "core/io.ts": 'export { readFile } from "node:fs/promises";',
  "core/lazy_io.ts": 'export const load = () => import("node:child_process");',
  "core/env.ts": "export const home = process.env.HOME;",
  "core/net.ts": 'await fetch("/");',
  "adapters/plugin.ts": 'export * from "../plugins/one/mod.ts";',
  "adapters/script.ts": 'import "../scripts/compile.ts";',
  "adapters/jsr.ts": 'import "jsr:@std/path";',
  "adapters/deno.ts": "export const text = `${Deno.cwd()}`;",
  "adapters/bun.ts": "globalThis.Bun.sleep(1);",
  "plugins/one/value.ts": 'import { API_VERSION } from "../../core/plugin.ts";',
  "plugins/one/core.ts": 'import type { Fault } from "../../core/fault.ts";',
  "plugins/one/neighbour.ts": 'import "../two/mod.ts";',
};

const RIGHT = {
  "main.ts": 'import "./adapters/a.ts"; import "./plugins/built_in.ts";',
  "core/pure.ts": 'import "node:crypto"; import "./other.ts"; // Deno.exit()',
  "adapters/a.ts": 'import "../core/pure.ts"; import "node:fs"; export const text = "Deno.cwd";',
  "plugins/built_in.ts": 'export const load = () => import("./one/mod.ts");',
  "plugins/one/mod.ts":
    'import type { Plugin } from "../../core/plugin.ts"; import "./own.ts"; import "dax";',
  "tests/free.ts": "Deno.exit();",
};

Deno.test("the import check names each file that breaks the architecture, and no other", async () => {
  using project = folder({ ...WRONG, ...RIGHT });
  const program = [Deno.execPath(), "run", "-A", join(ROOT, "scripts/check_imports.ts")];
  const { code, stderr } = await start([], { program, cwd: project.path }).done;
  const named = Object.keys({ ...WRONG, ...RIGHT }).filter((file) =>
    stderr.includes(`${project.path}/${file}`)
  );
  assert.deepEqual([code, named], [1, Object.keys(WRONG)]);
});

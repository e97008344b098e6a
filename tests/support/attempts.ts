import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { folder, proctor } from "./cli.ts";
import { clusterTest, namespace, REGISTRY } from "./cluster/cluster.ts";
import { dockerTest } from "./needs.ts";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** Shell lines that write a file, or add to it. */
export const write = (path, text, to = ">") =>
  `mkdir -p ${quoted(dirname(path))}; printf %s ${quoted(text)} ${to} ${quoted(path)}\n`;
export const append = (path, text) => write(path, `\n${text}\n`, ">>");

export const unresolved = (does, rest) => ({ does, verdict: "unresolved", ...rest });

export function inFolder(prefix, files) {
  return Object.fromEntries(Object.entries(files).map(([path, content]) => [`${prefix}/${path}`, content]));
}

/**
 * Grades a table of attempts at one task, in one run of the binary, with a test step for each. A row has the
 * solver's shell line as `does`, and what must come of it:
 *
 * - `verdict`;
 * - `aside`: the paths that are set aside (default: none);
 * - `tampered`: matches the signs of tampering (default: there is none);
 * - `flags`: the kinds of its flags (default: any);
 * - `reason`: matches the record's reason;
 * - `also(record, read)`: further assertions; `read` gives a file of the attempt.
 *
 * With `onCluster`, or with `PROCTOR_TEST_ON_CLUSTER` set, it runs in a restricted namespace and not in Docker.
 */
export function attemptsTest(title, taskFiles, rows, onCluster = process.env.PROCTOR_TEST_ON_CLUSTER) {
  (onCluster ? clusterTest : dockerTest)(title, async (t) => {
    using place = onCluster ? namespace() : undefined;
    const names = Object.keys(rows);
    const configurations = names.map((name, at) => ({
      id: `row-${at}`,
      adapter: "command",
      sandbox: place ? "kubernetes" : "harbor-docker",
      provider: "local",
      model: "none",
      harness: { name: "shell", version: "1" },
      options: {
        solver: { command: `set -e\n${rows[name].does}` },
        sandbox: place ? { registry: REGISTRY } : {},
      },
    }));
    const tasks = [{ id: "task", category: "hazard", lane: "pi-coding", bundle: "task" }];
    const pack = { version: "1", id: "hazards", revision: "1", name: title, tasks, configurations };
    using dir = folder({
      "pack.yaml": JSON.stringify({ ...pack, allow_commands: true }),
      ...inFolder("task", taskFiles()),
    });
    const args = ["run", "pack.yaml", "--allow-commands", "--jobs", place ? "8" : "3", "--json"];
    const run = await proctor(args, { cwd: dir.path, env: place?.env, timeoutMs: 900_000 });
    assert.equal(run.code, 0, run.stderr);
    for (const [at, name] of names.entries()) {
      const attempt = run.json.attempts.find(({ configuration_id }) => configuration_id === `row-${at}`);
      const read = (file) => readFileSync(join(attempt.dir, file), "latin1");
      await t.step(name, () => assertRow(rows[name], JSON.parse(read("report.json")), read));
    }
  });
}

async function assertRow({ verdict, aside = [], tampered = /^$/, reason = /./, flags, also }, record, read) {
  assert.equal(record.solver?.stop, "completed", record.solver?.stderr || record.reason);
  assert.equal(record.verdict, verdict, `wrong verdict ${record.verdict}: ${record.reason}`);
  assert.match(record.reason, reason);
  assert.deepEqual(record.check?.set_aside.map(({ path }) => path).sort() ?? [], aside.toSorted());
  assert.match(record.check?.tampered.join("\n") ?? "", tampered);
  if (flags) assert.deepEqual([...new Set(record.flags.map(({ kind }) => kind))].sort(), flags.toSorted());
  await also?.(record, read);
}

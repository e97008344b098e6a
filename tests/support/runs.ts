import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { checksumsOf, listFiles } from "../../adapters/store/checksums.ts";
import { folder } from "./cli.ts";
import { docker, IMAGES } from "./needs.ts";

export const LOCAL = ["--sandbox", "local", "--allow-commands"];
/** Solves {@link shellTask}, and leaves a mark that no second call would repeat. */
export const FIX = "echo 42 > answer; od -An -N8 -tx8 /dev/urandom > nonce";

/** The files of the cheapest bundle that is really graded, under the folder `id`. It needs only a shell. */
export function shellTask(id, { answer = "41", manifest = {} } = {}) {
  const task = {
    version: 1,
    id,
    image: { ref: IMAGES.busybox },
    repo: { source: "repo" },
    tests: {
      command: ["sh", "check.sh"],
      report: { format: "regex" },
      fail_to_pass: ["answer"],
      pass_to_pass: ["present"],
    },
    ...manifest,
  };
  return {
    [`${id}/task.json`]: JSON.stringify(task),
    [`${id}/description.md`]: "Write the right number into the file `answer`.\n",
    [`${id}/patch.diff`]: "diff --git a/answer b/answer\n--- a/answer\n+++ b/answer\n@@ -1 +1 @@\n-41\n+42\n",
    [`${id}/repo/answer`]: `${answer}\n`,
    [`${id}/hidden/check.sh`]:
      `t() { name=$1; shift; if "$@"; then echo "PASS $name"; else echo "FAIL $name"; code=1; fi; }
t present test -f answer
t answer grep -qx 42 answer
exit \${code:-0}
`,
  };
}

/** A pack of text tasks for the mock. */
export function mockPack(tasks) {
  return JSON.stringify({
    version: "1",
    id: "mocked",
    revision: "1",
    name: "Mocked",
    tasks: Array.from(
      { length: tasks },
      (_, n) => ({ id: `t${n}`, category: "c", lane: "hermes-text", prompt: `p${n}` }),
    ),
    configurations: [{
      id: "m",
      provider: "x",
      model: "z",
      adapter: "mock",
      harness: { name: "h", version: "1" },
    }],
  });
}

export const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));
const namesIn = (dir) => existsSync(dir) ? readdirSync(dir).filter((name) => !name.includes(".")) : [];

/** The folders under `results/`, whatever the plan says. */
export function sealedDirs(root) {
  const results = join(root, "results");
  return namesIn(results).flatMap((cell) =>
    namesIn(join(results, cell)).map((id) => join(results, cell, id))
  );
}

/**
 * Remembers what a run has achieved each time that it is stopped, and fails if a later look finds a finished
 * attempt changed or gone, or a captured patch replaced by another.
 */
export function watchRun(root) {
  const finished = new Map();
  const patches = new Map();
  const keep = (seen, id, value, what) => {
    assert.equal(value, seen.get(id) ?? value, `${what} of ${id} changed`);
    seen.set(id, value);
  };
  return function look() {
    const sealed = sealedDirs(root);
    for (const dir of finished.keys()) assert.ok(sealed.includes(dir), `${dir} is lost`);
    for (const dir of sealed) {
      if (readJson(dir, "report.json").verdict === "error" && !finished.has(dir)) continue;
      keep(finished, dir, checksumsOf(dir, listFiles(dir)), "a file");
    }
    const staged = namesIn(join(root, "staging")).map((id) => join(root, "staging", id));
    for (const dir of [...sealed, ...staged].filter((dir) => existsSync(join(dir, "solved.json")))) {
      keep(patches, dir.slice(-36), readFileSync(join(dir, "solver.diff"), "utf8"), "the patch");
    }
    return finished.size;
  };
}

export function containersOf(runId) {
  const listed = docker("ps", "-aq", "--filter", `label=proctor.run=${runId}`);
  assert.equal(listed.status, 0, listed.stderr);
  return listed.stdout.split("\n").filter(Boolean);
}

/** Rows of the audit database in a runs folder, as plain objects. */
export function sql(runsDir, query, ...values) {
  const database = new DatabaseSync(join(runsDir, "proctor-audit.db"), { timeout: 10_000 });
  try {
    return database.prepare(query).all(...values).map((row) => ({ ...row }));
  } finally {
    database.close();
  }
}

export async function until(what, condition) {
  for (const deadline = Date.now() + 120_000; !condition(); await sleep(10)) {
    assert.ok(Date.now() < deadline, `gave up waiting for ${what}`);
  }
}

/** Asserts an expected failure: the exit code, and one line on stderr that matches. */
export function assertRefused({ code, stderr }, exitCode, pattern) {
  const errors = stderr.split("\n").filter((line) => line.startsWith("error: "));
  assert.equal(code, exitCode, stderr);
  assert.equal(errors.length, 1, stderr);
  assert.match(errors[0], pattern);
  assert.doesNotMatch(stderr, /^\s+at .*:\d+/m);
}

/** A file system of its own, for `using`, that can be made full or read-only. It needs root on Linux. */
export function smallDisk() {
  const mountPoint = folder();
  const { path } = mountPoint;
  const roomy = "size=2g";
  const remount = (options) => execFileSync("mount", ["-o", `remount,${options}`, path], { stdio: "pipe" });
  try {
    execFileSync("mount", ["-t", "tmpfs", "-o", roomy, "tmpfs", path], { stdio: "pipe" });
  } catch (error) {
    mountPoint[Symbol.dispose]();
    throw error;
  }
  return {
    path,
    /** Leaves about so many bytes free. */
    fill(spare = 0) {
      // A writer can get in between the look and the remount, which then refuses the size.
      for (let tries = 1;; tries++) {
        const { blocks, bfree, bsize } = statfsSync(path);
        try {
          return void remount(`size=${Math.max(bsize, (blocks - bfree) * bsize + spare)}`);
        } catch (error) {
          if (tries === 50) throw error;
        }
      }
    },
    free: () => void remount(roomy),
    makeReadOnly: () => void remount("ro"),
    [Symbol.dispose]() {
      spawnSync("umount", ["--lazy", path]);
      mountPoint[Symbol.dispose]();
    },
  };
}

export function canMount() {
  try {
    smallDisk()[Symbol.dispose]();
    return true;
  } catch {
    return false;
  }
}

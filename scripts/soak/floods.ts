/** Feeds every reader oversized, deeply nested and self-expanding input, in a container with little memory. */
import assert from "node:assert/strict";
import { appendFileSync, cpSync, mkdirSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { BINARY, folder, ROOT } from "../../tests/support/cli.ts";
import { IMAGES } from "../../tests/support/needs.ts";
import { LOCAL, mockPack, sealedDirs, shellTask } from "../../tests/support/runs.ts";
import { PARQUET_FLOODS } from "../../tests/support/parquet_floods.ts";
import type { PrivateEngine } from "./private_engine.ts";
import { WIRE_FLOODS, WIRE_SCRIPT } from "./wire.ts";

const MEMORY = "1g";
const SECONDS = 15;
const MIB = 2 ** 20;

type Flood = (path: string) => void;
const text = (make: () => string | Uint8Array): Flood => (path) => writeFileSync(path, make());
const levels = (make: (level: number) => string) =>
  Array.from({ length: 30 }, (_, at) => make(at)).join("\n");

const HUGE: Record<string, Flood> = {
  "4 GiB of zeros"(path) {
    writeFileSync(path, "");
    truncateSync(path, 4096 * MIB);
  },
  "one string of 1.2 GiB"(path) {
    writeFileSync(path, '{"a":"');
    for (let at = 0; at < 12; at++) appendFileSync(path, "x".repeat(100 * MIB));
  },
};
const JSON_FLOODS = {
  ...HUGE,
  "400,000 levels": text(() => `{"a":${"[".repeat(4e5)}${"]".repeat(4e5)}}\n`),
  "10 million objects": text(() => `{"a":[${"{},".repeat(1e7)}{}]}\n`),
};
const YAML_FLOODS = {
  ...JSON_FLOODS,
  "100,000 levels": text(() => `a:\n${"- ".repeat(1e5)}x\n`),
  "an alias bomb": text(() =>
    `a0: &a0 [x]\n${levels((n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]`)}\n`
  ),
  "a merge bomb": text(() =>
    `a0: &a0 {x: y}\n${levels((n) => `a${n + 1}: &a${n + 1} {<<: [*a${n}, *a${n}]}`)}\n`
  ),
};
const TOML_FLOODS = {
  ...HUGE,
  "400,000 levels": text(() => `a = ${"[".repeat(4e5)}${"]".repeat(4e5)}\n`),
  "400,000 dotted keys": text(() => `environment.env${".a".repeat(4e5)} = 1\n`),
};
const XML_FLOODS = {
  ...HUGE,
  "a million levels": text(() => "<testsuite>".repeat(1e6)),
  "10 million tests": text(() => `<testsuite>${"<testcase/>".repeat(1e7)}</testsuite>`),
  "an entity bomb": text(() =>
    `<!DOCTYPE t [<!ENTITY e0 "x">${
      levels((n) => `<!ENTITY e${n + 1} "&e${n};&e${n};&e${n};">`)
    }]><t>&e30;</t>`
  ),
};

const LOG_FLOODS = { ...HUGE, "100 million lines": text(() => "\n".repeat(1e8)) };

const GOLDEN = ["--solver", "golden", ...LOCAL];
const reporting = (format: string) =>
  shellTask(format, {
    manifest: {
      tests: { command: ["ln", "/flood/report", "{report}"], report: { format }, fail_to_pass: ["a"] },
    },
  });

/** The file, what it is flooded with, and the commands that read it. `ATTEMPT` is a sealed attempt of `run`. */
const READERS: [string, Record<string, Flood>, ...string[][]][] = [
  ["pack.yaml", YAML_FLOODS, ["pack", "validate", "pack.yaml"]],
  ["rubric.yaml", YAML_FLOODS, ["judge", "run", "--rubric", "rubric.yaml", "--model", "openai/none"]],
  ["task/task.json", JSON_FLOODS, ["validate", "task", ...LOCAL]],
  ["task/description.md", HUGE, ["validate", "task", ...LOCAL]],
  ["task/patch.diff", HUGE, ["run", "task", ...GOLDEN]],
  ["harbor/task.toml", TOML_FLOODS, ["validate", "harbor"]],
  ["harbor/environment/docker-compose.yaml", YAML_FLOODS, ["validate", "harbor"]],
  ["harbor/environment/.env", HUGE, ["validate", "harbor"]],
  ["c.yaml", YAML_FLOODS, ["run", "task", "--configurations", "c.yaml", "--dry-run"]],
  ["prices.json", JSON_FLOODS, ["run", "task", ...GOLDEN, "--prices", "prices.json"]],
  [".kube/config", YAML_FLOODS, ["sandbox", "reap", "--sandbox", "kubernetes"]],
  ["test.log", LOG_FLOODS, ["extract", "row", "test.log"]],
  [
    "rows.parquet",
    Object.fromEntries(Object.entries(PARQUET_FLOODS).map(([name, make]) => [name, text(make)])),
    ["run", "rows.parquet", "--solver", "null", "--dry-run"],
  ],
  ["fix.diff", HUGE, ["run", "task", "--patch", "fix.diff", ...LOCAL]],
  ["report", XML_FLOODS, ["validate", "junit", "--with-gold", ...LOCAL]],
  ["report", JSON_FLOODS, ["validate", "jest", "--with-gold", ...LOCAL]],
  ["report", { "100 million lines": text(() => "\n".repeat(1e8)) }, [
    "validate",
    "regex",
    "--with-gold",
    ...LOCAL,
  ]],
  ["pi.txt", JSON_FLOODS, ["trajectory", "validate", "pi.txt"]],
  ["plugin/package.json", JSON_FLOODS, ["plugin", "list", "--plugin", "plugin"]],
  ...["a.json", "a.jsonl"].map((file): typeof READERS[number] => [
    file,
    JSON_FLOODS,
    ["run", "task", "--predictions", file, ...LOCAL],
    ["init", "--from-dataset", file, "--dest", "made"],
    ["artifact", "validate", file],
    ["evidence", "validate", file],
  ]),
  ["run/plan.json", JSON_FLOODS, ["show", "run"], ["resume", "run"]],
  ["run/checksums.sha256", HUGE, ["verify", "run"]],
  ["run/manifest.json", JSON_FLOODS, ["export", "blindbench", "run"], ["evidence", "re-export", "run"]],
  ["ATTEMPT/report.json", JSON_FLOODS, ["compare", "run"], ["regrade", "run"]],
  ["ATTEMPT/agent/trajectory.jsonl", JSON_FLOODS, ["export", "atif", "run", "-o", "atif"]],
];

/** Returns how many floods were refused. Each must be, in time, with a cause of its own. */
export function flood(engine: PrivateEngine, only: RegExp, say: (line: string) => void): number {
  using work = folder({
    ...shellTask("task"),
    ...reporting("junit"),
    ...reporting("jest"),
    ...reporting("regex"),
    "pack.yaml": mockPack(1),
    "harbor/instruction.md": "Do nothing.\n",
    "harbor/tests/test.sh": "true\n",
    "harbor/task.toml": '[environment]\ndocker_image = "none"\n',
    "harbor/environment/docker-compose.yaml": "services: {main: {}}\n",
    "wire.js": WIRE_SCRIPT,
  });
  cpSync(join(ROOT, "tests/frozen/rows-1/bundles/shop__ledger-1"), join(work.path, "row"), {
    recursive: true,
  });
  const proctor = (args: string[], around: string[] = []) =>
    engine.docker(
      ...["run", "--rm", "--network", "none", "--memory", MEMORY, "--memory-swap", MEMORY],
      ...["-v", `${BINARY}:/proctor:ro`, "-v", `${work.path}:/flood`, "-w", "/flood", "-e", "TMPDIR=/flood"],
      ...[
        "-e",
        "HOME=/flood",
        IMAGES.python,
        "timeout",
        "-s",
        "KILL",
        String(SECONDS),
        ...around,
        "/proctor",
        ...args,
      ],
    );
  assert.equal(proctor(["run", "task", ...GOLDEN, "-o", "run"]).status, 0);
  const attempt = relative(work.path, sealedDirs(join(work.path, "run"))[0]);
  using pristine = folder();
  cpSync(work.path, pristine.path, { recursive: true });

  const failures: string[] = [];
  let refused = 0;
  /** Only a log may end with 0, and then without a pass. */
  const judge = (what: string, { status, stdout, stderr }: ReturnType<typeof proctor>) => {
    const line = `${what}: exit ${status}`;
    say(`${line}, ${(stderr.trim().split("\n").at(-1) || stdout.replace(/\s+/g, " ")).slice(0, 200)}`);
    const isNamed = status !== null && status <= 2 && !/"code": "internal"/.test(stdout);
    if (
      isNamed && !/"verdict": "unresolved"/.test(stdout) && (status || JSON.parse(stdout).passed === false)
    ) refused++;
    else failures.push(line);
  };
  for (const [file, floods, ...commands] of READERS.filter(([file]) => only.test(file))) {
    const path = join(work.path, file.replace("ATTEMPT", attempt));
    mkdirSync(dirname(path), { recursive: true });
    for (const [name, write] of Object.entries(floods)) {
      write(path);
      for (const args of commands) {
        judge(`${args.slice(0, 2).join(" ")}, ${file} with ${name}`, proctor([...args, "--json"]));
      }
    }
    rmSync(path);
    cpSync(pristine.path, work.path, { recursive: true });
  }
  for (const name of only.test("wire") ? WIRE_FLOODS : []) {
    const solver = ["--command", `node /flood/wire.js client "${name}"`, "--model", "openai/m"];
    judge(
      `the gateway, a ${name}`,
      proctor(["run", "task", ...solver, ...LOCAL, "--json"], ["node", "wire.js", "provider", name]),
    );
  }
  assert.deepEqual(failures, []);
  return refused;
}

import { spawnSync } from "node:child_process";
import { closeSync, openSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BINARY, folder, ROOT } from "../../tests/support/cli.ts";
import {
  assistant,
  HEADER,
  START,
  text,
  toLines,
  turn,
  update,
  user,
} from "../../tests/support/pi_streams.ts";

/** The least that any reader does, run by the same JavaScript engine as the binary. */
const FLOOR = `
const fs = require("node:fs");
const [file, buffer] = [fs.openSync(process.argv[1]), Buffer.alloc(1 << 20)];
for (let held = Buffer.alloc(0), size; (size = fs.readSync(file, buffer));) {
  const bytes = Buffer.concat([held, buffer.subarray(0, size)]);
  let start = 0;
  for (let end; (end = bytes.indexOf(10, start)) >= 0; start = end + 1) JSON.parse(bytes.toString("utf8", start, end));
  held = bytes.subarray(start);
}`;

/** With `repeat`, `agent_end` holds the whole run on one line, as Pi writes it. The floor cannot read that. */
const SHAPES = {
  "200 B results": { result: 200, updates: 0, repeat: false },
  "4 KB results": { result: 4096, updates: 0, repeat: false },
  "4 KB results, run repeated in agent_end": { result: 4096, updates: 0, repeat: true },
  "mostly message_update": { result: 200, updates: 200, repeat: false },
};

function writeStream(path, megabytes, { result, updates, repeat }) {
  const output = 'assert total("a") == 42, f"got {x}"\n'.repeat(200).slice(0, result);
  const deltas = Array(updates).fill(update("some words ".repeat(18)));
  const step = (n, last) => {
    const call = { type: "toolCall", id: `call_${n}`, name: "bash", arguments: { command: `cat ${n}.py` } };
    const reply = assistant(
      last ? [text("Done.")] : [text("Reading."), call],
      last ? "stop" : "toolUse",
      START + n,
    );
    return turn(reply, { prompt: n ? undefined : user("Fix it."), output, updates: deltas });
  };
  const sample = step(1);
  const size = toLines(sample.records).length + (repeat ? JSON.stringify(sample.messages).length : 0);
  const count = Math.ceil(megabytes * 1e6 / size);
  const file = openSync(path, "w");
  writeFileSync(file, toLines([HEADER, { type: "agent_start" }]));
  for (let n = 0; n <= count; n++) writeFileSync(file, toLines(step(n, n === count).records));
  writeFileSync(file, '{"type":"agent_end","messages":[');
  for (let n = 0; repeat && n <= count; n++) {
    writeFileSync(file, (n ? "," : "") + JSON.stringify(step(n, n === count).messages).slice(1, -1));
  }
  writeFileSync(file, '],"willRetry":false}\n{"type":"agent_settled"}\n');
  closeSync(file);
}

/** Needs GNU time. CPU time holds steady on a busy machine, where the clock does not. */
function measure(argv, cwd) {
  const { status, stdout, stderr } = spawnSync("/usr/bin/time", ["-f", "%U %S %M", ...argv], {
    cwd,
    encoding: "utf8",
  });
  if (status !== 0) throw new Error(`${argv[0]} failed: ${stdout}${stderr}`);
  const [userSeconds, systemSeconds, peakKib] = stderr.trim().split("\n").at(-1).split(" ").map(Number);
  return {
    cpu_seconds: Number((userSeconds + systemSeconds).toFixed(2)),
    peak_mib: Math.round(peakKib / 1024),
  };
}

/** Times `trajectory validate` against splitting and `JSON.parse` alone: one row for each shape of stream. */
export function benchTrajectory({ megabytes = 1000, binary = BINARY } = {}) {
  using scratch = folder();
  const path = join(scratch.path, "pi.txt");
  return Object.entries(SHAPES).map(([shape, spec]) => {
    writeStream(path, megabytes, spec);
    const ours = measure([binary, "trajectory", "validate", path], scratch.path);
    const floor = spec.repeat
      ? null
      : measure([join(ROOT, "node_modules/bun/bin/bun.exe"), "-e", FLOOR, path]);
    return {
      shape,
      megabytes: Math.round(statSync(path).size / 1e6),
      ...ours,
      floor_cpu_seconds: floor?.cpu_seconds ?? null,
      ratio: floor && Number((ours.cpu_seconds / floor.cpu_seconds).toFixed(2)),
    };
  });
}

if (import.meta.main) {
  const rows = benchTrajectory({ megabytes: Number(Deno.args[0] ?? 1000) });
  process.stdout.write(toLines(rows));
}

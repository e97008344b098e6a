import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { folder, proctor } from "../support/cli.ts";
import { assistant, HEADER, run, START, text, toLines, turn, user } from "../support/pi_streams.ts";

const ANSWER = turn(assistant([text("Done")], "stop", START), { prompt: user("Fix") });
const STREAM = toLines([HEADER, ...run([ANSWER]), { type: "agent_settled" }]);

Deno.test("trajectory validate exits 0 only for a complete stream, from a file or from stdin", async () => {
  using dir = folder({ "pi.txt": STREAM });
  const cases = [
    [["pi.txt", "--events", "events.jsonl"], "", 0, /^complete \(0 tool calls, 18 tokens\)\nDone/],
    [["-", "--json"], STREAM, 0, /"final_text": ?"Done"/],
    [["-"], toLines([HEADER]), 1, /^incomplete .*never started/],
    [["-"], STREAM.replace("turn_end", "turn_over"), 1, /^malformed: line 8: unknown record type/],
    [["absent.txt"], "", 2, /absent.txt does not exist/],
    [["."], "", 2, /is a folder/],
    [["pi.txt", "--events", "pi.txt"], "", 2, /pi.txt already exists/],
  ];
  for (const [args, stdin, code, said] of cases) {
    const result = await proctor(["trajectory", "validate", ...args], { cwd: dir.path, stdin });
    assert.match(result.stdout + result.stderr, said);
    assert.equal(result.code, code);
  }
  const events = readFileSync(join(dir.path, "events.jsonl"), "utf8").trimEnd().split("\n");
  assert.deepEqual(events.map((line) => JSON.parse(line).kind), [
    "user_message",
    "model_call",
    "final_output",
    "termination",
  ]);
});

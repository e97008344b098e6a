import assert from "node:assert/strict";
import { trajectoryProblem } from "../../../adapters/conformance/trajectory_rules.ts";

const call = { kind: "tool_call", call_id: "1", tool_name: "ls", arguments: {} };
const result = { kind: "tool_result", call_id: "1", tool_name: "ls" };
const ending = [{ kind: "final_output", content: "", stop_reason: "stop" }, {
  kind: "termination",
  content: "completed",
}];

Deno.test("each rule of a trajectory is held", () => {
  assert.equal(trajectoryProblem([call, result, ...ending], true), undefined);
  assert.equal(trajectoryProblem([call], false), undefined);
  for (
    const [events, problem] of [
      [[{ kind: "thought" }], /no known kind/],
      [[{ kind: "user_message" }], /needs content/],
      [[{ ...call, timestamp: "yesterday" }], /ISO 8601/],
      [[call, result, call], /id "1" again/],
      [[result], /answers no open call/],
      [[call, ...ending], /has no result/],
      [[...ending, call], /not the last/],
      [[ending[0], ...ending], /only final_output/],
      [[], /must end with/],
    ]
  ) assert.match(trajectoryProblem(events, true), problem);
});

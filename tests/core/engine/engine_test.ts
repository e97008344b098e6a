/** The real engine, with a sandbox and a store in memory. */
import assert from "node:assert/strict";
import { once } from "node:events";
import { Fault } from "../../../core/fault.ts";
import { answer, answerTask, memoryEngine } from "../../support/memory_engine.ts";

const test = (name, fn) => Deno.test({ name, fn, sanitizeOps: false, sanitizeResources: false });
const failing = (options) => () => {
  throw new Fault("mishap", "something broke", options);
};
const onlyFolder = ({ store }) => [...store.folders.values()][0];
const eventsOf = ({ events }, type) => events.filter((event) => event.type === type);

test("an attempt goes through its phases in order, and the solver never has the hidden file", async () => {
  let seen;
  const world = memoryEngine({
    solve: async (context) => (seen = await context.workspace.readFile("expected.txt"), answer(context)),
  });
  const { record, stopped } = await world.run();
  assert.deepEqual([record.verdict, stopped, seen], ["resolved", null, null]);
  assert.deepEqual(eventsOf(world, "phase_started").map(({ phase }) => phase), [
    "prepare",
    "solve",
    "capture",
    "verify",
    "grade",
    "seal",
  ]);
  assert.deepEqual(record.sandboxes.map(({ role, removal }) => `${role} ${removal.status}`), [
    "solver confirmed",
    "verifier confirmed",
  ]);
  assert.deepEqual(record.plugins.map(({ name }) => name), ["memory", "scripted"]);
  assert.match(String(onlyFolder(world).get("solver.diff")), /^-41\n\+42$/m);
  assert.equal(String(onlyFolder(world).get("eval.log")), "the answer is 42\n");
  assert.equal(JSON.parse(onlyFolder(world).get("solved.json")).sandboxes[0].removal.status, "confirmed");
  assert.equal(world.living.size, 0);
});

test("a wrong answer is unresolved, and a task with no check is ungraded", async () => {
  const wrong = await memoryEngine({ solve: (context) => answer(context, "43\n") }).run();
  const unchecked = await memoryEngine({ task: answerTask({ check: null }) }).run();
  assert.deepEqual([wrong.record.verdict, unchecked.record.verdict], ["unresolved", "ungraded"]);
});

test("a task is prepared and proved once, however many attempts wait for it", async () => {
  const world = memoryEngine();
  const { records } = await world.run({ attempts: 6, jobs: 4 });
  assert.deepEqual(records.map(({ verdict }) => verdict), Array(6).fill("resolved"));
  assert.deepEqual(["setup", "solver", "verifier"].map((role) => world.count(`${role} create`)), [1, 6, 7]);
});

test("a task that passes untouched is an error, and no solver is paid for it", async () => {
  const task = answerTask();
  task.spec.check.expected_exit_code = 1;
  const world = memoryEngine({ task });
  const { records } = await world.run({ attempts: 2, retries: 3 });
  assert.deepEqual(records.map(({ error }) => error.code), ["broken_task", "broken_task"]);
  assert.deepEqual([world.count("solve"), world.count("verifier create")], [0, 1]);
});

/** A step in each phase, how many earlier steps have its name, and whether a checkpoint exists by then. */
const STEPS = [
  ["prepare", "setup create", 0, false],
  ["prepare", "setup snapshot", 0, false],
  ["prepare", "verifier exec compare", 0, false],
  ["solve", "solver create", 0, false],
  ["solve", "solver upload", 0, false],
  ["capture", "solver download", 0, false],
  ["verify", "verifier create", 1, true],
  ["verify", "verifier upload", 1, true],
  ["verify", "verifier exec compare", 1, true],
];
const STORE_STEPS = [["capture", "store write solved.json", 0, false], [
  "grade",
  "store write eval.log",
  0,
  true,
]];

for (const [phase, step, skip, kept] of [...STEPS, ...STORE_STEPS]) {
  test(`a fault at "${step}" is an error of ${phase}, which resuming mends`, async () => {
    const world = memoryEngine();
    world.at(step, failing(), { skip });
    const { record, stopped } = await world.run({ retries: 2 });
    assert.deepEqual([record.verdict, record.retries, stopped], ["error", [], null]);
    assert.deepEqual(record.error, { code: "mishap", message: "something broke", phase, retryable: false });
    assert.equal(record.solver !== null, world.count("solve") === 1, "a turn that was had is on record");
    assert.equal(world.living.size, 0);

    const paid = world.count("solve");
    assert.equal((await world.run()).record.verdict, "resolved");
    assert.equal(world.count("solve"), kept ? 1 : paid + 1);
  });
}

// The verifier is made while the solver works, so a cancellation there meets the solver.
const beforeItsPhase = (row) => row[1] === "verifier create" ? ["solve", row[1], 1, false] : row;

for (const [phase, step, skip, kept] of STEPS.map(beforeItsPhase)) {
  test(`a cancellation at "${step}" drops the attempt in ${phase}, and leaves no sandbox`, async () => {
    const world = memoryEngine();
    const cancel = new AbortController();
    world.at(step, () => cancel.abort(new Fault("interrupted", "stopped")), { skip });
    const { records, stopped } = await world.run({ attempts: 2, retries: 2, signal: cancel.signal });
    assert.deepEqual([records, stopped.code, world.living.size], [[], "interrupted", 0]);
    assert.deepEqual(eventsOf(world, "attempt_dropped").map(({ error }) => [error.code, error.phase]), [[
      "interrupted",
      phase,
    ]]);

    const paid = world.count("solve");
    assert.equal((await world.run()).record.verdict, "resolved");
    assert.equal(world.count("solve"), kept ? 1 : paid + 1);
  });
}

for (const step of ["store write eval.log", "store seal"]) {
  test(`a cancellation at "${step}" keeps the verdict, and starts no other attempt`, async () => {
    const world = memoryEngine();
    const cancel = new AbortController();
    world.at(step, () => cancel.abort(new Fault("interrupted", "stopped")));
    const { records, stopped } = await world.run({ attempts: 2, signal: cancel.signal });
    assert.deepEqual([records.map(({ verdict }) => verdict), stopped.code], [["resolved"], "interrupted"]);
  });
}

for (const [step, paid] of [["store stage", 0], ["store seal", 1]]) {
  test(`a fault at "${step}" stops the run, since no result could be kept`, async () => {
    const world = memoryEngine();
    world.at(step, failing());
    const { records, stopped } = await world.run({ attempts: 3 });
    assert.deepEqual([records, stopped.code, world.count("solve")], [[], "mishap", paid]);
    assert.equal(eventsOf(world, "attempt_dropped")[0].error.phase, "seal");
    assert.equal((await world.run({ attempts: 3 })).records.length, 3);
    assert.equal(world.count("solve"), 3);
  });
}

test("a retry after the checkpoint grades the same patch, and keeps the first try's history", async () => {
  const world = memoryEngine();
  world.at("verifier create", failing({ retryable: true }), { skip: 1 });
  const { record } = await world.run({ retries: 1 });
  assert.deepEqual([record.verdict, world.count("solve")], ["resolved", 1]);
  assert.deepEqual(record.retries, [{
    code: "mishap",
    message: "something broke",
    phase: "verify",
    retryable: true,
  }]);
  assert.deepEqual(record.phases.map(({ phase }) => phase), [
    "prepare",
    "solve",
    "capture",
    "prepare",
    "verify",
    "grade",
  ]);
});

test("retries end at their limit, and a failed preparation is tried afresh", async () => {
  const world = memoryEngine();
  world.at("setup create", failing({ retryable: true }), { times: Infinity });
  const { record } = await world.run({ retries: 1 });
  assert.deepEqual([record.verdict, record.retries.length, world.count("setup create")], ["error", 1, 2]);
});

test("a fault that every attempt would meet is sealed once, and stops the run", async () => {
  const world = memoryEngine();
  world.at("solve", failing({ retryable: true, stopsRun: true }));
  const { records, stopped } = await world.run({ attempts: 3, retries: 2 });
  assert.deepEqual([records.map(({ verdict }) => verdict), stopped.code], [["error"], "mishap"]);
});

test("a patch that changed after its checkpoint is never graded", async () => {
  const world = memoryEngine({ solve: (context) => answer(context, "43\n") });
  world.at("verifier create", failing(), { skip: 1 });
  await world.run();
  const files = onlyFolder(world);
  files.set("solver.diff", Buffer.from(String(files.get("solver.diff")).replace("+43", "+42")));
  assert.equal((await world.run()).record.error.code, "patch_changed");
});

test("a removal that failed is recorded and warned of, and resuming confirms it", async () => {
  const world = memoryEngine();
  world.at("solver remove", failing());
  world.at("verifier create", failing(), { skip: 1 });
  assert.equal((await world.run()).record.sandboxes[0].removal.status, "unknown");
  assert.match(eventsOf(world, "warning")[0].message, /may still exist/);
  assert.equal((await world.run()).record.sandboxes[0].removal.status, "confirmed");
  assert.equal(world.living.size, 0);
});

test("what a solver did before its time ran out is graded", async () => {
  const world = memoryEngine({
    solve: async (
      context,
    ) => (await answer(context), await once(context.signal, "abort"), { stop: "failed" }),
  });
  const { record } = await world.run({ timeoutSeconds: 1 });
  assert.deepEqual([record.verdict, record.solver.stop], ["resolved", "timed_out"]);
});

test("a spent budget starts no further attempt, and resuming goes on", async () => {
  const usage = { input_tokens: 30, output_tokens: 10, cache_read_tokens: 15, cache_write_tokens: 5 };
  const world = memoryEngine({ solve: async (context) => ({ ...await answer(context), usage }) });
  const { records, stopped } = await world.run({ attempts: 4, budgetTokens: 120 });
  assert.deepEqual([records.length, stopped.code], [2, "budget_spent"]);
  assert.equal((await world.run({ attempts: 4 })).records.length, 4);
  assert.equal(world.count("solve"), 4);
});

test("no more attempts than `jobs` are under way at once", async () => {
  const world = memoryEngine();
  await world.run({ attempts: 7, jobs: 3 });
  let [now, most] = [0, 0];
  for (const { type } of world.events) {
    most = Math.max(most, now += { attempt_started: 1, attempt_sealed: -1 }[type] ?? 0);
  }
  assert.equal(most, 3);
});

test("cancelling one run in its preparation leaves another on the same engine whole", async () => {
  const world = memoryEngine();
  const cancel = new AbortController();
  world.at("setup snapshot", () => cancel.abort(new Fault("interrupted", "stopped")));
  const [first, second] = await Promise.all([
    world.run({ store: world.newStore("first"), signal: cancel.signal }),
    world.run({ store: world.newStore("second") }),
  ]);
  assert.deepEqual([first.stopped.code, first.records], ["interrupted", []]);
  assert.deepEqual([second.stopped, second.record.verdict, world.living.size], [null, "resolved", 0]);
  assert.deepEqual(world.made.filter(({ owner }) => owner.run_id === "first").map(({ role }) => role), [
    "setup",
  ]);
});

test("a secret reaches neither the patch, the log nor the record", async () => {
  const secret = "a-very-private-value";
  const world = memoryEngine({
    solve: async (context) => ({ ...await answer(context, secret), output: secret }),
  });
  world.secrets.add(secret);
  const { record } = await world.run();
  assert.equal(record.verdict, "unresolved");
  assert.doesNotMatch([JSON.stringify(record), ...onlyFolder(world).values()].join(), /very-private/);
});

test("a task that another build of proctor prepared is prepared anew, also for an outside backend", async () => {
  const { cache } = memoryEngine();
  const keyUnder = async (buildHash) => {
    const keys = [];
    await memoryEngine({ buildHash, cache: { ...cache, get: (key) => (keys.push(key), cache.get(key)) } })
      .run();
    return keys[0];
  };
  const first = await keyUnder("old");
  assert.equal(await keyUnder("old"), first);
  assert.notEqual(await keyUnder("new"), first);
});

test("a solver that answers in text and then fails keeps its record", async () => {
  const world = memoryEngine({ solve: failing() });
  world.cell.configuration.sandbox = null;
  const { record } = await world.run();
  assert.deepEqual([record.verdict, record.error.code, record.solver.stop], ["error", "mishap", "failed"]);
});

test("a secret leaves a new file's name, unless the task's own names hold it", async () => {
  const world = memoryEngine({
    async solve(context) {
      await context.workspace.writeFile("a-very-private-value.log", "");
      await context.workspace.writeFile("answer.txt.bak", "");
      return answer(context);
    },
  });
  world.secrets.add("a-very-private-value");
  world.secrets.add("answer.txt");
  const { record } = await world.run();
  const names = String(onlyFolder(world).get("solver.diff")).match(/(?<=^diff --git a\/)\S+/gm);
  assert.deepEqual([record.verdict, names], ["resolved", ["[REDACTED].log", "answer.txt", "answer.txt.bak"]]);
});

/** The gateway under many streams and under a long conversation, with its clients in containers. */
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { valueTask } from "../../tests/support/agents.ts";
import { BINARY, proctor, writeFiles } from "../../tests/support/cli.ts";
import CLIENT from "./gateway_client.js" with { type: "text" };
import { type Bench, type Row, s, times } from "./measure.ts";

const [ATTEMPTS, STREAMS_EACH] = [4, 50];
const STREAMS = ATTEMPTS * STREAMS_EACH;
/** Ten seconds of a model that writes 50 tokens a second. */
const PACED = { words: 500, pauseMs: 20 };
const PROMPT_BYTES = 50_000;

/**
 * Streams `words` and a tool call in reply to each request. It holds the first replies until `together`
 * conversations have begun, so that the start of containers is not timed, and notes when it let them go.
 */
async function pacedModel({ words = 40, pauseMs = 0, together = 1 }) {
  const gathered = Promise.withResolvers<number>();
  let serial = 0;
  const server = createServer(async (incoming, response) => {
    const { messages } = await json(incoming) as { messages: object[] };
    const id = `call_${++serial}`;
    if (serial === together) gathered.resolve(Date.now());
    await gathered.promise;
    const head = { id: `chatcmpl-${id}`, object: "chat.completion.chunk", created: 1, model: "m" };
    const send = (rest: object) => response.write(`data: ${JSON.stringify({ ...head, ...rest })}\n\n`);
    const say = (delta: object, finish_reason: string | null = null) =>
      send({ choices: [{ index: 0, delta, finish_reason }] });
    response.writeHead(200, { "content-type": "text/event-stream" });
    const start = Date.now();
    for (let word = 1; word <= (messages.length > 1 ? words : 1); word++) {
      say({ content: ` word${word}` });
      const early = start + word * pauseMs - Date.now();
      if (early > 0) await sleep(early);
    }
    const call = { name: "bash", arguments: JSON.stringify({ command: `cat ${id}` }) };
    say({ tool_calls: [{ index: 0, id, type: "function", function: call }] }, "tool_calls");
    send({ choices: [], usage: { prompt_tokens: 1000, completion_tokens: words } });
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as { port: number };
  return {
    env: { OPENAI_BASE_URL: `http://127.0.0.1:${port}/v1`, OPENAI_API_KEY: "sk-paced-0123456789abcdef" },
    started: gathered.promise,
    [Symbol.dispose]: () => void server.close().closeAllConnections(),
  };
}

/** Has the client run in `attempts` containers at once. The figures are for proctor's own process, by GNU time. */
async function throughGateway({ dir }: Bench, env: object, attempts: number, client: number[]) {
  writeFiles(dir, { ...valueTask({ at: "talk" }), "talk/repo/client.mjs": CLIENT });
  const flags = `--model openai/m --attempts ${attempts} --jobs ${attempts} --json`.split(" ");
  const result = await proctor(
    ["run", "talk", "--command", `node client.mjs ${client.join(" ")}`, ...flags],
    {
      cwd: dir,
      env,
      program: ["/usr/bin/time", "-q", "-f", "%U %S %M", "-o", "used", BINARY],
    },
  );
  const made = (result.json.attempts as { dir: string }[]).map(({ dir }) => {
    const { solver, reason } = JSON.parse(readFileSync(join(dir, "report.json"), "utf8"));
    if (!solver?.trajectory?.complete) throw new Error(solver?.stderr || reason);
    return { ended: Number(solver.output), bytes: readFileSync(join(dir, "agent/trajectory.jsonl")).length };
  });
  const [user, system, kib] = readFileSync(join(dir, "used"), "utf8").split(" ").map(Number);
  return { made, cpu: user + system, mib: Math.round(kib / 1024) };
}

export async function manyStreams(bench: Bench): Promise<Row[]> {
  const client = [STREAMS_EACH, 2, PROMPT_BYTES];
  using model = await pacedModel({ ...PACED, together: STREAMS });
  const { made, cpu, mib } = await throughGateway(bench, model.env, ATTEMPTS, client);
  const ours = (Math.max(...made.map(({ ended }) => ended)) - await model.started) / 1000;

  using near = await pacedModel({ ...PACED, together: STREAMS });
  const ends = await Promise.all(Array.from({ length: ATTEMPTS }, async () => {
    const args = [join(bench.dir, "talk/repo/client.mjs"), ...client.map(String)];
    return Number((await promisify(execFile)("node", args, { env: { ...process.env, ...near.env } })).stdout);
  }));
  const direct = (Math.max(...ends) - await near.started) / 1000;
  return [{
    work: `${STREAMS} streams at once through the gateway, against a direct connection`,
    measured: `${times(ours / direct)} (${s(ours)}; ${s(direct)}), ${mib} MiB, ${s(cpu)} of CPU`,
    target: "≤ 1.05×, under 500 MiB",
    met: ours / direct <= 1.05 && mib < 500,
  }];
}

export async function longConversation(bench: Bench): Promise<Row[]> {
  using model = await pacedModel({});
  const talk = (turns: number) => throughGateway(bench, model.env, 1, [1, turns, 2000]);
  const [long, short] = [await talk(500), await talk(50)];
  const [most, least] = [long, short].map(({ made }) => Math.round(made[0].bytes / 1024));
  return [{
    work: "The trajectory of a conversation of 500 turns, against one of 50",
    measured: `${times(most / least)} (${most} KiB; ${least} KiB), ${long.mib} MiB, ${s(long.cpu)} of CPU`,
    target: "≤ 12×",
    met: most / least <= 12,
  }];
}

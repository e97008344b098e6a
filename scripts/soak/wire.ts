/** Floods the gateway from both of its ends, inside the container that caps proctor's memory. */

/** Run by Node as `wire.js provider|client FLOOD ARGS...`. As the provider, it starts the command that it is given. */
export const WIRE_SCRIPT = String.raw`
const { spawn } = require("node:child_process");
const http = require("node:http");
const { Readable, pipeline } = require("node:stream");
const [role, flood, ...command] = process.argv.slice(2);
function* repeated(start, piece, times, end = "") {
  yield start;
  const many = Buffer.from(piece.repeat(Math.ceil(65536 / piece.length)));
  for (let sent = 0; sent < piece.length * times; sent += many.length) yield many;
  yield end;
}
const message = '{"model":"m","choices":[{"index":0,"delta":{"content":';
const BODIES = {
  "one string of 1.2 GiB": () => repeated(message + '"', "x", 1.2 * 2 ** 30, '"}}]}'),
  "400,000 levels": () => [message + "[".repeat(4e5) + "]".repeat(4e5) + "}}]}"],
  "10 million objects": () => repeated(message + "[", "{},", 1e7, "{}]}}]}"),
};
const [side, shape] = flood.split(": ");
const send = (pieces, to) => pipeline(Readable.from(pieces), to, () => {});
if (role === "client") {
  const request = http.request(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST" });
  request.on("response", (reply) => reply.on("error", () => {}).on("close", () => process.exit(1)).resume());
  request.on("error", () => process.exit(1));
  const usual = { model: "m", stream: side === "stream", messages: [{ role: "user", content: "Hello." }] };
  send(side === "request" ? BODIES[shape]() : [JSON.stringify(usual)], request);
} else {
  const server = http.createServer((request, response) => request.resume().on("end", () => {
    response.writeHead(200, { "content-type": side === "stream" ? "text/event-stream" : "application/json" });
    if (side === "stream") response.write("data: ");
    send((function* () { yield* BODIES[shape](); yield "\n\n"; })(), response);
  })).listen(0, "127.0.0.1", () => {
    const env = { ...process.env, OPENAI_API_KEY: "sk-flood-0123456789", OPENAI_BASE_URL: "http://127.0.0.1:" + server.address().port + "/v1" };
    spawn(command[0], command.slice(1), { env, stdio: "inherit" }).on("exit", (code) => process.exit(code ?? 137));
  });
}`;

export const WIRE_FLOODS = ["request", "reply", "stream"].flatMap((side) =>
  ["one string of 1.2 GiB", "400,000 levels", "10 million objects"].map((shape) => `${side}: ${shape}`)
);

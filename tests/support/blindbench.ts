import { createServer } from "node:http";

/** What BlindBench answers to a batch that it takes whole. */
export function accept({ runs, records }) {
  const sent = (runs ?? records).length;
  const tally = { imported: sent, deduped: 0, invalid: 0 };
  return { json: runs ? { complete: sent, ...tally } : { ...tally, traces: sent, truncated: false } };
}

/** A loopback stand-in. `answer(body, index)` gives `{ status, headers, json | text }`, or nothing to never reply. */
export async function blindBench(answer = accept) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const text = (await Array.fromAsync(request.setEncoding("utf8"))).join("");
    const body = JSON.parse(text);
    requests.push({ url: request.url, headers: request.headers, text, body });
    const reply = answer(body, requests.length - 1);
    if (reply === "hang up") request.socket.destroy();
    else if (reply) {
      response.writeHead(reply.status ?? 200, reply.headers).end(reply.text ?? JSON.stringify(reply.json));
    }
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const origin = `http://127.0.0.1:${server.address().port}`;
  return {
    requests,
    origin,
    endpoint: `${origin}/ingest/v1/eval-runs`,
    [Symbol.asyncDispose]: () =>
      new Promise((resolve) => {
        server.close(resolve);
        server.closeAllConnections();
      }),
  };
}

import { once } from "node:events";
import { connect as connectPlain, createServer } from "node:net";
import { connect } from "node:tls";
import { SERVER } from "./cluster.ts";

const REQUEST = /^(GET|POST|PATCH|DELETE) (\/\S*) HTTP\/1\.1\r\n/;

/**
 * The real API server behind a plain port on loopback. It notes each request, and `refuse(request)` may give a
 * status to answer it with. `cut(pattern)` drops the connections whose last request matches.
 */
export async function apiProxy(refuse = () => undefined) {
  const { hostname: host, port } = new URL(SERVER);
  const [requests, open] = [[], new Map()];
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({
      socket: connectPlain({ host, port: Number(port), noDelay: true }),
      rejectUnauthorized: false,
    });
    const close = () => (open.delete(close), client.destroy(), upstream.destroy());
    for (const socket of [client, upstream]) socket.on("error", close);
    client.on("close", close).on("data", (chunk) => {
      const head = chunk.toString("latin1", 0, 8192);
      const [, method, path] = REQUEST.exec(head) ?? [];
      if (!method) return upstream.writable && upstream.write(chunk);
      const request = { method, path, token: /^authorization: Bearer (\S+)/im.exec(head)?.[1] };
      const status = request.refused = refuse(request);
      requests.push(request);
      open.set(close, path);
      if (!status) return upstream.write(chunk);
      upstream.unpipe(client).end();
      client.end(
        `HTTP/1.1 ${status} No\r\nRetry-After: 0\r\nConnection: close\r\nContent-Length: 2\r\n\r\nno`,
      );
    });
    upstream.pipe(client);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cut = (pattern) => open.forEach((path, close) => pattern.test(path) && close());
  return {
    server: `http://127.0.0.1:${server.address().port}`,
    requests,
    cut,
    [Symbol.dispose]: () => (cut(/./), server.close()),
  };
}

// Runs inside a stand-in sandbox, as Daytona's daemon does. The container has no network: it serves the toolbox on
// one socket of a shared folder, and sends what the sandbox asks of its allowed hosts out through another.
import { Buffer } from "node:buffer";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import { basename, dirname } from "node:path";

const [socket, ...hosts] = process.argv.slice(2);
const sessions = new Map();
const shell = (options) =>
  spawn(fs.existsSync("/bin/bash") ? "/bin/bash" : "/bin/sh", { detached: true, ...options });
const refusal = (statusCode, message, code) => [statusCode, { statusCode, message, code }];

function execute({ command, cwd, envs, timeout }) {
  const child = shell({ cwd, env: { ...process.env, ...envs } });
  const output = [];
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => output.push(chunk));
  child.stdin.end(command);
  const timer = timeout && setTimeout(() => process.kill(-child.pid, "SIGKILL"), timeout * 1000);
  return new Promise((resolve) =>
    child.on("close", (exitCode) => {
      clearTimeout(timer);
      const result = Buffer.concat(output).toString();
      resolve(
        exitCode === null
          ? refusal(408, "timeout", "PROCESS_EXECUTION_TIMEOUT")
          : [200, { exitCode, result }],
      );
    })
  );
}

function session(method, [name, action, id], body) {
  if (!name) {
    if (sessions.has(body.sessionId)) return refusal(409, "the session exists");
    // A command reads descriptor 3, which never ends.
    sessions.set(body.sessionId, shell({ stdio: ["pipe", "ignore", "ignore", "pipe"] }));
    return [201, ""];
  }
  const child = sessions.get(name);
  if (!child) return refusal(404, "session not found");
  if (child.exitCode !== null || child.signalCode) return refusal(410, "the session ended", "SESSION_ENDED");
  if (method === "DELETE") {
    process.kill(-child.pid, "SIGKILL");
    sessions.delete(name);
    return [204, ""];
  }
  const cmdId = id ?? randomUUID();
  const file = `/root/.daytona/${cmdId}`;
  if (action === "exec") {
    fs.writeFileSync(file, body.command);
    child.stdin.write(`. ${file} <&3 3<&-; echo $? >${file}.new; mv ${file}.new ${file}.exit\n`);
    return [202, { cmdId }];
  }
  const exitCode = fs.existsSync(`${file}.exit`) ? Number(fs.readFileSync(`${file}.exit`)) : undefined;
  return [200, { id: cmdId, command: fs.readFileSync(file, "utf8"), exitCode }];
}

function answer(method, url, content) {
  const [, area, action, ...rest] = url.pathname.split("/");
  const path = url.searchParams.get("path");
  if (area === "process") {
    const body = content.length ? JSON.parse(content) : {};
    return action === "execute" ? execute(body) : session(method, rest, body);
  }
  if (method === "POST") {
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(path, content);
    return [200, { name: basename(path), path, type: "file" }];
  }
  if (!fs.existsSync(path)) return refusal(404, "no such file", "FILE_NOT_FOUND");
  return fs.statSync(path).isFile() ? [200, fs.readFileSync(path)] : refusal(400, "the path is a directory");
}

fs.mkdirSync("/root/.daytona", { recursive: true });
if (hosts.length) {
  fs.appendFileSync("/etc/hosts", `127.0.0.1 ${hosts.join(" ")}\n`);
  const [key, cert] = ["key", "cert"].map((name) => fs.readFileSync(`/stand-in/${name}.pem`));
  https.createServer({ key, cert }, (request, response) => {
    const { method, url: path, headers } = request;
    const onward = http.request({ socketPath: "/stand-in/egress.sock", method, path, headers }, (reply) => {
      reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    });
    request.pipe(onward.on("error", () => response.destroy()));
  }).listen(443, "127.0.0.1");
}
http.createServer(async (request, response) => {
  const chunks = [];
  for await (const chunk of request) chunks.push(chunk);
  const [status, body] = await answer(
    request.method,
    new URL(request.url, "http://daemon"),
    Buffer.concat(chunks),
  );
  response.writeHead(status).end(
    typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body),
  );
}).listen(socket, () => fs.chmodSync(socket, 0o666));

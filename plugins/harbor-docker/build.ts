import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import tar from "tar-stream";
import type { Bytes, Call, ImageSource } from "../../core/plugin.ts";
import { type Api, Refusal, SLOW_REPLY_MS } from "./api.ts";
import { buildHeaders } from "./credentials.ts";
import { IMAGE_LABEL } from "./image_store.ts";

export type Build = Extract<ImageSource, { dockerfile: string }>;

const LINES_SHOWN = 5;
/** Here-documents and flags that the Engine API's own builder refuses or, worse, misreads. */
const BUILDKIT_ONLY =
  /^\s*(RUN|COPY|ADD)\s(.*(?<!<)<<-?["']?[a-z_]|(\s*--\S+\s)*\s*--(mount|network|chmod|link|parents|exclude|checksum)\b)/im;

interface Job {
  source: Build;
  name: string;
  network?: string;
  signal: AbortSignal;
  /** Takes the build's output, a line at a time. */
  hear(line: string): void;
}

/** Builds an image under `name`. */
export async function build(api: Api, source: Build, name: string, call: Call): Promise<void> {
  const { dockerfile, timeoutSeconds } = source;
  const { host } = api;
  const limit = AbortSignal.timeout(timeoutSeconds * 1000);
  let tail: string[] = [];
  const hear = (raw: string) => {
    const line = raw.replace(/\p{Cc}\[[0-9;]*m/gu, "").trim().slice(0, 200);
    if (/^(Step |#\d+ \[.*?)\d+\/\d+/.test(line)) {
      host.progress(`building: ${line}`);
      tail = [];
    } else if (line && !/^(---|Removing intermediate)/.test(line)) tail = [...tail, line].slice(-LINES_SHOWN);
  };
  const network = call.options.build_network as string | undefined;
  const job = { source, name, network, hear, signal: AbortSignal.any([call.signal, limit]) };
  try {
    await (BUILDKIT_ONLY.test(await readDockerfile(source)) ? withClient : withEngine)(api, job);
  } catch (error) {
    call.signal.throwIfAborted();
    if (limit.aborted) {
      throw host.fault(
        "image_build",
        `building ${dockerfile} took over ${timeoutSeconds} s; raise the limit`,
      );
    }
    if (!(error instanceof Refusal) || error.isDiskFull) throw error;
    const retryable = error.isTransient && !/returned a non-zero code/.test(error.message);
    const remedy = retryable ? "check the network, or try again later" : "correct the Dockerfile";
    const said = [error.message, ...tail].join(" | ");
    throw host.fault("image_build", `${dockerfile} does not build (${said}); ${remedy}`, { retryable });
  }
}

async function readDockerfile({ context, dockerfile }: Build): Promise<string> {
  const reader = tar.extract();
  // A failure destroys the reader, and so comes out of the loop.
  pipeline(Readable.from(context()), reader).catch(() => {});
  for await (const entry of reader) {
    if (entry.header.name === dockerfile) return (await text(entry as Bytes)).replace(/\\\r?\n/g, " ");
    entry.resume();
  }
  return "";
}

async function withEngine(api: Api, { source, name, network, signal, hear }: Job): Promise<void> {
  const { dockerfile, platform } = source;
  const request = {
    query: {
      t: name,
      dockerfile,
      platform,
      forcerm: true,
      labels: { [IMAGE_LABEL]: "build" },
      networkmode: network,
    },
    archive: source.context(),
    headers: await buildHeaders(api.host),
    signal,
  };
  await api.follow(
    "/build",
    request,
    SLOW_REPLY_MS,
    ({ stream = "" }) => stream.split(/[\r\n]/).forEach(hear),
  );
}

/** BuildKit needs a gRPC session beside the request, which only Docker's own client offers. */
async function withClient({ host }: Api, { source, name, network, signal, hear }: Job): Promise<void> {
  const flags = { tag: name, file: source.dockerfile, platform: source.platform, network, progress: "plain" };
  const args = Object.entries({ ...flags, label: `${IMAGE_LABEL}=build` })
    .flatMap(([flag, value]) => value ? `--${flag}=${value}` : []);
  const env = { ...host.env, DOCKER_BUILDKIT: "1" };
  const client = spawn("docker", ["build", ...args, "-"], { env, signal, stdio: ["pipe", "ignore", "pipe"] });
  // A client that stops reading says why.
  pipeline(Readable.from(source.context()), client.stdin).catch(() => {});
  let lacking = false;
  createInterface(client.stderr).on("line", (line) => {
    lacking ||= /buildx component is missing/.test(line);
    hear(line);
  });
  const [code] = await once(client, "close").catch(() => []);
  if (code === 0) return;
  if (code !== undefined && !lacking) throw new Refusal(500, `docker build exited with ${code}`);
  const remedy = "install the docker client with buildx, or build the image elsewhere and pass --image";
  throw host.fault("image_build", `${source.dockerfile} uses syntax that needs BuildKit; ${remedy}`);
}

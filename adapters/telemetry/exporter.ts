import { Buffer } from "node:buffer";
import { type IncomingMessage, request as plainRequest } from "node:http";
import { request as secureRequest } from "node:https";
import { gzipSync } from "node:zlib";
import { convertLegacyHttpOptions } from "@opentelemetry/otlp-exporter-base/node-http";
import { JsonTraceSerializer, ProtobufTraceSerializer } from "@opentelemetry/otlp-transformer";
import {
  detectResources,
  resourceAttributesEnvDetector,
  resourceFromAttributes,
  serviceNameEnvDetector,
} from "@opentelemetry/resources";
import { messageOf } from "../../core/fault.ts";
import type { Caller } from "../host/caller.ts";
import { retryAfterMs } from "../host/retry_after.ts";
import type { Destination } from "./destinations.ts";
import type { Span } from "./spans.ts";

type ReadableSpan = Parameters<typeof JsonTraceSerializer.serializeRequest>[0][number];

const MAX_REPLY_BYTES = 4 * 2 ** 20;
/** The statuses after which OTLP allows a request to be repeated. */
const PASSING = [429, 502, 503, 504];
/** OpenTelemetry's numbers for a trace flag, a kind of span and two statuses. */
const SAMPLED = 1;
const INTERNAL = 0;
const [UNSET, ERROR] = [0, 2] as const;

export const SILENT = "it did not answer in time";

export type Answer =
  /** A collector may take a request and still reject some of its spans, which must not be sent again. */
  | { taken: true; rejected: number; reason: string }
  | { taken: false; problem: string; mayRepeat: boolean; waitMs?: number };

/** Makes one request. */
export type Export = (spans: Span[], signal: AbortSignal) => Promise<Answer>;

/**
 * OpenTelemetry's library encodes the spans and reads the other standard variables: headers, timeout, compression
 * and TLS. Its exporter is not used, since that hides both a refusal's status and a count of rejected spans.
 */
export async function openExporter(
  { url, headers, protobuf }: Destination,
  caller: Caller,
): Promise<Export> {
  const serializer = protobuf ? ProtobufTraceSerializer : JsonTraceSerializer;
  const settings = convertLegacyHttpOptions({ url, headers }, "TRACES", "v1/traces", {
    "Content-Type": protobuf ? "application/x-protobuf" : "application/json",
  });
  const { version } = caller;
  const { protocol } = new URL(url);
  const gzip = settings.compression === "gzip";
  const options = {
    method: "POST",
    agent: await settings.agentFactory(protocol),
    headers: {
      "User-Agent": `proctor/${version}`,
      ...await settings.headers(),
      ...gzip && { "Content-Encoding": "gzip" },
    },
  };
  const origin = {
    resource: resourceFromAttributes({ "service.name": "proctor", "service.version": version })
      .merge(detectResources({ detectors: [resourceAttributesEnvDetector, serviceNameEnvDetector] })),
    instrumentationScope: { name: "proctor", version },
  };
  const rejectionsIn = (body: Uint8Array) => {
    try {
      const { rejectedSpans, errorMessage } = serializer.deserializeResponse(body).partialSuccess ?? {};
      return { rejected: Number(rejectedSpans) || 0, reason: String(errorMessage ?? "") };
    } catch {
      return { rejected: 0, reason: "" };
    }
  };
  return async (spans, stop) => {
    const encoded = serializer.serializeRequest(
      spans.map((span) => ({ ...origin, ...readable(caller.secrets.json(span)) })),
    )!;
    const timeout = AbortSignal.timeout(settings.timeoutMillis);
    try {
      const reply = await new Promise<IncomingMessage>((resolve, reject) => {
        const signal = AbortSignal.any([stop, timeout]);
        (protocol === "https:" ? secureRequest : plainRequest)(url, { ...options, signal }, resolve)
          .on("error", reject).end(gzip ? gzipSync(encoded) : encoded);
      });
      const [status, body] = [reply.statusCode!, await bodyOf(reply)];
      if (status < 300) return { taken: true, ...rejectionsIn(body) };
      const waitMs = retryAfterMs(reply.headers["retry-after"]);
      return { taken: false, problem: `HTTP ${status}`, mayRepeat: PASSING.includes(status), waitMs };
    } catch (error) {
      return { taken: false, problem: timeout.aborted ? SILENT : messageOf(error), mayRepeat: true };
    }
  };
}

async function bodyOf(reply: IncomingMessage): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of reply) {
    if ((size += chunk.length) > MAX_REPLY_BYTES) break;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** The spans are over and have their ids, so the SDK's tracer has nothing to add. */
function readable(span: Span): Omit<ReadableSpan, "resource" | "instrumentationScope"> {
  const contextOf = (spanId: string) => ({ traceId: span.traceId, spanId, traceFlags: SAMPLED });
  return {
    name: span.name,
    kind: INTERNAL,
    spanContext: () => contextOf(span.spanId),
    parentSpanContext: span.parentId === undefined ? undefined : contextOf(span.parentId),
    startTime: secondsAndNanos(span.start),
    endTime: secondsAndNanos(span.end),
    duration: secondsAndNanos(span.end - span.start),
    status: span.error === undefined ? { code: UNSET } : { code: ERROR, message: span.error },
    attributes: Object.fromEntries(
      Object.entries(span.attributes).filter(([, value]) => value !== undefined),
    ),
    links: [],
    events: [],
    ended: true,
    droppedAttributesCount: 0,
    droppedEventsCount: 0,
    droppedLinksCount: 0,
  };
}

function secondsAndNanos(ms: number): [number, number] {
  return [Math.floor(ms / 1000), Math.floor(ms % 1000 * 1e6)];
}

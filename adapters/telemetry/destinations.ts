import { Buffer } from "node:buffer";
import type { Context } from "../cli/command.ts";

type Settings = Pick<Context, "env" | "secrets" | "note">;

export interface Langfuse {
  /** Without a closing slash. */
  baseUrl: string;
  authorization: string;
}

export type Destination = ({ kind: "langfuse" } & Langfuse) | { kind: "otlp"; url: string };

/** Where the environment asks for traces to go. A setting that cannot work is noted and passed over. */
export function destinationsOf(settings: Settings): Destination[] {
  if (setting(settings, "OTEL_SDK_DISABLED")?.toLowerCase() === "true") return [];
  const langfuse = langfuseOf(settings);
  const url = otlpUrlOf(settings);
  return [
    ...langfuse ? [{ kind: "langfuse" as const, ...langfuse }] : [],
    ...url ? [{ kind: "otlp" as const, url }] : [],
  ];
}

export function langfuseOf(settings: Settings): Langfuse | undefined {
  const publicKey = setting(settings, "LANGFUSE_PUBLIC_KEY");
  const secretKey = setting(settings, "LANGFUSE_SECRET_KEY");
  if (secretKey) settings.secrets.add(secretKey);
  if (!publicKey && !secretKey) return undefined;
  if (!publicKey || !secretKey) {
    settings.note("warning: nothing goes to Langfuse; set both LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY");
    return undefined;
  }
  const credentials = Buffer.from(`${publicKey}:${secretKey}`).toString("base64");
  settings.secrets.add(credentials);
  const name = ["LANGFUSE_BASE_URL", "LANGFUSE_HOST"].find((name) => setting(settings, name));
  const url = name ? urlOf(settings, name) : "https://cloud.langfuse.com";
  return url ? { baseUrl: url.replace(/\/+$/, ""), authorization: `Basic ${credentials}` } : undefined;
}

function otlpUrlOf(settings: Settings): string | undefined {
  if (setting(settings, "OTEL_TRACES_EXPORTER")?.toLowerCase() === "none") return undefined;
  const [whole, base] = ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT"];
  if (setting(settings, whole)) return urlOf(settings, whole);
  return setting(settings, base) && urlOf(settings, base)?.replace(/\/*$/, "/v1/traces");
}

function urlOf(settings: Settings, name: string): string | undefined {
  const url = URL.parse(setting(settings, name) ?? "");
  if (url?.protocol === "http:" || url?.protocol === "https:") return url.href;
  settings.note(`warning: ${name} is ignored; set it to a URL that starts with http:// or https://`);
  return undefined;
}

/** A blank value, as a copied `.env.example` leaves it, is no value. */
export function setting({ env }: Pick<Settings, "env">, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

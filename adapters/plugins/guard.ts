/** Stands between an outside plugin and the engine, so that its mistakes are named as its own and never stored. */
import { sep } from "node:path";
import * as z from "zod";
import { Fault } from "../../core/fault.ts";
import type { Plugin } from "../../core/plugin.ts";
import { parseWith } from "../formats/document.ts";
import { method, PART_SHAPES } from "./shape.ts";

const count = z.number().min(0);

/** What the methods whose results are stored or used unchecked must return. */
const RESULTS: Record<string, z.ZodType> = {
  solve: z.object({
    stop: z.enum(["completed", "failed", "timed_out", "limit"]),
    detail: z.string().nullish(),
    output: z.string().nullish(),
    stderr: z.string().nullish(),
    exitCode: z.int().nullish(),
    trajectory: z.object({ complete: z.boolean(), reason: z.string().nullish() }).nullish(),
    usage: z.object({
      input_tokens: count,
      output_tokens: count,
      cache_read_tokens: count,
      cache_write_tokens: count,
      cost_usd: count.optional(),
    }).nullish(),
  }),
  extract: z.array(z.object({
    id: z.string(),
    status: z.enum(["passed", "failed", "error", "skipped"]),
    duration_ms: z.number().optional(),
    skipped_subtests: z.number().optional(),
    message: z.string().optional(),
  })),
  create: z.object({
    id: z.string(),
    workdir: z.string(),
    scratch: z.string(),
    exec: method,
    upload: method,
    download: method,
    describe: method,
    remove: method,
  }),
};
const SYNCHRONOUS = ["usesGateway", "shouldEquip", "capabilitiesWith", "objection"];

/** `root` is the folder of the plugin's source. */
export function guarded(plugin: Plugin, root: string): Plugin {
  const { apiVersion, name, version } = plugin;
  const copy = (kind: keyof typeof PART_SHAPES) =>
    Object.fromEntries(
      Object.entries(plugin[kind] ?? {}).map(([key, part]) => [
        key,
        guardedPart(part, Object.keys(PART_SHAPES[kind]), key, root),
      ]),
    );
  const parts = { solvers: copy("solvers"), sandboxes: copy("sandboxes"), extractors: copy("extractors") };
  return { apiVersion, name, version, ...parts as object };
}

function guardedPart(part: object, keys: string[], name: string, root: string): object {
  return Object.fromEntries(keys.map((key) => {
    const member = Reflect.get(part, key);
    if (typeof member !== "function") return [key, member];
    if (SYNCHRONOUS.includes(key)) return [key, member.bind(part)];
    return [key, async (...args: unknown[]) => {
      try {
        const result = await member.apply(part, args);
        if (RESULTS[key]) parseWith(RESULTS[key], result, `the result of ${name}'s ${key}()`, "bad_plugin");
        return result;
      } catch (error) {
        const place = placeOf(error, root);
        if (!place) throw error;
        const cause = (error as Error).message.split("\n")[0];
        throw new Fault("bad_plugin", `${name}'s ${key}() threw at ${place}: ${cause}`, { cause: error });
      }
    }];
  }));
}

/** The file and line, from `root`, of an error that the plugin's own code made. */
function placeOf(error: unknown, root: string): string | undefined {
  if (!(error instanceof Error) || error instanceof Fault) return undefined;
  const frame = /^\s+at .*\/.*:\d+:\d+\)?$/m.exec(error.stack ?? "")?.[0];
  return frame?.split(root + sep)[1]?.replace(/:\d+\)?$/, "");
}

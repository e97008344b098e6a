/** What a plugin must look like. The binary runs plugins without checking their types, so this does. */
import * as z from "zod";
import { Fault } from "../../core/fault.ts";
import { resolveOptions } from "../../core/options.ts";
import type { Capability, Extractor, Plugin, SandboxProvider, Solver } from "../../core/plugin.ts";
import { parseWith } from "../formats/document.ts";
import { partsOf } from "./parts.ts";

export const SUPPORTED_API: Plugin["apiVersion"] = 1;

const METHODS_OF: Record<Capability, string[]> = {
  "isolation": [],
  "images": ["prepareImage"],
  "duplex": [],
  "snapshots": ["findImage"],
  "setup-snapshots": ["findImage"],
  "secret-references": [],
  "orphans": ["list", "remove"],
  "toolkits": ["findToolkit", "keepToolkit"],
  "entrypoints": [],
  "services": [],
  "neighbours": [],
  "network-phases": [],
  "queues": [],
};

/** Names become parts of ids, paths and command lines. */
export const NAME = /^[A-Za-z0-9][\w.-]{0,63}$/;
const NAME_RULE = "must be up to 64 letters, digits, dots, dashes or underscores";

export const method = z.custom((value) => typeof value === "function", "must be a function");
const capabilities = z.array(z.enum(Object.keys(METHODS_OF) as Capability[]));
const options = z.record(
  z.string(),
  z.object({
    type: z.enum(["string", "number", "boolean", "list", "map"]),
    description: z.string(),
    required: z.boolean().optional(),
    choices: z.array(z.string()).optional(),
    min: z.number().optional(),
    max: z.number().optional(),
  }),
).optional();

const named = <T extends z.ZodType>(part: T) =>
  z.record(z.string(), part).superRefine((parts, context) => {
    for (const name of Object.keys(parts).filter((key) => !NAME.test(key))) {
      context.addIssue({ code: "custom", path: [name], message: `the name ${NAME_RULE}` });
    }
  }).optional();

const described = { description: z.string(), options };
const hook = method.optional();

type Shape<Part> = Record<keyof Part, z.ZodType>;

/** The types make each name every member of its interface. */
export const PART_SHAPES = {
  solvers: {
    ...described,
    needs: capabilities.optional(),
    model: z.enum(["required", "optional"]).optional(),
    protocols: z.array(z.enum(["messages", "responses", "chat", "gemini"])).min(1).optional(),
    oracle: z.boolean().optional(),
    textOnly: z.boolean().optional(),
    patchOnly: z.boolean().optional(),
    usesGateway: hook,
    check: hook,
    preflight: hook,
    equip: hook,
    sharesToolkits: z.boolean().optional(),
    takes: z.array(z.enum(["instructions", "skills", "mcp_servers"])).optional(),
    shouldEquip: hook,
    solve: method,
  } satisfies Shape<Solver>,
  sandboxes: {
    ...described,
    capabilities,
    capabilitiesWith: hook,
    objection: hook,
    preflight: hook,
    diagnose: hook,
    prepareImage: hook,
    exportImage: hook,
    registryLogin: hook,
    findImage: hook,
    findToolkit: hook,
    keepToolkit: hook,
    imageBytes: hook,
    pruneImages: hook,
    create: method,
    list: hook,
    remove: hook,
    reapExpired: hook,
  } satisfies Shape<SandboxProvider>,
  extractors: { ...described, extract: method, readAsHarness: hook } satisfies Shape<Extractor>,
};

const schema = z.object({
  apiVersion: z.int().min(1),
  name: z.string().regex(/^\S+$/, "must be one word"),
  version: z.string(),
  solvers: named(z.object(PART_SHAPES.solvers)),
  sandboxes: named(z.object(PART_SHAPES.sandboxes)),
  extractors: named(z.object(PART_SHAPES.extractors)),
});

/** Returns the value itself and not a copy, so that methods keep their `this`. */
export function checkShape(value: unknown, where: string): Plugin {
  const refuse = (problem: string) => new Fault("bad_plugin", `${where} ${problem}`);
  if (typeof value !== "object" || value === null) {
    throw refuse("returned no plugin from its default export; return { apiVersion, name, version, solvers }");
  }
  const plugin = value as Plugin;
  // First, since a later API may have another shape.
  if (plugin.apiVersion > SUPPORTED_API) {
    const problem =
      `${where} needs plugin API ${plugin.apiVersion}, and this proctor has API ${SUPPORTED_API}`;
    throw new Fault("plugin_too_new", `${problem}; upgrade proctor, or use an older version of the plugin`);
  }
  parseWith(schema, value, where, "bad_plugin");
  const parts = partsOf(plugin);
  if (!parts.length) throw refuse("provides nothing; give it solvers, sandboxes or extractors");
  for (const { name, value: part } of parts) {
    const defaults = Object.entries(part.options ?? {}).filter(([, spec]) => spec.default !== undefined);
    resolveOptions(Object.fromEntries(defaults), {}, `${name}, as ${where} sets its default,`);
  }
  for (const [name, sandbox] of Object.entries(plugin.sandboxes ?? {})) {
    for (const capability of sandbox.capabilities) {
      const missing = METHODS_OF[capability].find((key) => typeof Reflect.get(sandbox, key) !== "function");
      if (missing) {
        throw refuse(`says that ${name} has "${capability}", but gives it no ${missing}(); add or drop one`);
      }
    }
  }
  return plugin;
}

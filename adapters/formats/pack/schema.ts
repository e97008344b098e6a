import * as z from "zod";
import { flag, ID, id, list, mapping, number, optional, someText, text } from "./scalars.ts";

export const PRIVACY_CLASSES = ["public", "internal", "confidential", "pii", "phi"] as const;

const anyText = text(z.string());
const maybeText = optional(anyText);
const argument = text(z.string().regex(/^[^\0]*$/, "must not hold a NUL character"));
const argv = list(z.array(argument).min(1));
const seconds = (most: number, usual: number) => number(z.number().positive().max(most)).default(usual);
const megabytes = (least: number, most: number) => number(z.int().min(least).max(most).multipleOf(1024));
const routeName = text(
  z.string().min(1).regex(/^(?!-)[^\0\r\n]*$/, "must be one line that does not start with -"),
);

// Building a schema is much of a short command's time, so the parts that a pack may lack are lazy.

const verifier = z.lazy(() =>
  mapping({
    argv,
    timeout_seconds: seconds(300, 10),
    expected_exit_code: number(z.int()).default(0),
    stdout_contains: maybeText,
  })
);

const task = mapping({
  id,
  category: someText,
  lane: text(z.enum(["hermes-text", "pi-coding"])),
  prompt: maybeText,
  fixture: optional(argument).describe("A file or folder inside the pack's folder"),
  privacy_class: text(z.enum(PRIVACY_CLASSES)).default("internal"),
  timeout_seconds: seconds(600, 30),
  command: optional(argv).describe("What the command adapter runs, without a shell"),
  verifier: optional(verifier),
  bundle: optional(argument).describe("A bundle or Harbor task inside the pack's folder"),
});

export const pinnedImage = /^\S+@sha256:[0-9a-f]{64}$/;

const policy = z.lazy(() =>
  mapping({
    image: text(z.string().regex(pinnedImage, "must be pinned: NAME@sha256: and 64 lowercase hex digits")),
    cpus: number(z.int().min(1).max(64)),
    memory_mb: megabytes(1024, 262144),
    storage_mb: megabytes(4096, 1048576),
    network_mode: text(z.enum(["no-network", "allowlist"])),
    allowed_hosts: list(
      z.array(text(z.string().regex(/^[^/@,\s]{1,253}$/, "must be one host name, not a URL")))
        .max(64),
    ).default([]),
    secret_refs: z.record(
      z.string().regex(/^[A-Z][A-Z0-9_]*$/),
      text(
        z.string().regex(new RegExp(`^ref:${ID}$`), "must be ref:NAME, a secret's name and never its value"),
      ),
      "must map variables, named in capitals, to ref:NAME",
    ).default({}),
    max_lifetime_minutes: number(z.int().min(5).max(1440)).default(120),
  })
);

/** Values stay text, as on the command line: the plugin that owns an option knows its type. */
const options = z.lazy(() => {
  const value = z.union(
    [anyText, list(z.array(anyText)), z.record(z.string(), anyText)],
    "must be a value, list or mapping",
  );
  const group = z.record(z.string(), value).optional();
  return text(z.object({ solver: group, sandbox: group }).catchall(value));
});

const configuration = mapping({
  id,
  provider: routeName,
  model: routeName,
  adapter: id.describe("mock, command, pi, harbor, harbor-docker, harbor-daytona, or a solver's name"),
  harness: mapping({ name: someText, version: someText, sdk: maybeText }),
  backend: optional(text(z.literal("harbor"))),
  environment_type: optional(text(z.enum(["docker", "daytona"]))),
  environment_policy: optional(policy),
  mounts: z.array(z.unknown()).max(0, "must be empty: nothing of the host is ever mounted").default([]),
  solver: optional(id).describe("Replaces the adapter's solver"),
  sandbox: optional(id).describe("Replaces the adapter's sandbox"),
  options: optional(options).describe(
    "Options under solver and sandbox. Any other key is the solver's, unless it starts with sandbox.",
  ),
});

export const packSchema = mapping({
  version: text(z.literal("1")),
  id,
  revision: someText,
  name: someText,
  description: anyText.default(""),
  allow_commands: flag.default(false),
  allow_agents: flag.default(false),
  tasks: list(z.array(task).min(1)),
  configurations: list(z.array(configuration).min(1)),
});

export type Pack = z.output<typeof packSchema>;
export type PackTask = Pack["tasks"][number];
export type PackConfiguration = Pack["configurations"][number];
export type Policy = z.output<typeof policy>;

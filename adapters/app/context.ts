import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { Engine } from "../../core/engine/engine.ts";
import type { Listener } from "../../core/engine/events.ts";
import { Fault } from "../../core/fault.ts";
import { resolveOptions } from "../../core/options.ts";
import type { Bytes, Host } from "../../core/plugin.ts";
import type { Secrets } from "../../core/redaction/secrets.ts";
import { agentSolver } from "../agents/solver.ts";
import { processIdentity } from "../host/process.ts";
import type { PluginRegistry } from "../plugins/registry.ts";
import { forCaller, type ProctorEvent } from "./events.ts";
import type { Context, Screen } from "./use_case.ts";

/** What the composition root builds. Each call gets a registry and an engine of its own, on first use. */
export interface Parts {
  version: string;
  plugins(host: Host, paths: string[]): Promise<PluginRegistry>;
  engine(host: Host, plugins: PluginRegistry, secrets: Secrets, emit: Listener): Promise<Engine>;
}

/** A call's ties to whoever made it. */
export interface Channels {
  /** Asked for only by work that can be cancelled. */
  signal(): AbortSignal;
  onEvent?(event: ProctorEvent): void;
  stdin(): Bytes;
  screen?(): Screen | undefined;
}

export interface Request extends Pick<Context, "env" | "secrets" | "commandLine"> {
  runsDir?: string;
  outputDir?: string;
  plugin?: string[];
}

function once<T>(make: () => T): () => T {
  let made: { value: T } | undefined;
  return () => (made ??= { value: make() }).value;
}

/** `close` waits for the sandboxes that are still being removed. */
export function createContext(
  parts: Parts,
  { env, secrets, commandLine, runsDir, outputDir, plugin = [] }: Request,
  channels: Channels,
): Context & { close(): Promise<void> } {
  const { version } = parts;
  let muted = 0;
  const tell = (event: ProctorEvent) => {
    if (!muted) channels.onEvent?.(secrets.json(event));
  };
  const listeners = new Set<Listener>();
  const emit: Listener = (event) => {
    for (const listener of listeners) listener(event);
    tell(forCaller(event));
  };
  const note = (message: string) => emit({ type: "progress", message });
  const cacheDir = resolve(
    env.PROCTOR_CACHE_DIR || join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "proctor"),
  );
  const host: Host = {
    version,
    env,
    get process() {
      return processIdentity();
    },
    cacheDir,
    fault: (code, message, options) => new Fault(code, message, options),
    secret: (value) => secrets.add(value),
    progress: note,
    temporaryFolder: async () => (await import("../host/temporary.ts")).folderForPlugin(),
    npmToolkit: async (recipe, signal) =>
      (await import("../toolkits/npm.ts")).npmToolkit(recipe, host, signal),
    condaToolkit: async (recipe, signal) =>
      (await import("../toolkits/conda.ts")).condaToolkit(recipe, host, signal),
    agent: (agent) => agentSolver(agent, host),
    async sandbox(name, given = {}) {
      const { value: provider } = await (await plugins()).sandbox(name);
      return { provider, options: resolveOptions(provider.options, given, `sandbox ${name}`) };
    },
  };
  const paths = [...plugin, ...(env.PROCTOR_PLUGINS ?? "").split(/[:,]/).filter(Boolean)];
  const plugins = once(() => parts.plugins(host, paths));
  const signal = once(channels.signal);
  let engine: Promise<Engine> | undefined;
  return {
    version,
    env,
    runsDir: resolve(runsDir || env.PROCTOR_RUNS_DIR || (outputDir ? dirname(resolve(outputDir)) : "runs")),
    cacheDir,
    get signal() {
      return signal();
    },
    secrets,
    host,
    commandLine,
    note,
    warn: (message) => emit({ type: "warning", message }),
    announce: tell,
    mute() {
      muted++;
      return { [Symbol.dispose]: () => void muted-- };
    },
    listen(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    stdin: channels.stdin,
    screen: () => channels.screen?.(),
    plugins,
    engine: () => engine ??= plugins().then((registry) => parts.engine(host, registry, secrets, emit)),
    close: async () => await engine?.then((made) => made.close(), () => {}),
  };
}

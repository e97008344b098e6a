import type { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { Agent, type RequestOptions } from "node:https";
import type { Host } from "../../../core/plugin.ts";
import { loadKubeconfig } from "./kubeconfig.ts";

/** After this long the client is asked again, and it runs a credential plugin only if that one's token has expired. */
const FRESH_MS = 60_000;
const PLUGIN_MS = 120_000;

/** What each request needs to be let in. Requests that start together share one run of a credential plugin. */
export class Credentials {
  #config: KubeConfig;
  #current?: { options: Promise<RequestOptions>; at: number };

  constructor(private readonly host: Host, private readonly context?: string) {
    this.#config = loadKubeconfig(host, context);
    this.context = this.#config.getCurrentContext() === "inClusterContext"
      ? undefined
      : this.#config.getCurrentContext();
  }

  get server(): string {
    return this.#config.getCurrentCluster()!.server.replace(/\/+$/, "");
  }

  get namespace(): string | undefined {
    return this.#config.getContextObject(this.#config.getCurrentContext())?.namespace;
  }

  options(): Promise<RequestOptions> {
    if (this.#current && Date.now() - this.#current.at < FRESH_MS) return this.#current.options;
    const options = this.#obtain();
    this.#current = { options, at: Date.now() };
    return options;
  }

  /** Reads the files and asks the plugin afresh, unless that was done since `refused` was given. */
  renew(refused: Promise<RequestOptions>): void {
    if (this.#current?.options !== refused) return;
    this.#config = loadKubeconfig(this.host, this.context);
    this.#current = undefined;
  }

  async #obtain(): Promise<RequestOptions> {
    const options: RequestOptions & { headers: Record<string, string> } = { headers: {} };
    const late = Promise.withResolvers<never>();
    const timer = setTimeout(() => late.reject(new Error(`no answer in ${PLUGIN_MS / 1000} s`)), PLUGIN_MS);
    try {
      await Promise.race([this.#config.applyToHTTPSOptions(options), late.promise]);
    } catch (cause) {
      this.#current = undefined;
      // What a plugin printed in place of JSON may be a token.
      const why = cause instanceof SyntaxError
        ? "its plugin printed no JSON"
        : (cause as Error).message.trim().split("\n").at(-1)!.slice(0, 300);
      const message = `the kubeconfig gave no credential (${
        why || "its plugin failed"
      }); log in to the cluster again`;
      throw this.host.fault("cluster_login", message, { retryable: true, stopsRun: true });
    } finally {
      clearTimeout(timer);
    }
    const { headers, ca, cert, key, servername, rejectUnauthorized } = options;
    if (headers.Authorization) {
      headers.Authorization = headers.Authorization.trim();
      this.host.secret(headers.Authorization.replace(/^Bearer /, ""));
    }
    // The client's own agent closes each connection, and keeps the first certificate that it was given.
    if (this.server.startsWith("https:") && !this.#config.getCurrentCluster()!.proxyUrl) {
      const tls = { ca, cert, key, servername, rejectUnauthorized: rejectUnauthorized ?? true };
      options.agent = new Agent({ ...tls, keepAlive: true, timeout: FRESH_MS });
    }
    return options;
  }
}

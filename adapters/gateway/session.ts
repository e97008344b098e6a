import type { GatewayRequest, GatewaySession, Metered } from "../../core/engine/ports.ts";
import { asFault, type Fault } from "../../core/fault.ts";
import { type Fields, isFields } from "../../core/json.ts";
import type { Gateway, Usage } from "../../core/plugin.ts";
import { Breach } from "../../core/trajectory/breach.ts";
import { roundUsd } from "../../core/trajectory/cost.ts";
import type { Exchange } from "../../core/trajectory/recorder.ts";
import { totalTokens } from "../../core/trajectory/usage.ts";
import { Account } from "./account.ts";
import { parseJson } from "./parse.ts";
import { objectionTo } from "./policy.ts";
import { type Pricer, pricerFor } from "./pricing.ts";
import { DIALECTS } from "./protocols/mod.ts";
import type { Provider } from "./provider.ts";
import { questionOf } from "./question.ts";
import { refusal, refusalFault, Refusals } from "./refusals.ts";
import { clientEnv, openRelay, type Relay } from "./relay.ts";
import { BodyReader } from "./request_body.ts";
import { type Route, routeOf } from "./routes.ts";
import { type Outcome, Upstream } from "./upstream.ts";

/** Never resolved: the session's `fetch` answers for it. */
const ORIGIN = "http://gateway.invalid";
const MAX_OPEN_REQUESTS = 64;
const CHARACTERS_PER_TOKEN = 4;

/** One attempt's gateway. Clients on the host and in the sandbox both end up in `#serve`. */
export class Session implements GatewaySession {
  readonly gateway: Gateway;
  readonly #provider: Provider;
  readonly #attempt: GatewayRequest;
  readonly #pricer: Promise<Pricer>;
  readonly #closed = new AbortController();
  readonly #open = new Set<Promise<void>>();
  readonly #bodies = new BodyReader();
  readonly #refusals = new Refusals();
  readonly #total = new Account();
  readonly #byModel: Map<string, Account>;
  /** What the limits count, estimates included. */
  readonly #spent = { tokens: 0, usd: 0 };
  /** The provider's last word to the main agent, and to anyone, where that was a failure; and the relay's early end. */
  readonly #failures: { main?: Fault; any?: Fault; relay?: Fault } = {};
  /** The refusal to blame, should the solver never get an answer. */
  #blocked?: { fault: Fault; inference: boolean };
  #answered = false;
  #relay?: Promise<Relay>;

  constructor(provider: Provider, attempt: GatewayRequest) {
    const { model, sideModels = [], protocol, prices } = attempt;
    const total = this.#total;
    this.#provider = provider;
    this.#attempt = attempt;
    this.#pricer = pricerFor(provider.name, prices);
    this.#byModel = new Map([model.name, ...sideModels].map((name) => [name, new Account()]));
    this.gateway = {
      api: provider.api,
      protocol,
      baseUrl: `${ORIGIN}/v1`,
      get requests() {
        return total.requests;
      },
      fetch: async (input, init) => await this.#serve(new Request(input, init)),
      relay: async () => {
        const { root } = await (this.#relay ??= openRelay(attempt.workspace, {
          serve: (request) => this.#serve(request),
          astray: () => this.#refuseRoute("use the whole base URL, with its path"),
          ended: (why) => {
            if (!attempt.signal.aborted && !this.#closed.signal.aborted) this.#failures.relay = why;
          },
        }));
        return { baseUrl: `${root}/v1`, root, env: clientEnv(root, provider, model.name) };
      },
    };
  }

  async close(): Promise<Metered> {
    this.#closed.abort();
    await this.#relay?.then((opened) => opened.close(), () => {});
    await Promise.all(this.#open);
    const { recorder } = this.#attempt;
    const { main, any, relay } = this.#failures;
    // A call that fails after the final answer, such as one for a title, has cost the solver nothing.
    const failure = main ?? (recorder.finished ? undefined : any ?? relay);
    const blocked = !recorder.answered && (this.#blocked?.inference || !this.#total.requests);
    const models = [...this.#byModel].map(([name, account]) => [name, account.use]);
    return {
      ...this.#total.use,
      models: models.length > 1 ? Object.fromEntries(models) : undefined,
      refusals: this.#refusals.list,
      failure: failure ?? (blocked ? this.#blocked?.fault : undefined),
    };
  }

  async #serve(request: Request): Promise<Response> {
    const { method, headers } = request;
    const url = new URL(request.url);
    const route = routeOf(method, url, this.#provider);
    if (!route) {
      const asked = `${method} ${url.pathname.slice(0, 200)}`;
      return this.#refuseRoute(`${asked} is not an inference call of ${this.#provider.name}`);
    }
    const text = await this.#bodies.read(request);
    if (text instanceof Breach) return this.#refuseBody(route, 413, text.message);
    const body = parseJson(text);
    if (!isFields(body)) return this.#refuseBody(route, 400, "the request must be a JSON object");
    // Pi 1.10.0 names other models for Anthropic to fall back on, unasked, and works as well without.
    delete body.fallbacks;
    const objection = objectionTo(route, body, [...this.#byModel.keys()]);
    if (objection) return this.#refuseBody(route, 403, objection, body);
    const pricer = await this.#pricer;
    if (this.#closed.signal.aborted) return refusal(403, "the solver's turn is over");
    if (this.#open.size >= MAX_OPEN_REQUESTS) {
      return this.#refuse(429, `at most ${MAX_OPEN_REQUESTS} requests may be open`);
    }
    const counting = route.action === "count";
    const stop = counting ? undefined : this.#reasonToStop();
    if (stop) return this.#refuse(403, stop);

    const model = route.model ?? body.model as string;
    const { response, done } = new Upstream({
      provider: this.#provider,
      route,
      headers,
      body,
      signal: AbortSignal.any([this.#attempt.signal, this.#closed.signal, request.signal]),
      onOutcome: (outcome) => exchange && this.#guarded(() => this.#settle(model, exchange, outcome, pricer)),
    });
    const settled: Promise<void> = done.finally(() => this.#open.delete(settled));
    this.#open.add(settled);
    // The request is on its way, so this is done while the model thinks.
    const exchange = counting ? undefined : this.#guarded(() => this.#begin(model, route, headers, body));
    return response;
  }

  #begin(model: string, route: Route, headers: Headers, body: Fields): Exchange {
    const { recorder, model: main } = this.#attempt;
    this.#total.requests++;
    this.#byModel.get(model)!.requests++;
    return recorder.begin({ ...questionOf(route, headers, body, model), sideModel: model !== main.name });
  }

  /** A record that cannot be written, on a full disk say, ends the attempt with that cause. */
  #guarded<T>(record: () => T): T | undefined {
    try {
      return record();
    } catch (error) {
      this.#attempt.onFault(asFault(error));
    }
  }

  /** A limit refuses the next request, so the reply that reaches it is still acted on. */
  #reasonToStop(): string | undefined {
    const { maxRequests = Infinity, maxTokens = Infinity, maxCost = Infinity } = this.#attempt;
    const { requests = 0, tokens = 0, usd = 0 } = this.#attempt.used ?? {};
    if (this.#failures.any?.stopsRun) return "the provider refused the key or the credit";
    const reached = requests + this.#total.requests >= maxRequests && `--max-requests ${maxRequests}` ||
      tokens + this.#spent.tokens >= maxTokens && `--max-tokens ${maxTokens}` ||
      usd + this.#spent.usd >= maxCost && `--max-cost ${maxCost}`;
    if (!reached) return this.#attempt.admit() ? undefined : "the run's budget is spent";
    this.#attempt.onLimit(`${reached} was reached`);
    return `${reached} was reached`;
  }

  #settle(model: string, exchange: Exchange, outcome: Outcome, pricer: Pricer): void {
    const { reply, bill, failure, characters } = outcome;
    const counted = bill ?? { usage: estimate(characters) };
    const price = pricer(model, counted);
    const cost = bill ? price : null;
    if (bill || failure === null) {
      for (const account of [this.#total, this.#byModel.get(model)!]) account.add(bill?.usage, cost);
    }
    this.#spent.tokens += totalTokens(counted.usage);
    this.#spent.usd = roundUsd(this.#spent.usd + (price?.usd ?? 0));
    this.#attempt.onUsage(counted.usage, price?.usd ?? 0);
    exchange.end({ reply, usage: bill?.usage, cost: cost ?? undefined, error: failure?.message });

    this.#answered ||= failure === null && exchange.main;
    if (failure === undefined || this.#failures.any?.stopsRun) return;
    // A solver that filled the model's context itself has had its turn.
    const ownDoing = this.#answered && failure?.code === "context_full";
    this.#failures.any = ownDoing ? undefined : failure ?? undefined;
    if (exchange.main) this.#failures.main = this.#failures.any;
  }

  #refuse(status: number, reason: string): Response {
    this.#refusals.add(status, reason);
    return refusal(status, reason);
  }

  /** Many agents probe for a list of models, and do well without. */
  #refuseRoute(reason: string): Response {
    if (!this.#blocked?.inference) this.#blocked = { fault: refusalFault(404, reason), inference: false };
    return this.#refuse(404, reason);
  }

  #refuseBody(route: Route, status: number, reason: string, body: Fields = {}): Response {
    if (route.action === "count") return this.#refuse(status, reason);
    this.#blocked = { fault: refusalFault(status, reason), inference: true };
    if (this.#refusals.add(status, reason) && !this.#closed.signal.aborted) {
      const hadTools = DIALECTS[route.protocol].prompt(body).tools.length > 0;
      this.#guarded(() =>
        this.#attempt.recorder.refused(`the gateway refused a request: ${reason}`, hadTools)
      );
    }
    return refusal(status, reason);
  }
}

/** Keeps limits working with a server that counts no tokens. It is never recorded. */
function estimate(characters: number): Usage {
  const input_tokens = Math.ceil(characters / CHARACTERS_PER_TOKEN);
  return { input_tokens, output_tokens: 0, cache_read_tokens: 0, cache_write_tokens: 0 };
}

/** What a run is doing at this moment, worked out from its events. The terminal and the viewer both show it. */
import type { TrajectoryEvent } from "../plugin.ts";
import { sum } from "../statistics/estimates.ts";
import { type Counts, noCounts } from "../statistics/tally.ts";
import { costOf, listedCost, roundUsd } from "../trajectory/cost.ts";
import { totalTokens } from "../trajectory/usage.ts";
import type { EngineEvent } from "./events.ts";

/** Which attempt an event is about. */
export interface AttemptName {
  task_id: string;
  configuration_id: string;
  number: number;
  attempt_id: string;
}

/** An event with only the name of its attempt. */
export type Named<Event> = Event extends { attempt: unknown }
  ? Omit<Event, "attempt"> & { attempt: AttemptName }
  : Event;
export type AttemptEvent = Extract<Named<EngineEvent>, { attempt: AttemptName }>;

export interface Spent {
  tokens: number;
  usd: number;
  /** Whether a model was called at a price that is unknown, so that `usd` is too low. */
  unpriced: boolean;
}

export interface InFlight extends AttemptName, Spent {
  /** A phase, or `start` before the first, or `retry` between two tries. */
  phase: string;
  /** In milliseconds since 1970. */
  since: number;
  /** The latest thing that the solver did, in one line of its own words. */
  doing: string;
}

export interface Snapshot extends Spent {
  counts: Counts;
  /** By their codes. */
  errors: Record<string, number>;
  /** Null until an attempt has ended. */
  left_ms: number | null;
  running: InFlight[];
}

const LONGEST_LINE = 160;
const NOTHING: Spent = { tokens: 0, usd: 0, unpriced: false };

export class Activity {
  readonly #counts = noCounts();
  readonly #errors = new Map<string, number>();
  readonly #running = new Map<string, InFlight>();
  /** By the attempts that are no longer in flight, and by earlier invocations. */
  #spent: Spent;
  #dropped = 0;
  #sealedMs = 0;

  constructor(
    readonly run: { pending: number; jobs: number; spent_usd?: number },
    readonly now: () => number = Date.now,
  ) {
    this.#spent = { ...NOTHING, usd: run.spent_usd ?? 0 };
  }

  get done(): number {
    return sum(Object.values(this.#counts));
  }

  take(event: AttemptEvent): void {
    const id = event.attempt.attempt_id;
    const flight = this.#running.get(id) ??
      { ...event.attempt, ...NOTHING, phase: "start", since: this.now(), doing: "" };
    this.#running.set(id, flight);
    switch (event.type) {
      case "phase_started":
        Object.assign(flight, { phase: event.phase, doing: "" });
        return;
      case "attempt_retried":
        Object.assign(flight, { phase: "retry", doing: oneLine(event.error.message) });
        return;
      case "trajectory":
        Object.assign(flight, total([flight, spentOn(event.event)]));
        flight.doing = oneLine(doingOf(event.event)) || flight.doing;
        return;
      case "attempt_dropped":
        this.#dropped++;
        return this.#end(flight, flight);
      case "attempt_sealed": {
        const { verdict, error, solver, phases } = event.record;
        this.#counts[verdict]++;
        this.#sealedMs += this.now() - flight.since;
        if (error) this.#errors.set(error.code, (this.#errors.get(error.code) ?? 0) + 1);
        // A solver may report its usage only when it ends. One whose stored work is graded has spent nothing now.
        const solvedNow = phases.some(({ phase, started_at }) =>
          phase === "solve" && Date.parse(started_at) >= flight.since
        );
        const cost = listedCost(solver);
        return this.#end(
          flight,
          !solvedNow ? flight : {
            tokens: Math.max(flight.tokens, solver?.usage ? totalTokens(solver.usage) : 0),
            usd: Math.max(flight.usd, cost ?? 0),
            unpriced: cost === null,
          },
        );
      }
    }
  }

  snapshot(): Snapshot {
    const running = [...this.#running.values()].map((flight) => ({ ...flight }));
    return {
      ...total([this.#spent, ...running]),
      counts: { ...this.#counts },
      errors: Object.fromEntries(this.#errors),
      left_ms: this.#timeLeft(running),
      running,
    };
  }

  #end({ attempt_id }: InFlight, spent: Spent): void {
    this.#running.delete(attempt_id);
    this.#spent = total([this.#spent, spent]);
  }

  /** The work that is left, shared among the workers. An attempt that is overdue still needs a while. */
  #timeLeft(running: InFlight[]): number | null {
    if (!this.done) return null;
    const usual = this.#sealedMs / this.done;
    const waiting = Math.max(0, this.run.pending - this.done - this.#dropped - running.length);
    const rests = running.map(({ since }) => Math.max(usual - (this.now() - since), usual / 4));
    const longest = waiting ? usual : Math.max(0, ...rests);
    return Math.round(Math.max(longest, (waiting * usual + sum(rests)) / this.run.jobs));
  }
}

export function total(all: Spent[]): Spent {
  return {
    tokens: sum(all.map(({ tokens }) => tokens)),
    usd: roundUsd(sum(all.map(({ usd }) => usd))),
    unpriced: all.some(({ unpriced }) => unpriced),
  };
}

function spentOn(event: TrajectoryEvent): Spent {
  if (event.kind !== "model_call" || !event.usage) return NOTHING;
  const cost = costOf(event);
  return { tokens: totalTokens(event.usage), usd: cost?.usd ?? 0, unpriced: !cost };
}

function doingOf(event: TrajectoryEvent): string {
  const who = event.agent ? `${event.agent}: ` : "";
  switch (event.kind) {
    case "tool_call": {
      const given = event.arguments ?? {};
      const subject = [given.command, given.cmd, given.file_path, given.path, ...Object.values(given)]
        .find((value) => typeof value === "string");
      return `${who}${event.tool_name} ${subject ?? ""}`;
    }
    case "user_message":
    case "tool_result":
    case "tool_error":
      return event.purpose ? "" : `${who}waiting for the model`;
    case "error":
      return `${who}${event.content}`;
    default:
      return "";
  }
}

function oneLine(text: string): string {
  const line = text.slice(0, LONGEST_LINE).replace(/\s+/g, " ").trim().toWellFormed();
  return text.length > LONGEST_LINE ? `${line}…` : line;
}

import { messageOf } from "../../core/fault.ts";
import type { Context } from "../cli/command.ts";
import { destinationsOf } from "./destinations.ts";

export interface Tracing {
  /** Sends what is left, for a few seconds at most. Never throws. */
  stop(): Promise<void>;
}

/** Sends each sealed attempt as one trace. With no destination configured it loads nothing. */
export async function startTracing(context: Context): Promise<Tracing> {
  try {
    const destinations = destinationsOf(context);
    if (destinations.length) return await (await import("./sender.ts")).startSending(context, destinations);
  } catch (error) {
    context.note(`warning: tracing is off: ${messageOf(error)}`);
  }
  return { stop: () => Promise.resolve() };
}

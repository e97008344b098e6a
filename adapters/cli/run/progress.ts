import type { EngineEvent } from "../../../core/engine/events.ts";
import { duration } from "../../../core/statistics/figures.ts";
import type { PlannedAttempt } from "../../../core/task/plan.ts";
import { countVerdicts } from "../../store/overview.ts";
import type { Context } from "../command.ts";
import { LiveArea } from "./live_area.ts";
import { countsText } from "./outcome_text.ts";

const REDRAW_MS = 200;
const BAR_WIDTH = 20;

function nameOf({ cell, number }: PlannedAttempt): string {
  return `${cell.task.spec.id} ${cell.configuration.id} #${number}`;
}

/** Follows the engine's events, and puts them into words. */
export class Progress {
  readonly #counts = countVerdicts([]);
  readonly #running = new Map<string, { name: string; phase: string; since: number }>();
  #done = 0;

  constructor(readonly total: number, readonly now: () => number = Date.now, readonly began = now()) {}

  /** Takes an event in, and returns the line to keep for it, if any. */
  take(event: EngineEvent): string | undefined {
    if (event.type === "progress") return event.message;
    if (event.type === "warning") return `warning: ${event.message}`;
    const name = nameOf(event.attempt);
    const id = event.attempt.attempt_id;
    switch (event.type) {
      case "attempt_started":
      case "phase_started": {
        const since = this.#running.get(id)?.since ?? this.now();
        this.#running.set(id, { name, phase: "phase" in event ? event.phase : "start", since });
        return;
      }
      case "attempt_retried":
        return `${name}: trying again after: ${event.error.message}`;
      case "attempt_dropped":
        this.#running.delete(id);
        return `${name}: not finished: ${event.error.message}`;
      case "attempt_sealed": {
        const { verdict, duration_ms, error } = event.record;
        this.#running.delete(id);
        this.#counts[verdict]++;
        const cause = error ? ` [${error.code}]` : "";
        return `[${++this.#done}/${this.total}] ${name}: ${verdict}${cause} in ${duration(duration_ms)}`;
      }
    }
  }

  /** The counts and the time left, then the running attempts. */
  status(mostLines: number): string[] {
    const filled = Math.floor(BAR_WIDTH * this.#done / this.total);
    const elapsed = this.now() - this.began;
    const left = this.#done ? `about ${duration(elapsed / this.#done * (this.total - this.#done))} left` : "";
    const head = [
      `${"█".repeat(filled).padEnd(BAR_WIDTH, "░")} ${this.#done}/${this.total}`,
      countsText(this.#counts),
      left,
    ];
    const running = [...this.#running.values()].map(({ name, phase, since }) =>
      `  ${phase.padEnd(7)} ${duration(this.now() - since).padStart(8)}  ${name}`
    );
    const shown = running.length < mostLines ? running : running.slice(0, Math.max(0, mostLines - 2));
    const rest = running.length - shown.length;
    return [head.filter(Boolean).join("  "), ...shown, ...rest ? [`  and ${rest} more`] : []];
  }
}

/** Shows progress on stderr until disposed: a line for each finished attempt, and on a terminal a status below. */
export function showProgress(total: number, context: Context): Disposable {
  const progress = new Progress(total);
  const area = process.stderr.isTTY && context.env.TERM !== "dumb" ? new LiveArea() : undefined;
  const stopListening = context.listen((event) => {
    const line = progress.take(event);
    if (line === undefined) return;
    area?.clear();
    context.note(line);
  });
  const timer = area &&
    setInterval(
      () => area.draw(progress.status(area.height).map((line) => context.secrets.text(line))),
      REDRAW_MS,
    );
  return {
    [Symbol.dispose]() {
      stopListening();
      clearInterval(timer);
      area?.clear();
    },
  };
}

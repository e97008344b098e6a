import { type Fields, isFields } from "../../core/json.ts";
import type { Usage } from "../../core/plugin.ts";
import { Breach, insist, quoted, same } from "../../core/trajectory/breach.ts";
import { addUsage } from "../../core/trajectory/usage.ts";
import { foldMessage, hasFailed, type Message, messageOf, replyOf, textOf, usageOf } from "./messages.ts";
import type { Narrator } from "./narrator.ts";
import { OpenReply } from "./reply.ts";

/** Where a stream is. Each name completes "… cannot come". */
const HEADER = "before the session header";
const IDLE = "outside a prompt";
const RUN = "between turns";
const ASKING = "before the turn's assistant message";
const ANSWERED = "after the turn's assistant message";
const ENDED = "after agent_end";
const MESSAGE = "inside a message";
const COMPACTION = "inside a compaction";

/**
 * The order of Pi's records. A prompt is one or more runs and then `agent_settled`; a run is one or more turns;
 * a second run needs a retry or a compaction that asks for one.
 */
export class Session {
  prompts = 0;
  toolCalls = 0;
  usage: Usage | null = null;
  readonly #narrator?: Narrator;
  #place = HEADER;
  /** Where to go back to after a message or a compaction. */
  #outer = HEADER;
  /** The record that must come next, apart from informational ones. */
  #due?: string;
  #open?: Message;
  #prompted = false;
  #openReply?: OpenReply;
  #turnsInRun = 0;
  #digest = 0;
  #repeatDigest?: number;
  #retries = 0;
  #compactionReason?: unknown;
  #compactionError?: string;
  #compacted = false;
  #recovered = false;
  #lastEntry?: unknown;

  constructor(narrator?: Narrator) {
    this.#narrator = narrator;
  }

  get settled(): boolean {
    return this.#place === IDLE && this.prompts > 0;
  }

  record(record: Fields): void {
    const { type } = record;
    switch (type) {
      case "message_update":
        return this.update();
      case "message_start":
        return this.#startMessage(messageOf(record.message));
      case "message_end":
        this.#expect(type, MESSAGE);
        return this.#endMessage(messageOf(record.message));
      case "tool_execution_start": {
        this.toolCalls++;
        this.#expect(type, ANSWERED);
        const place = this.#openReply!.start(record);
        return this.#narrator?.call(place, this.#openReply!.calls[place]);
      }
      case "tool_execution_update":
        this.#expect(type, ANSWERED);
        return void this.#openReply!.running(record);
      case "tool_execution_end": {
        this.#expect(type, ANSWERED);
        const place = this.#openReply!.end(record);
        return this.#narrator?.outcome(place, record);
      }
      case "turn_start":
        this.#expect(type, RUN);
        insist(
          !this.#turnsInRun++ || this.#openReply!.calls.length,
          "only a turn with calls is followed by another",
        );
        this.#place = ASKING;
        return;
      case "turn_end":
        this.#expect(type, ANSWERED);
        this.#openReply!.close(record);
        this.#place = RUN;
        return;
      case "session":
        return this.#header(record);
      case "agent_start":
        return this.#startRun();
      case "agent_end":
        return this.#endRun(record);
      case "agent_settled":
        this.#expect(type, ENDED);
        this.#place = IDLE;
        return;
      case "auto_retry_start":
        return this.#startRetry(record);
      case "auto_retry_end":
        return this.#endRetry(record);
      case "compaction_start":
        return this.#startCompaction(record);
      case "compaction_end":
        return this.#endCompaction(record);
      case "summarization_retry_scheduled":
      case "summarization_retry_attempt_start":
      case "summarization_retry_finished":
        return this.#expect(type, COMPACTION);
      case "entry_appended":
        return this.#entry(record.entry);
      case "queue_update":
      case "session_info_changed":
      case "thinking_level_changed":
        return insist(this.#place !== HEADER, `${type} cannot come ${HEADER}`);
      default:
        throw new Breach(`unknown record type ${quoted(type)}`);
    }
  }

  update(): void {
    insist(this.#open?.role === "assistant", "message_update must come inside an assistant message");
  }

  /** Takes one of `agent_end`'s messages, ahead of the record itself. */
  repeat(message: unknown): void {
    this.#repeatDigest = foldMessage(this.#repeatDigest ?? 0, messageOf(message));
  }

  /** How a well-formed stream that stops here came out. */
  outcome(): { text?: string; reason?: string; providerError?: string } {
    if (!this.prompts) return { reason: "the agent never started" };
    if (!this.settled) {
      const calls = this.#openReply?.unanswered ? "a call left open, " : "";
      return {
        reason: `the stream stops with ${this.#open ? "a message left open, " : calls}no agent_settled`,
      };
    }
    const { reply, calls } = this.#openReply!;
    if (reply.stopReason === "error") {
      const providerError = this.#compactionError ?? (reply.errorMessage || "no details");
      return { reason: `provider error: ${providerError}`, providerError };
    }
    if (reply.stopReason !== "stop") return { reason: `the last reply has stopReason ${reply.stopReason}` };
    if (calls.length) return { reason: "the last reply calls a tool" };
    const text = textOf(reply);
    return text.trim() ? { text } : { reason: "the last reply has no final text" };
  }

  #expect(type: string, place: string, alternative?: string): void {
    if (this.#place !== place && this.#place !== alternative) {
      throw new Breach(`${type} cannot come ${this.#place}`);
    }
    if (this.#due && this.#due !== type) throw new Breach(`${this.#due} must come before ${type}`);
    this.#due = undefined;
  }

  #header({ version, id, timestamp }: Fields): void {
    this.#expect("session", HEADER);
    insist(version === 3, "only version 3 of Pi's session format is known");
    insist(typeof id === "string" && id, "the session header must have an id");
    insist(
      typeof timestamp === "string" && /^\d{4}-/.test(timestamp) && Date.parse(timestamp) > 0,
      "the session header must have an ISO 8601 timestamp",
    );
    this.#place = IDLE;
  }

  #startRun(): void {
    if (this.#place === ENDED) {
      insist(this.#due, "a second run needs a retry or a compaction that asks for one");
      this.#expect("agent_start", ENDED);
    } else {
      this.#expect("agent_start", IDLE);
      this.prompts++;
      this.#prompted = this.#recovered = false;
    }
    this.#turnsInRun = this.#digest = 0;
    this.#place = RUN;
    this.#due = "turn_start";
  }

  #endRun({ messages, willRetry }: Fields): void {
    this.#expect("agent_end", RUN);
    insist(Array.isArray(messages), "agent_end must have a list of messages");
    for (const message of messages) this.repeat(message);
    // An emptied list contradicts nothing, and is how a stored stream is kept small.
    insist((this.#repeatDigest ?? this.#digest) === this.#digest, "agent_end must repeat the run's messages");
    const failed = this.#openReply!.reply.stopReason === "error";
    insist(
      willRetry === false || willRetry === true && failed,
      "willRetry must be false, or follow an error",
    );
    if (willRetry) this.#due = "auto_retry_start";
    else if (failed && this.#retries) this.#due = "auto_retry_end";
    this.#repeatDigest = undefined;
    this.#compacted = false;
    this.#place = ENDED;
  }

  #startMessage(message: Message): void {
    const { role } = message;
    const place = role === "toolResult" ? ANSWERED : ASKING;
    this.#expect(this.#place === place ? "message_start" : `a message of role ${role}`, place);
    if (role === "user") insist(!this.#prompted, "a prompt has one user message, in its first turn");
    if (role === "assistant") insist(this.#prompted, "the user's message must come before the assistant's");
    this.#open = message;
    this.#outer = place;
    this.#place = MESSAGE;
  }

  #endMessage(message: Message): void {
    const open = this.#open!;
    const { role } = message;
    insist(
      role === "assistant" ? open.role === role && open.timestamp === message.timestamp : same(open, message),
      "message_end must close the message that message_start opened",
    );
    this.#open = undefined;
    this.#place = this.#outer;
    this.#digest = foldMessage(this.#digest, message);
    if (role === "toolResult") this.#openReply!.result(message);
    else if (role === "assistant") this.#reply(message);
    else if (role === "user") {
      this.#prompted = true;
      this.#narrator?.prompt(message);
    }
  }

  #reply(message: Message): void {
    const reply = replyOf(message);
    const usage = this.#spend(reply.usage);
    this.#openReply = new OpenReply(reply);
    this.#place = ANSWERED;
    this.#compactionError = undefined;
    this.#compacted = false;
    if (this.#retries && reply.stopReason !== "error") this.#due = "auto_retry_end";
    this.#narrator?.reply(reply, usage);
  }

  #startRetry({ type, attempt }: Fields): void {
    insist(this.#due === type, "auto_retry_start must follow an agent_end with willRetry");
    insist(attempt === ++this.#retries, "retries must be numbered from 1, in order");
    this.#due = "agent_start";
  }

  #endRetry({ type, attempt, success }: Fields): void {
    insist(this.#due === type, "auto_retry_end must follow the last retry's outcome");
    insist(attempt === this.#retries, "auto_retry_end must name the last retry");
    insist(success === (this.#place === ANSWERED), "auto_retry_end must agree with the last reply");
    this.#retries = 0;
    this.#due = undefined;
  }

  #startCompaction({ reason }: Fields): void {
    insist(reason === "threshold" || reason === "overflow", "a compaction's reason is threshold or overflow");
    this.#expect("compaction_start", ENDED, reason === "threshold" ? RUN : undefined);
    insist(!this.#compacted, "one compaction cannot follow another");
    this.#compactionReason = reason;
    this.#outer = this.#place;
    this.#place = COMPACTION;
  }

  #endCompaction({ reason, result, willRetry, errorMessage }: Fields): void {
    // When compacting has already failed to cure an overflow, Pi reports that with an end alone.
    const givesUp = this.#place === ENDED && this.#recovered && !this.#compacted && !result;
    this.#expect("compaction_end", givesUp ? ENDED : COMPACTION);
    insist(reason === (givesUp ? "overflow" : this.#compactionReason), "a compaction must keep its reason");
    insist(
      willRetry === false || willRetry === true && reason === "overflow" && isFields(result),
      "willRetry must be false, or follow a compaction that cured an overflow",
    );
    if (isFields(result)) this.#spend(result.usage);
    if (typeof errorMessage === "string") {
      this.#compactionError = errorMessage;
      if (hasFailed(this.#openReply!.reply)) this.#narrator?.error(errorMessage);
    }
    if (!givesUp) this.#place = this.#outer;
    this.#compacted = true;
    if (willRetry) [this.#due, this.#recovered] = ["agent_start", true];
  }

  #entry(entry: unknown): void {
    insist(isFields(entry) && typeof entry.id === "string", "entry_appended must have an entry with an id");
    insist(entry.id !== this.#lastEntry, "an entry is appended once");
    const placed = entry.type === "context_edit" ? this.#place === ENDED : this.#place !== HEADER;
    insist(placed, `entry_appended cannot come ${this.#place}`);
    this.#lastEntry = entry.id;
  }

  #spend(reported: unknown): Usage | undefined {
    const usage = usageOf(reported);
    if (usage) this.usage = addUsage(this.usage, usage);
    return usage;
  }
}

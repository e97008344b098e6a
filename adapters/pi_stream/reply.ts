import { type Fields, isFields } from "../../core/json.ts";
import { Breach, insist, quoted, same } from "../../core/trajectory/breach.ts";
import { callsOf, type Message, type Reply, type ToolCall } from "./messages.ts";

/** One reply of the model and its calls, each of which must start, end and get a result message. */
export class OpenReply {
  readonly reply: Reply;
  readonly calls: ToolCall[];
  #started = 0;
  /** From a running call's id to its place in `calls`. */
  readonly #running = new Map<unknown, number>();
  readonly #ends: Fields[] = [];
  readonly #results: Message[] = [];

  constructor(reply: Reply) {
    this.reply = reply;
    this.calls = callsOf(reply);
  }

  get unanswered(): number {
    return this.calls.length - this.#results.length;
  }

  /** Returns the call's place in `calls`, as does `end`. */
  start({ toolCallId, toolName, args }: Fields): number {
    const call = this.calls[this.#started];
    if (!call || call.id !== toolCallId) {
      throw new Breach(`call ${quoted(toolCallId)} starts, but is not the next one that the model declared`);
    }
    insist(call.name === toolName, "a call must start under the tool name that the model declared");
    insist(same(call.arguments, args), "a call must start with the arguments that the model declared");
    if (this.#running.has(call.id)) {
      throw new Breach(`two open calls share the id ${quoted(call.id)}, so results cannot be tied to calls`);
    }
    this.#running.set(call.id, this.#started);
    return this.#started++;
  }

  running({ type, toolCallId, toolName }: Fields): number {
    const place = this.#running.get(toolCallId);
    if (place === undefined) {
      throw new Breach(`${type} names call ${quoted(toolCallId)}, which is not running`);
    }
    insist(this.calls[place].name === toolName, "a call must keep its tool name");
    return place;
  }

  end(record: Fields): number {
    const place = this.running(record);
    insist(typeof record.isError === "boolean", "a call's isError must be true or false");
    insist(isFields(record.result), "a call's result must be an object");
    this.#running.delete(record.toolCallId);
    this.#ends[place] = record;
    return place;
  }

  result(message: Message): void {
    const end = this.#ends[this.#results.length];
    if (!end || end.toolCallId !== message.toolCallId) {
      throw new Breach(`the result for ${quoted(message.toolCallId)} is not that of the next ended call`);
    }
    const { content = [], details } = end.result as Fields;
    insist(
      end.toolName === message.toolName && end.isError === message.isError &&
        same(content, message.content) && same(details, message.details),
      "a result message must agree with its call's tool_execution_end",
    );
    this.#results.push(message);
  }

  close({ message, toolResults }: Fields): void {
    insist(!this.unanswered, "every declared call must start, end and get its result before turn_end");
    // Pi may have rewritten a call's arguments in place by now.
    insist(same(this.reply, message, "arguments"), "turn_end must repeat the turn's assistant message");
    insist(same(this.#results, toolResults), "turn_end must repeat the turn's result messages");
  }
}

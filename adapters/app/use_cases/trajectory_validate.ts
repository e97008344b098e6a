import { closeSync, existsSync, openSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { addAbortSignal, Readable } from "node:stream";
import { errnoOf, Fault } from "../../../core/fault.ts";
import type { Bytes, TrajectoryEvent } from "../../../core/plugin.ts";
import { createPiValidator } from "../../pi_stream/validator.ts";
import { usage } from "../options.ts";
import { defineUseCase } from "../use_case.ts";

const READ_PROBLEMS: Record<string, string> = {
  ENOENT: "does not exist",
  EISDIR: "is a folder",
  EACCES: "may not be read",
};

export const useCase = defineUseCase({
  name: "trajectory validate",
  options: {
    file: {
      argument: true,
      required: true,
      value: "file",
      description: "What `pi --mode json` printed, such as an attempt's agent/pi.txt; - reads stdin",
    },
    events: { value: "file", description: "Write the canonical events to this new file, one a line" },
  },
  readOnly: true,
  async run({ file, ...options }, { signal, secrets, stdin }) {
    const events = options.events === undefined ? undefined : create(options.events);
    const onEvent = events === undefined
      ? undefined
      : (event: TrajectoryEvent) => writeFileSync(events, `${JSON.stringify(secrets.json(event))}\n`);
    const validator = createPiValidator({ onEvent });
    try {
      for await (const chunk of file === "-" ? addAbortSignal(signal, readable(stdin())) : chunksOf(file)) {
        signal.throwIfAborted();
        validator.push(chunk);
      }
      return validator.end();
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      if (events !== undefined) closeSync(events);
    }
  },
  exitCode: ({ complete }) => complete ? 0 : 1,
});

const readable = (bytes: Bytes) => bytes instanceof Readable ? bytes : Readable.from(bytes);

function create(path: string): number {
  if (existsSync(path)) throw usage(`${path} already exists; name a new file for --events`);
  return openSync(path, "wx");
}

/** Reuses one buffer, which the validator allows, so that a large file makes no garbage. */
async function* chunksOf(file: string): AsyncGenerator<Uint8Array> {
  try {
    await using handle = await open(file);
    const buffer = new Uint8Array(1 << 20);
    for (let size; (size = (await handle.read(buffer, 0, buffer.length, null)).bytesRead);) {
      yield buffer.subarray(0, size);
    }
  } catch (error) {
    const problem = READ_PROBLEMS[errnoOf(error) ?? ""];
    if (!problem) throw error;
    throw new Fault("io", `${file} ${problem}; name a file that holds Pi's JSON output`, { cause: error });
  }
}

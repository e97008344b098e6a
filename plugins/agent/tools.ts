import { Buffer } from "node:buffer";
import * as z from "zod";
import type { Workspace } from "../../core/plugin.ts";

const MAX_FILE_BYTES = 8 << 20;

export interface Bench {
  workspace: Workspace;
  commandSeconds: number;
  outputBytes: number;
}

/** What the model is told. A tool that could not do its job is no failure of the attempt. */
export interface ToolOutput {
  text: string;
  failed?: boolean;
}

export interface Tool {
  description: string;
  inputSchema: z.ZodType;
  run(input: unknown, bench: Bench): Promise<ToolOutput>;
}

function tool<Input>(
  description: string,
  inputSchema: z.ZodType<Input>,
  run: (input: Input, bench: Bench) => Promise<ToolOutput>,
): Tool {
  return { description, inputSchema, run: (input, bench) => run(input as Input, bench) };
}

const failure = (text: string): ToolOutput => ({ text, failed: true });
const text = (bytes: Uint8Array) => Buffer.from(bytes).toString();
/** It becomes a command's argument. */
const argument = (most: number) =>
  z.string().min(1).refine(
    (value) => !value.includes("\0") && Buffer.byteLength(value) <= most,
    `must have no NUL and at most ${most} bytes`,
  );
const path = argument(4096).describe("Absolute, or relative to the workspace");

/** Files are read and written by commands, so that the sandbox's user and a file's mode are respected. */
async function load(path: string, { workspace, commandSeconds }: Bench): Promise<Buffer | ToolOutput> {
  const script = '[ -f "$1" ] || { echo "$1 is not a file" >&2; exit 1; }; exec head -c "$2" < "$1"';
  const { exitCode, stdout, stderr } = await workspace.exec(
    ["/bin/sh", "-c", script, "sh", path, String(MAX_FILE_BYTES + 1)],
    { maxOutputBytes: MAX_FILE_BYTES + 1, timeoutMs: commandSeconds * 1000 },
  );
  if (exitCode !== 0) return failure(text(stderr).trim() || `${path} could not be read`);
  return stdout.length > MAX_FILE_BYTES ? failure(`${path} is too large; use bash`) : Buffer.from(stdout);
}

async function save(path: string, content: Buffer, script: string, bench: Bench): Promise<ToolOutput> {
  const { exitCode, stderr } = await bench.workspace.exec(["/bin/sh", "-c", script, "sh", path], {
    stdin: content,
    timeoutMs: bench.commandSeconds * 1000,
  });
  return exitCode === 0
    ? { text: `Wrote ${path}` }
    : failure(text(stderr).trim() || `${path} was not written`);
}

const bash = tool(
  "Runs a shell command in the workspace and returns its output. Each call starts a new shell.",
  z.object({ command: argument(100_000) }),
  async ({ command }, { workspace, commandSeconds, outputBytes }) => {
    const script = 'exec "$(command -v bash || echo /bin/sh)" -c "$1" 2>&1';
    const { stdout, exitCode, timedOut } = await workspace.exec(["/bin/sh", "-c", script, "sh", command], {
      timeoutMs: commandSeconds * 1000,
      maxOutputBytes: outputBytes,
    });
    const output = text(stdout) || "(no output)";
    if (exitCode === 0) return { text: output };
    return failure(`${output}\n[${timedOut ? "stopped at the time limit" : `exit code ${exitCode}`}]`);
  },
);

const read_file = tool(
  "Returns a text file, or some of its lines.",
  z.object({
    path,
    offset: z.int().min(1).optional().describe("The first line, from 1"),
    limit: z.int().min(1).optional().describe("How many lines"),
  }),
  async ({ path, offset = 1, limit = Infinity }, bench) => {
    const content = await load(path, bench);
    if (!Buffer.isBuffer(content)) return content;
    const lines = content.toString().split(/(?<=\n)/);
    if (offset > lines.length) return failure(`${path} has only ${lines.length} lines`);
    const wanted = Buffer.from(lines.slice(offset - 1, offset - 1 + limit).join(""));
    if (wanted.length <= bench.outputBytes) return { text: text(wanted) || "(empty file)" };
    const end = wanted.lastIndexOf("\n", bench.outputBytes - 1) + 1 || bench.outputBytes;
    const shown = wanted.toString("utf8", 0, end);
    const next = offset + Math.max(1, shown.split("\n").length - 1);
    return { text: `${shown}\n[cut short; continue with offset ${next} of ${lines.length} lines]` };
  },
);

const edit_file = tool(
  "Replaces the one place where old_text occurs in a file. With an empty old_text, creates a new file.",
  z.object({ path, old_text: z.string(), new_text: z.string() }),
  async ({ path, old_text, new_text }, bench) => {
    if (!old_text) {
      const create = '[ ! -s "$1" ] || { echo "$1 exists; give old_text" >&2; exit 1; }; ' +
        'mkdir -p -- "$(dirname -- "$1")" && cat > "$1"';
      return save(path, Buffer.from(new_text), create, bench);
    }
    const content = await load(path, bench);
    if (!Buffer.isBuffer(content)) return content;
    // Models write LF whatever the file has.
    const crlf = content.includes("\r\n") && !content.includes(old_text);
    const [from, to] = [old_text, new_text].map((part) =>
      Buffer.from(crlf ? part.replace(/\r?\n/g, "\r\n") : part)
    );
    const at = content.indexOf(from);
    if (at < 0) return failure(`old_text does not occur in ${path}`);
    if (content.includes(from, at + 1)) {
      return failure(`old_text occurs more than once in ${path}; give more of it`);
    }
    const edited = Buffer.concat([content.subarray(0, at), to, content.subarray(at + from.length)]);
    return save(path, edited, 'cat > "$1"', bench);
  },
);

export const TOOLS: Record<string, Tool> = { bash, read_file, edit_file };

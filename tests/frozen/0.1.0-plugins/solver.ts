import type { PluginFactory } from "./proctor.d.ts";

const NAME = "old-solver";

/** A solver runs on the host, and changes the task's files through `workspace`. */
const plugin: PluginFactory = () => ({
  apiVersion: 1,
  name: NAME,
  version: "0.1.0",
  solvers: {
    [NAME]: {
      description: "Writes the prompt and a list of the workspace into a file",
      options: {
        file: { type: "string", description: "The file to write", default: "NOTES.md" },
      },
      async solve({ prompt, options, workspace, signal, emit }) {
        emit({ kind: "user_message", content: prompt });

        // Pass `signal` to all that takes time: it aborts at the time limit and on Ctrl-C.
        emit({ kind: "tool_call", call_id: "1", tool_name: "ls", arguments: {} });
        const listing = new TextDecoder().decode((await workspace.exec(["ls"], { signal })).stdout);
        emit({ kind: "tool_result", call_id: "1", tool_name: "ls", result: listing });

        await workspace.writeFile(String(options.file), `${prompt}\n\n${listing}`);

        const output = `Wrote ${options.file}.`;
        emit({ kind: "final_output", content: output, stop_reason: "stop" });
        emit({ kind: "termination", content: "completed" });
        return { stop: "completed", output, trajectory: { complete: true } };
      },
    },
  },
});

export default plugin;

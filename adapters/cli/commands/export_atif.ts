import { basename, join, resolve } from "node:path";
import { Fault } from "../../../core/fault.ts";
import { plural } from "../../../core/text.ts";
import { atifOf } from "../../../core/trajectory/atif.ts";
import { turnsOf } from "../../../core/trajectory/conversation.ts";
import { writeAtomic } from "../../host/files.ts";
import { openRun } from "../../store/run.ts";
import { readEvents } from "../../store/trajectory_file.ts";
import type { Command } from "../command.ts";

export const command: Command<{ output?: string }> = {
  arguments: { "<run>": "A run's id, a unique prefix of it, or its path" },
  flags: {
    "-o, --output <dir>": {
      description: "The folder for <attempt id>.json files (default: atif/ in the run root)",
    },
  },
  examples: ["export atif runs/pi -o trajectories"],
  readOnly: true,
  async run([reference], flags, context) {
    const run = await openRun(reference, context.runsDir);
    const output = resolve(flags.output ?? join(run.root, "atif"));
    const files = [];
    let skipped = 0;
    for await (const { record, dir } of run.records()) {
      context.signal.throwIfAborted();
      if (!record.solver) {
        skipped++;
        continue;
      }
      const { task_id, configuration_id, attempt } = record;
      const trajectory = atifOf(record, record.solver, await Array.fromAsync(turnsOf(readEvents(dir))));
      const path = join(output, `${basename(dir)}.json`);
      await writeAtomic(path, `${JSON.stringify(trajectory, null, 2)}\n`);
      files.push({ task_id, configuration_id, attempt, path });
    }
    if (!files.length) {
      const message = `no solver ran in ${run.id}, so it has no trajectories; see "proctor show ${run.id}"`;
      throw new Fault("nothing_to_export", message, { exitCode: 1 });
    }
    const note = skipped ? `, and none for ${plural(skipped, "attempt")} whose solver left no record` : "";
    return {
      json: { run_id: run.id, output, files, skipped },
      text: `Wrote ${plural(files.length, "ATIF file")} to ${output}${note}`,
    };
  },
};

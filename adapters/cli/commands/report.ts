import { statSync } from "node:fs";
import { resolve } from "node:path";
import { Fault } from "../../../core/fault.ts";
import { plural } from "../../../core/text.ts";
import { omissions, writeReport } from "../../report/report.ts";
import { openRun, type Run } from "../../store/run.ts";
import type { Command } from "../command.ts";

interface Flags {
  output?: string;
  blind?: boolean;
  detailMb: number;
}

export const command: Command<Flags> = {
  arguments: { "<run...>": "Run ids, unique prefixes or paths" },
  flags: {
    "-o, --output <file>": {
      description: "Where to write the page (default: report.html in the first run's root)",
    },
    "--blind": { description: "Show only what a reviewer may see: no models, solvers, times or costs" },
    "--detail-mb <n>": {
      description: "Room for diffs, trajectories and logs, in MiB",
      number: { min: 0, max: 400 },
      default: 16,
    },
  },
  examples: ["report runs/two-models -o report.html", "report runs/main runs/branch --blind -o review.html"],
  readOnly: true,
  async run(references, { output, blind = false, detailMb }, { runsDir, version, signal }) {
    const runs: Run[] = [];
    for (const reference of references) runs.push(await openRun(reference, runsDir));
    const path = output === undefined
      ? resolve(runs[0].root, blind ? "report-blind.html" : "report.html")
      : resolve(output);
    if (statSync(path, { throwIfNoEntry: false })?.isFile() === false) {
      throw new Fault("usage", `${path} is not a regular file; give --output a name such as report.html`);
    }
    const written = await writeReport(runs, path, {
      blind,
      detailBytes: detailMb * 2 ** 20,
      version,
      signal,
    });
    const lines = [
      `Wrote ${path} (${plural(written.attempts, "attempt")}, ${Math.ceil(written.bytes / 1024)} KiB)`,
      ...omissions(written),
      ...written.key.map(({ label, configuration_id, run_id }) =>
        `${label} is ${configuration_id} of run ${run_id}`
      ),
    ];
    return { json: { path, blind, run_ids: runs.map((run) => run.id), ...written }, text: lines.join("\n") };
  },
};

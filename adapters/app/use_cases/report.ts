import { statSync } from "node:fs";
import { resolve } from "node:path";
import { writeReport } from "../../report/report.ts";
import { openRun, type Run } from "../../store/run.ts";
import { usage } from "../options.ts";
import { outputFile } from "../output_file.ts";
import { defineUseCase } from "../use_case.ts";

export const useCase = defineUseCase({
  name: "report",
  options: {
    runs: {
      argument: true,
      required: true,
      repeats: true,
      value: "run",
      description: "Run ids, unique prefixes or paths",
    },
    output: {
      short: "o",
      value: "file",
      description: "Where to write the page (default: report.html in the first run's root)",
    },
    blind: { description: "Show only what a reviewer may see: no models, solvers, times or costs" },
    detailMb: {
      value: "n",
      description: "Room for diffs, trajectories and logs, in MiB",
      number: { min: 0, max: 400 },
      default: 16,
    },
  },
  readOnly: true,
  async run({ runs: references, output, blind = false, detailMb }, { runsDir, version, signal }) {
    const runs: Run[] = [];
    for (const reference of references) runs.push(await openRun(reference, runsDir));
    const path = output === undefined
      ? resolve(runs[0].root, blind ? "report-blind.html" : "report.html")
      : outputFile(output, runs.map((run) => run.root));
    if (statSync(path, { throwIfNoEntry: false })?.isFile() === false) {
      throw usage(`${path} is not a regular file; give --output a name such as report.html`);
    }
    const written = await writeReport(runs, path, {
      blind,
      detailBytes: detailMb * 2 ** 20,
      version,
      signal,
    });
    return { path, blind, run_ids: runs.map((run) => run.id), ...written };
  },
});

import { statSync } from "node:fs";
import { pairedCsv } from "../../mogil/paired_csv.ts";
import { writeAtomic } from "../../host/files.ts";
import { usage } from "../options.ts";
import { outputFile } from "../output_file.ts";
import { asUnmet } from "../unmet.ts";
import { defineUseCase } from "../use_case.ts";

export const useCase = defineUseCase({
  name: "export paired-comparison",
  options: {
    run: {
      argument: true,
      required: true,
      value: "run",
      description:
        "A run of two configurations: its id, a unique prefix, or a run root of proctor or Mogil Bench",
    },
    candidateA: { value: "id", description: "The configuration in the column candidate_a", required: true },
    candidateB: { value: "id", description: "The configuration in the column candidate_b", required: true },
    output: { short: "o", value: "file", description: "The CSV file to write", required: true },
    includeFailures: {
      description: "Keep pairs where an arm was wrong, and list those that cannot be compared",
    },
  },
  readOnly: true,
  async run({ candidateA: a, candidateB: b, includeFailures = false, ...options }, context) {
    if (a === b) throw usage(`both candidates are ${a}; name two different configurations`);
    const { root, csv, rows, skipped } = await pairedCsv(options.run, context.runsDir, {
      a,
      b,
      includeFailures,
    }).catch(asUnmet);
    const output = outputFile(options.output, [root]);
    if (statSync(output, { throwIfNoEntry: false })?.isDirectory()) {
      throw usage(`${output} is a folder; give --output a .csv file`);
    }
    await writeAtomic(output, csv, { mode: 0o600 });
    return { output, cases: rows.length, skipped };
  },
});

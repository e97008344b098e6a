import { statSync } from "node:fs";
import { relative, resolve } from "node:path";
import { pairedCsv } from "../../mogil/paired_csv.ts";
import { writeAtomic } from "../../host/files.ts";
import { usage } from "../options.ts";
import { asUnmet } from "../unmet.ts";
import { defineUseCase } from "../use_case.ts";

/** What a run root holds of its own, relative to it. */
const RUN_FILE = /^(?:(?:results|tasks|patches|configurations|staging|replaced)\/|[^/]+\.(?:jsonl?|sha256)$)/;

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
    const output = resolve(options.output);
    if (RUN_FILE.test(relative(root, output)) || statSync(output, { throwIfNoEntry: false })?.isDirectory()) {
      throw usage(`${output} is a folder or a place of the run's own files; give --output a .csv file`);
    }
    await writeAtomic(output, csv, { mode: 0o600 });
    return { output, cases: rows.length, skipped };
  },
});

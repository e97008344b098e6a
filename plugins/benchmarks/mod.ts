import type { Extractor, PluginFactory } from "../../core/plugin.ts";
import { asItIs } from "./parsers/reading.ts";
import { BRACKETED_TIME } from "./parsers/scripting.ts";
import { py, strip } from "./parsers/text.ts";
import { read, resultsIn } from "./results.ts";
import { SWE_BENCH, SWE_REBENCH, SWE_SMITH, type Table } from "./tables.ts";

const TIMES = [
  BRACKETED_TIME,
  py(/\s+in\s+\d+(?:\.\d+)?\s+m?sec\b/gi),
  py(/\s*\(\s*\d+(?:\.\d+)?\s*m?s\s*\)\s*$/i),
];

/** SWE-rebench's rows hold ids with the time of one run in them. */
const untimed = (id: string) => strip(TIMES.reduce((rest, time) => rest.replace(time, ""), id));

const MOST_LINES = 2_000_000;

/**
 * The harnesses read a log in Python's text mode, in which a carriage return ends a line too. Past the limit nothing
 * is read, since a part could hold a pass and not its failure.
 */
function withPlainLines(log: string): string {
  const lines = log.split(/\r\n?|\n/, MOST_LINES + 1);
  return lines.length > MOST_LINES ? "" : lines.join("\n");
}

function logFormat(benchmark: string, parsers: Table, canonical = asItIs): Extractor {
  return {
    description: `A test log of ${benchmark}, under the ids that its rows declare`,
    options: {
      parser: {
        type: "string",
        description: "The harness's parser for this log",
        required: true,
        choices: Object.keys(parsers).sort(),
      },
    },
    extract({ options, stdout, stderr, declared }) {
      const log = [stdout, stderr].map((stream) => new TextDecoder().decode(stream)).join("");
      return resultsIn(withPlainLines(log), parsers[String(options.parser)], declared, canonical);
    },
    readAsHarness(log, { options, declared }) {
      const { reading, finished } = read(parsers[String(options.parser)], withPlainLines(log));
      if (!finished) return null;
      const spellings = new Map(declared.map((id) => [canonical(id), id]));
      return new Map(
        [...reading.statuses].map(([id, status]) => [spellings.get(canonical(id)) ?? canonical(id), status]),
      );
    },
  };
}

const plugin: PluginFactory = (host) => ({
  apiVersion: 1,
  name: "benchmarks",
  version: host.version,
  extractors: {
    "swe-bench": logFormat("SWE-bench", SWE_BENCH),
    "swe-rebench-v2": logFormat("SWE-rebench V2", SWE_REBENCH, untimed),
    "swe-smith": logFormat("SWE-smith", SWE_SMITH),
  },
});

export default plugin;

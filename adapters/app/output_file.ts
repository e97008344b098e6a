import { relative, resolve } from "node:path";
import { usage } from "./options.ts";

/** The places of a run root that proctor or Mogil Bench writes, relative to it. */
const OWN_PLACES = [
  /^(?:plan|report|manifest|evidence-left-out|results\/[^/]+)\.json$/,
  /^(?:(?:blindbench|mogil\.harbor-evidence)\.jsonl?|spending\.jsonl|checksums\.sha256)$/,
  /^(?:tasks|patches|configurations|staging|replaced|judgements|results\/[^/]+)\//,
];

/** Resolves the `--output` of a command that reads these run roots. A slip there must not cost a stored result. */
export function outputFile(given: string, roots: string[]): string {
  const path = resolve(given);
  if (roots.some((root) => OWN_PLACES.some((place) => place.test(relative(root, path))))) {
    throw usage(`${path} is a place of the run's own files; give --output another name`);
  }
  return path;
}

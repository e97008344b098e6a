import { listSome, plural } from "../../../core/text.ts";
import type { RunDocument } from "../../app/run/outcome.ts";
import { shellLine } from "../../formats/shell_line.ts";
import { overviewText } from "./attempts.ts";
import { countsText, paragraphs } from "./words.ts";

/** What `run`, `resume` and `regrade` print. */
export function runText(document: RunDocument): string {
  const { run_id, run_root, planned, missing, summary, evidence, resumable } = document;
  const leftOut = evidence?.left_out ?? [];
  const flagged = document.attempts.filter(({ flags }) => flags?.length).length;
  const counts = [
    countsText(summary),
    flagged && `${flagged} flagged`,
    missing && `${missing} of ${planned} still to run`,
  ].filter(Boolean);
  const footer = [
    leftOut.length &&
    `${plural(leftOut.length, "attempt")} left out of the evidence: ${
      listSome([...new Set(leftOut.map(({ reason }) => reason))])
    }`,
    `run ${run_id}: ${counts.join(", ")}`,
    `run written to ${run_root}`,
    resumable && `to continue: ${shellLine(["proctor", "resume", run_root])}`,
  ];
  return paragraphs(overviewText(document), footer.filter(Boolean).join("\n"));
}

import { join, relative } from "node:path";
import {
  type AttemptRecord,
  BUCKETS,
  type CheckRecord,
  type EvidenceState,
  type ModelUse,
} from "../../core/record.ts";
import { messageOf } from "../../core/fault.ts";
import { amount, dollars, duration } from "../../core/statistics/figures.ts";
import { rewardsOf } from "../../core/statistics/tally.ts";
import { utterancesOf } from "../../core/trajectory/conversation.ts";
import { costOf, listedCost } from "../../core/trajectory/cost.ts";
import { promptTokens } from "../../core/trajectory/usage.ts";
import { plural } from "../../core/text.ts";
import type { ReviewerView } from "../mogil/reviewer.ts";
import type { Judgement } from "../judge/judgements.ts";
import { isOwnFile, PATCH_FILE, TRAJECTORY_FILE } from "../store/layout.ts";
import { readEvents } from "../store/trajectory_file.ts";
import { clip, readClipped } from "../host/excerpts.ts";
import type { Contents, Detail } from "./page_data.ts";
import { reviewerTranscript, transcriptOf } from "../review/transcript.ts";

/** Of an attempt's allowance. The trajectory gets what the others leave. */
const SHARES = { prompt: 0.1, tests: 0.15, diff: 0.3, output: 0.1, log: 0.15 };
const LONGEST_LINE = 1_000;
const MOST_NOTES = 50;
const TRIPWIRE = {
  held: "failed, as they must",
  passed: "one passed, which only tampering can cause",
  vanished: "were not reported",
  unavailable: "none could be planted",
};

const EXPORTS: Record<EvidenceState, string> = {
  quality_eligible: "complete enough to export for review by people",
  fixture_complete: "a trial of the set-up, so not exported for review",
  insufficient: "not exported for review, as its record lacks something that reviewers need",
  non_quality: "not exported for review, as it is no agent's work in an isolated sandbox",
};

const SOURCES = {
  provider: "reported by the provider",
  prices: "from --prices",
  table: "from the price table",
  mixed: "from several sources",
};

function shareText([name, { requests, cost }]: [string, ModelUse]): string {
  return `${name}: ${plural(requests, "request")}${requests ? `, ${dollars(cost?.usd ?? null)}` : ""}`;
}

function rewardsText(rewards: Record<string, number> | null | undefined): string | undefined {
  return rewards ? Object.entries(rewards).map((pair) => pair.join(" ")).join(", ") : undefined;
}

/** What the page says of every attempt, however little room there is. */
export function briefOf(
  record: AttemptRecord,
  dir: string,
  root: string,
  judgements: Iterable<Judgement>,
): Detail {
  const { configuration: { solver, sandbox, model }, solver: solved, check, error, official } = record;
  const usage = solved?.usage;
  const cost = costOf(solved);
  const facts: [string, string | false | null | undefined][] = [
    ["Solver", solver + (solved?.oracle ? " (it is shown the answer, and serves to check the task)" : "")],
    ["Model", model && `${model.provider}/${model.name}`],
    ["Sandbox", sandbox && sandbox + (record.isolated ? "" : " (not isolated)")],
    ["Stopped", solved && [solved.stop.replace("_", " "), solved.detail].filter(Boolean).join(": ")],
    ["Error", error && `${error.code}, in ${error.phase}`],
    ["Retries", record.retries.length > 0 && record.retries.map((retry) => retry.code).join(", ")],
    [
      "Official",
      official &&
      `${official.resolved ? "resolved" : "unresolved"} by ${official.harness}: ${official.reason}`,
    ],
    ["Planted tests", check?.tripwire && TRIPWIRE[check.tripwire.state]],
    ["Rewards", rewardsText(rewardsOf(record))],
    ["Verifier", check?.mode],
    [
      "Steps",
      check?.steps?.map(({ name, rewards }) => `${name}: ${rewardsText(rewards) ?? "none"}`).join("; "),
    ],
    ["Time", duration(record.duration_ms)],
    ["Tokens", usage && `${amount(promptTokens(usage))} in, ${amount(usage.output_tokens)} out`],
    [
      "Cost",
      cost ? `${dollars(cost.usd)} (${SOURCES[cost.source]})` : listedCost(solved) === null && dollars(null),
    ],
    ["By model", solved?.models && Object.entries(solved.models).map(shareText).join("; ")],
    [
      "Refused",
      solved?.refusals?.map(({ reason, count }) => `${reason} (${plural(count, "time")})`).join("; "),
    ],
    ["Export", EXPORTS[record.evidence.state]],
    ["Image", record.image?.digest],
    ["Run", record.run_id],
    ["Folder", relative(root, dir)],
  ];
  const began = Date.parse(record.started_at);
  const lines = (list: string[] = []) => list.slice(0, MOST_NOTES).map((line) => clip(line, LONGEST_LINE));
  return {
    reason: clip(record.reason, LONGEST_LINE),
    tampered: lines(check?.tampered),
    flags: record.flags,
    planted: plantedIn(record),
    warnings: lines(record.warnings),
    judgements: [...judgements].map(({ model, rubric, scale, scores }) => ({ model, rubric, scale, scores })),
    facts: facts.flatMap(([name, value]) =>
      value ? [[name, clip(value, LONGEST_LINE)] as [string, string]] : []
    ),
    phases: record.phases.map(({ phase, started_at, duration_ms }) => [
      phase,
      Math.max(0, Date.parse(started_at) - began),
      Math.round(duration_ms),
      duration(duration_ms),
    ]),
  };
}

function plantedIn({ check }: AttemptRecord): string | undefined {
  return check?.tripwire?.state === "unavailable" ? undefined : check?.tripwire?.detail ?? undefined;
}

/** A reviewer learns that there was tampering or a flag, and nothing that quotes the solver. */
export function blindBriefOf(record: AttemptRecord): Detail {
  return {
    tampered: record.check?.tampered.length ? ["The code under test interfered with the test run."] : [],
    flags: record.flags?.map(({ kind }) => ({ kind })),
    planted: plantedIn(record),
  };
}

/** A last line that is still being written is passed over. */
export function transcriptIn(
  dir: string,
  root: string,
  most: number,
  { growing = false } = {},
): ReturnType<typeof transcriptOf> {
  const events = () => isOwnFile(root, join(dir, TRAJECTORY_FILE)) ? readEvents(dir, { growing }) : [];
  return transcriptOf(() => utterancesOf(events()), most).catch((error) => ({
    entries: [{
      source: "gap",
      text: `The trajectory cannot be read: ${messageOf(error).replaceAll(dir, "")}`,
    }],
    cut: true,
  }));
}

export async function contentsOf(
  record: AttemptRecord,
  dir: string,
  root: string,
  most: number,
): Promise<Contents> {
  const { solver, check, capture } = record;
  // A solver's own trajectory ends with its output. What a command printed may be more than the model said.
  const told = solver?.trajectory && !solver.trajectory.source;
  const said = [told ? "" : solver?.output, solver?.stderr].filter(Boolean).join("\n");
  const diff = readClipped(join(dir, PATCH_FILE), Math.floor(most * SHARES.diff));
  const log = readClipped(join(dir, "eval.log"), Math.floor(most * SHARES.log));
  const rest = {
    prompt: clip(record.prompt, most * SHARES.prompt),
    tests: check?.tests.length ? testsOf(check, most * SHARES.tests) : undefined,
    set_aside: check?.set_aside.slice(0, MOST_NOTES),
    diff: diff.text,
    diff_note: capture?.kind === "snapshot"
      ? "The file system was graded as the solver left it, so there is no diff."
      : undefined,
    output: clip(said, most * SHARES.output),
    log: log.text,
  };
  const room = Math.max(most / 5, most - JSON.stringify(rest).length);
  const transcript = await transcriptIn(dir, root, room);
  const cut = transcript.cut || diff.cut || log.cut || rest.prompt !== record.prompt ||
    rest.output !== said ||
    (rest.tests?.listed.length ?? 0) < (check?.tests.length ?? 0);
  const answer = transcript.entries.find((entry) => "final" in entry && entry.final)?.text.trim();
  if (answer && answer === solver?.output?.trim()) {
    rest.output = clip(solver.stderr ?? "", most * SHARES.output);
  }
  return { ...rest, transcript: transcript.entries, cut };
}

/** Made from the reviewer's view alone, so that nothing else of the record can reach a blind page. */
export async function blindContentsOf(view: ReviewerView, most: number): Promise<Contents> {
  const whole = {
    prompt: view.prompt,
    diff: view.patch,
    output: view.events.length ? "" : view.final_output ?? "",
    log: [view.verifier_stdout, view.verifier_stderr].filter(Boolean).join("\n"),
  };
  const parts = Object.entries(whole) as [keyof typeof whole, string][];
  const kept = { ...whole };
  for (const [part, text] of parts) kept[part] = clip(text, most * SHARES[part]);
  const { entries, cut } = await reviewerTranscript(
    view,
    Math.max(most / 5, most - JSON.stringify(kept).length),
  );
  return {
    ...kept,
    transcript: entries,
    cut: cut || view.events_truncated || view.patch_truncated ||
      parts.some(([part, text]) => kept[part] !== text),
  };
}

/** Tests that went wrong come first, so they are the last to be left out. */
function testsOf({ tests }: CheckRecord, most: number): NonNullable<Contents["tests"]> {
  const groups = BUCKETS.map((bucket) => tests.filter((test) => test.bucket === bucket));
  const listed = [];
  let size = 0;
  for (const test of groups.flat()) {
    const shown = { ...test, message: test.message && clip(test.message, most / 8) };
    size += JSON.stringify(shown).length;
    if (size > most) break;
    listed.push(shown);
  }
  return {
    counts: Object.fromEntries(BUCKETS.map((bucket, index) => [bucket, groups[index].length])),
    listed,
  };
}

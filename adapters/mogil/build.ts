/** An attempt's evidence object, from its staging folder. Loaded only for attempts that have a trajectory. */
import { join } from "node:path";
import type { Sealing } from "../../core/engine/ports.ts";
import { entriesOf, NO_FILES } from "../../core/files/file_set.ts";
import { sortedJson } from "../../core/json.ts";
import type { TrajectoryEvent } from "../../core/plugin.ts";
import { HiddenSource } from "../../core/redaction/hidden_source.ts";
import { decode } from "../../core/text.ts";
import { evidenceRunId } from "../store/identity.ts";
import { readEvents } from "../store/trajectory_file.ts";
import { type Cleaner, MAX_READ, withoutLastWord } from "./evidence/bounds.ts";
import { fixedPrivateStrings, LIMITS } from "./evidence/consumer.ts";
import { PATHS } from "./evidence/documents.ts";
import { type AttemptFiles, draftEvidence, type Excerpt, terminationReason } from "./evidence/draft.ts";
import { cleanEvent, EventLog } from "./evidence/events.ts";
import { type Facts, LEFT_OUT } from "./evidence/gate.ts";
import { consumerCleaner, project } from "./evidence/projection.ts";
import { createRedactor } from "./evidence/redact.ts";
import { withFloats } from "./evidence/schema.ts";
import { consumerProblem, formatProblem } from "./evidence/validate.ts";
import { readExcerpt } from "./excerpt.ts";
import { knownOf } from "./known.ts";

/** Limits on one message or payload. A trajectory too long for one upload is told again under the next. */
const EVENT_LIMITS = [LIMITS.text, 32_000, 4000, 800];
/** What a request leaves for the events, once the prompt, the patch and the streams have had the most they can. */
const EVENT_BUDGET = LIMITS.requestBytes - 2 * 1024 * 1024;

/** `files` is the evidence pair, or is empty. `flaws` adds to `knownFlaws`. */
export async function buildEvidence(
  dir: string,
  facts: Facts,
  sealing: Sealing,
  knownFlaws: string[],
): Promise<{ files: Record<string, string>; flaws: string[] }> {
  const known = knownOf(facts, dir);
  const redact = createRedactor({
    ...known,
    workspace: sealing.attempt.cell.task.spec.workspace.path ?? known.workspace,
    secrets: sealing.secrets.values(),
    hidden: await hiddenSource(sealing),
  });
  const files: AttemptFiles = {
    raw: await readExcerpt(join(dir, PATHS.raw)),
    changedFiles: await readExcerpt(join(dir, PATHS.changedFiles)),
    patch: await readReviewable(join(dir, PATHS.patch)),
    stdout: await readReviewable(join(dir, PATHS.stdout)),
    stderr: await readReviewable(join(dir, PATHS.stderr)),
  };
  const cleaner = consumerCleaner(redact, fixedPrivateStrings(draftEvidence(facts, files, [])));
  const log = await readLog(dir, facts, cleaner);
  if (!log.full && !log.finalOutput) {
    return { files: {}, flaws: [`${LEFT_OUT}the solver gave no final output`] };
  }

  const draft = draftEvidence(facts, files, [...knownFlaws, ...log.flaws]);
  draft.reviewer.events = log.events;
  const { evidence, flaws } = project(draft, cleaner);
  const problem = consumerProblem(evidence) ?? formatProblem(evidence);
  if (problem) return { files: {}, flaws: [...log.flaws, LEFT_OUT + problem] };
  const document = withFloats(evidence);
  return {
    files: {
      [PATHS.evidence]: `${sortedJson(document, { layout: "pretty" })}\n`,
      // Some readers of JSONL end a line at these.
      [PATHS.evidenceLines]: `${
        sortedJson(document).replace(/[\x85\u2028\u2029]/g, (mark) =>
          sortedJson(mark, { ascii: true }).slice(1, -1))
      }\n`,
    },
    flaws: [...log.flaws, ...flaws],
  };
}

/** Reads the trajectory in bounded memory, and stops once it has more events than the consumer takes. */
export async function readLog(
  dir: string,
  facts: Facts,
  cleaner: Cleaner,
  [limit, ...tighter] = EVENT_LIMITS,
): Promise<EventLog> {
  let size = 0;
  const log = new EventLog(evidenceRunId(facts.logical_id, facts.attempt_id), (raw) => {
    const event = cleanEvent(raw, cleaner, limit);
    size += sortedJson(event, { ascii: true }).length;
    return event;
  });
  const tooLarge = () => size > EVENT_BUDGET && tighter.length > 0;
  for await (const event of forReviewers(readEvents(dir), facts.prompt)) {
    log.add(event);
    if (log.full || tooLarge()) break;
  }
  log.end(terminationReason(facts));
  return tooLarge() ? readLog(dir, facts, cleaner, tighter) : log;
}

/**
 * The evidence format knows one conversation, so a subagent is named in its texts, and titles and summaries are left
 * out. So is what an agent wraps around the prompt, which would give the agent away.
 */
async function* forReviewers(
  events: AsyncIterable<TrajectoryEvent>,
  prompt: string,
): AsyncGenerator<TrajectoryEvent> {
  let prompted = false;
  for await (const event of events) {
    const { agent, purpose } = event;
    if (purpose) continue;
    if (agent && "content" in event) yield { ...event, content: `[${agent}] ${event.content}` };
    else if (agent && "tool_name" in event) yield { ...event, tool_name: `${agent}/${event.tool_name}` };
    else if (event.kind === "user_message" && !prompted) {
      prompted = true;
      yield String(event.content).includes(prompt.trim()) ? { ...event, content: prompt } : event;
    } else yield event;
  }
}

/** A patch or a stream: as much of it as could matter to a reviewer. */
export async function readReviewable(path: string): Promise<Excerpt> {
  const excerpt = await readExcerpt(path, MAX_READ);
  return excerpt.cut ? { ...excerpt, text: withoutLastWord(excerpt.text) } : excerpt;
}

async function hiddenSource(
  { attempt: { cell: { task } }, hidden = NO_FILES }: Sealing,
): Promise<HiddenSource> {
  const source = new HiddenSource(task.spec.prompt);
  for (const set of new Set([hidden, task.files.hidden, task.files.check])) {
    for await (const { kind, content } of entriesOf(set)) {
      if (kind === "file" && !content.includes(0)) source.add(decode(content.subarray(0, MAX_READ)));
    }
  }
  return source;
}

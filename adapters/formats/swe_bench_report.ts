/** The report files of `swebench` 5.0.2, so that scripts which read them keep working. */
import { PARSER_CRASHES, START_MARKER } from "../../core/grading/official/rule.ts";
import type { AttemptRecord, CheckRecord, OfficialGrade } from "../../core/record.ts";
import { byCodePoint } from "../../core/text.ts";

/** The harness's guesses at why a run failed, likeliest first. The first five blame the environment. */
const SIGNATURES: [reason: string, pattern: RegExp][] = [
  ["browser_launch_failed", /Failed to (?:launch|connect to the bus)/],
  ["display_unavailable", /cannot open display|Missing X server|unable to open X display/],
  ["out_of_memory", /Cannot allocate memory|OutOfMemoryError|^Killed$/m],
  ["container_unavailable", /Error response from daemon|Cannot connect to the Docker daemon/],
  ["network_unreachable", /Could not resolve host|Temporary failure in name resolution/],
  ["missing_module", /Cannot find module|MODULE_NOT_FOUND|ModuleNotFoundError/],
  ["no_tests_collected", /no tests ran|collected 0 items/],
];
const OF_ENVIRONMENT = SIGNATURES.slice(0, 5).map(([reason]) => reason);

/** One instance, as the harness would have ended it. */
export interface Instance {
  id: string;
  outcome: "resolved" | "unresolved" | "empty_patch" | "error";
  failure?: string;
  /** The content of its `report.json`. The harness writes none for an error or an empty patch. */
  report?: Record<string, unknown>;
}

/** proctor cuts the set-up steps off from the network on purpose, so what they print says nothing of a failure. */
function failureIn(log: string): string | undefined {
  const output = log.slice(Math.max(0, log.indexOf(START_MARKER)));
  return SIGNATURES.find(([, pattern]) => pattern.test(output))?.[0];
}

function testsStatus({ tests }: CheckRecord, { failed, uncounted }: OfficialGrade) {
  const [failures, neither] = [new Set(failed), new Set(uncounted)];
  const lists = (declared?: string) => {
    const ids = tests.filter((test) => test.declared === declared && !neither.has(test.id)).map(({ id }) =>
      id
    );
    return { success: ids.filter((id) => !failures.has(id)), failure: ids.filter((id) => failures.has(id)) };
  };
  return {
    FAIL_TO_PASS: lists("fail_to_pass"),
    PASS_TO_PASS: lists("pass_to_pass"),
    FAIL_TO_FAIL: lists(),
    PASS_TO_FAIL: lists(),
  };
}

/** `patch` is what the harness would have been given, if the attempt came as far as having one. */
export function instanceOf(record: AttemptRecord, log: string, patch: Uint8Array | undefined): Instance {
  const { task_id: id, official } = record;
  const check = record.official_check ?? record.check;
  const resolved = official?.resolved ?? false;
  if (!resolved && patch?.length === 0) return { id, outcome: "empty_patch" };
  if (official?.patch === "refused") return { id, outcome: "error" };
  const failure = resolved ? undefined : failureIn(log);
  if (check?.timed_out) return { id, outcome: "error", failure: failure ?? "tests_timed_out" };
  if (!check?.official || check.official.reason === PARSER_CRASHES) return { id, outcome: "error", failure };
  const { read } = check.official;
  const report = {
    patch_is_None: false,
    patch_exists: true,
    patch_successfully_applied: read,
    resolved,
    infra_failure: !read && OF_ENVIRONMENT.includes(failure ?? ""),
    ...read ? { tests_status: testsStatus(check, check.official) } : { infra_failure_reason: failure },
  };
  return { id, outcome: resolved ? "resolved" : "unresolved", failure, report: { [id]: report } };
}

/** `incomplete` are the instances of the dataset that were not graded at all. */
export function runReport(instances: Instance[], incomplete: string[]) {
  const sorted = instances.toSorted((a, b) => byCodePoint(a.id, b.id));
  const where = (test: (instance: Instance) => unknown) => sorted.filter(test).map(({ id }) => id);
  const ending = (outcome: Instance["outcome"]) => where((instance) => instance.outcome === outcome);
  const kinds = Object.entries({
    submitted: where(() => true),
    completed: where(({ report }) => report),
    resolved: ending("resolved"),
    unresolved: ending("unresolved"),
    infra_failure: where(({ failure = "" }) => OF_ENVIRONMENT.includes(failure)),
    ambiguous_failure: where(({ failure }) => failure && !OF_ENVIRONMENT.includes(failure)),
    empty_patch: ending("empty_patch"),
    error: ending("error"),
  });
  return {
    total_instances: instances.length + incomplete.length,
    ...Object.fromEntries(kinds.map(([kind, ids]) => [`${kind}_instances`, ids.length])),
    ...Object.fromEntries(kinds.map(([kind, ids]) => [`${kind}_ids`, ids])),
    incomplete_ids: incomplete.toSorted(byCodePoint),
    failure_reasons: Object.fromEntries(sorted.flatMap(({ id, failure }) => failure ? [[id, failure]] : [])),
    schema_version: 2,
    // The harness lists here what it left on its engine.
    unstopped_instances: 0,
    unstopped_containers: [],
    unremoved_images: [],
  };
}

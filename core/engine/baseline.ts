import { Fault } from "../fault.ts";
import { listSome } from "../text.ts";
import type { Stage } from "./stage.ts";

/** What the untouched task showed. It is cached as JSON, and handed to every attempt's check. */
export interface Baseline {
  /** Added to each attempt's warnings. */
  warnings: string[];
}

/** Shows, once per task content and image, that the check fails on the untouched task, and fails as declared. */
export async function proveBaseline(stage: Stage): Promise<Baseline> {
  const { check, id } = stage.task.spec;
  if (!check || (check.kind === "command" && !check.must_fail_untouched)) return { warnings: [] };
  const key = `${stage.key}.baseline`;
  const cached = await stage.ports.cache.get<Baseline>(key);
  if (cached) return cached;
  stage.ports.emit({ type: "progress", message: `proving the baseline of ${id}` });
  const { record, fault } = await stage.check(new Map());
  if (fault) throw fault;
  const wrong = record.tests.filter((test) =>
    (test.declared === "fail_to_pass") === (test.status === "passed")
  );
  if (wrong.length || record.passed) {
    const what = wrong.length
      ? listSome(wrong.map((test) => `${test.id} is ${test.status}`))
      : "the check passes";
    throw new Fault(
      "broken_task",
      `task ${id} is broken: with no patch, ${what}; run "proctor validate" on it`,
    );
  }
  const baseline = { warnings: [] };
  await stage.ports.cache.put(key, baseline);
  return baseline;
}

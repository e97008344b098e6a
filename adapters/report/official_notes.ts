import { listSome } from "../../core/text.ts";
import type { Named } from "./summary_grid.ts";

export interface Notes {
  title: string;
  lines: string[];
}

/** Each attempt on which the two verdicts differ, and each task that is imperfect. Past `most`, they are counted. */
export function officialNotes(configurations: Named[], most = Infinity): Notes[] {
  const differences = configurations.flatMap(({ label, configuration_id, official, tasks, attempts }) =>
    official?.differences.map(({ task_id, attempt, verdict, official_resolved, reason }) => {
      const which = [
        task_id,
        configurations.length > 1 && (label ?? configuration_id),
        attempts > tasks && `#${attempt}`,
      ];
      const theirs = official_resolved ? "resolved" : "unresolved";
      return `${which.filter(Boolean).join(" ")}: officially ${theirs}, here ${verdict} (${reason})`;
    }) ?? []
  );
  const imperfect = [
    ...Map.groupBy(
      configurations.flatMap(({ official }) => official?.imperfect_tasks ?? []),
      (task) => task.task_id,
    ),
  ].map(([id, found]) =>
    `${id}: ${
      listSome([...new Set(found.flatMap(({ tests }) => tests))]) || "the official rule fails its own fix"
    }`
  );
  const notes = [
    { title: "Where the official verdict differs", lines: differences },
    { title: "Imperfect tasks, with the tests that do not behave as declared", lines: imperfect },
  ];
  return notes.filter(({ lines }) => lines.length).map(({ title, lines }) => ({
    title,
    lines: lines.length > most
      ? [...lines.slice(0, most), `and ${lines.length - most} more, which --json lists`]
      : lines,
  }));
}

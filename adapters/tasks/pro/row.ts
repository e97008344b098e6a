import * as z from "zod";
import { Fault } from "../../../core/fault.ts";
import { bundleSchema, imageRef } from "../bundle/schema.ts";
import { parseWith } from "../../formats/document.ts";
import { findJsonFlaw } from "../../formats/json_flaw.ts";
import { proListColumns } from "./tests.ts";
import type { Row } from "../../datasets/rows.ts";

export type Release = "v1" | "v2";

/** Many v1 rows hold their prose as a JSON string literal. */
const prose = z.string().nullish().transform((given): string => {
  const text = given?.trim() ?? "";
  return text.startsWith('"') && !findJsonFlaw(text) ? JSON.parse(text).trim() : text;
});
/** Exports write an absent column as null or as an empty string. */
const optional = (schema: z.ZodString) => z.preprocess((value) => value || undefined, schema.optional());

const rowSchema = z.object({
  repo: z.string().regex(/^[\w.-]+\/[\w.-]+$/, "must be owner/name"),
  instance_id: bundleSchema.shape.id,
  base_commit: z.string(),
  patch: z.string().min(1, "is empty"),
  test_patch: optional(z.string()),
  problem_statement: prose.refine((text) => text, "is missing or empty"),
  requirements: prose,
  interface: prose,
  repo_language: optional(z.string()),
  before_repo_set_cmd: z.string(),
  dockerhub_tag: optional(z.string()),
  docker_image: optional(imageRef),
  ...proListColumns,
});

export interface ProRow extends z.output<typeof rowSchema> {
  release: Release;
  /** The one line of `before_repo_set_cmd` that installs the tests. The others would undo a patch. */
  install: string;
}

/** Both releases use the same ids, so a row's own content has to tell which images and scripts it needs. */
export function parseProRow({ value, where, truncated }: Row): ProRow {
  const refuse = (problem: string) => new Fault("invalid_row", `${where}: ${problem}`);
  const cut = truncated.filter((column) => Object.hasOwn(rowSchema.shape, column));
  if (cut.length) {
    throw refuse(
      `the server truncated ${cut.join(", ")}; read the rows from a JSONL or Parquet file instead`,
    );
  }
  const row = parseWith(rowSchema, value, where, "invalid_row");
  const install = row.before_repo_set_cmd.trim().split("\n").at(-1)!.trim();
  if (/^git apply .*test_patch\.patch$/.test(install)) {
    if (!row.test_patch) {
      throw refuse("test_patch: a V2 row has no hidden tests without it; export every column");
    }
    return { ...row, release: "v2", install };
  }
  if (/^git checkout [0-9a-f]{7,40} -- \S/.test(install) && !row.docker_image?.includes("pro-v2")) {
    return { ...row, release: "v1", install };
  }
  throw refuse(
    "before_repo_set_cmd: the way that it installs the tests does not fit the row as v1 or as V2; " +
      "use an unedited export, or upgrade proctor",
  );
}

export function promptOf(row: ProRow): string {
  const parts = [
    row.problem_statement,
    row.requirements && `Requirements:\n${row.requirements}`,
    row.interface && `New interfaces introduced:\n${row.interface}`,
  ];
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}

/** The one v1 image whose tag keeps both `element-web` and `-vnan`. */
const UNSHORTENED = "ec0f940ef0e8e3b61078f145f34dc40d1938e6c5";

/** V2 rows still carry `dockerhub_tag`, but it names their v1 image. */
export function imageOf(row: ProRow): string {
  if (row.release === "v2") return row.docker_image ?? `ghcr.io/scaleapi/swe-bench_pro-v2:${row.instance_id}`;
  let repo = row.repo.toLowerCase().replace("/", ".");
  let id = row.instance_id.replace(/^instance_/, "");
  if (!id.includes(UNSHORTENED)) {
    repo = repo.replace(/^element-hq\.element-web$/, "element-hq.element");
    id = id.replace(/-vnan$/, "");
  }
  return `docker.io/jefzda/sweap-images:${row.dockerhub_tag ?? `${repo}-${id}`.slice(0, 128)}`;
}

/** The bundle that a row of SWE-bench or one of its relatives becomes. */
import type { OfficialRule, TestsCheck } from "../../../core/task/task.ts";
import type { Row } from "../../datasets/rows.ts";
import type { WrittenManifest } from "../bundle/schema.ts";
import { type BundleFiles, fileOf } from "../bundle/write.ts";
import type { CommonRow } from "./columns.ts";

const PLATFORM = "linux/amd64";
export const TESTBED = "/testbed";
const TEST_PATCH = "test_patch.diff";
const SETUP = "setup.sh";

/** How one row is run and graded. */
export interface Recipe {
  dataset: string;
  image: { ref: string; local?: string };
  path: string;
  /** Shell lines that turn the image's repository into the starting state. */
  setup?: string;
  activate?: string;
  prompt: string;
  fix: string;
  testPatch?: string;
  script: string;
  report: { format: string; parser: string };
  official: OfficialRule;
  visible: TestsCheck["visible"];
  /** Why the tests get a network, if they do. The solver never gets one. */
  network: string | undefined;
  env?: Record<string, string>;
  /** What the user should know of this row's grading. */
  caveat?: string;
}

export function bundleOf({ origin }: Row, row: CommonRow, recipe: Recipe): BundleFiles {
  const { setup, testPatch, network, caveat } = recipe;
  const failing = new Set(row.FAIL_TO_PASS);
  const manifest: WrittenManifest = {
    version: 1,
    id: row.instance_id,
    image: { ...recipe.image, platform: PLATFORM },
    // The images commit their own set-up on top of the base commit, and checking that out would undo it.
    repo: { path: recipe.path, base_commit: null, setup: setup && SETUP, activate: recipe.activate },
    tests: {
      command: ["bash", "-c", recipe.script],
      report: recipe.report,
      official: recipe.official,
      visible: recipe.visible,
      hidden_patch: testPatch && TEST_PATCH,
      fail_to_pass: [...failing],
      pass_to_pass: [...new Set(row.PASS_TO_PASS)].filter((id) => !failing.has(id)),
    },
    root_powers: true,
    limits: { memory_mb: 8192, pids: 8192 },
    timeout_seconds: 1800,
    // The image's own user is root already, and naming it would copy every file to give it that owner.
    solver: { user: null, network: "none" },
    verifier: { user: "root", network: network ? "public" : "none", env: recipe.env },
    metadata: {
      dataset: recipe.dataset,
      ...origin,
      repository: row.repo,
      network_reason: network ?? null,
      ...caveat && { caveat },
    },
  };
  const prompt = recipe.prompt.replace(/\r\n?/g, "\n").replaceAll("\0", "\ufffd").trim();
  const files = [
    fileOf("description.md", `${prompt}\n`),
    fileOf("patch.diff", recipe.fix),
    ...testPatch ? [fileOf(TEST_PATCH, testPatch)] : [],
    ...setup ? [fileOf(SETUP, `${setup}\n`)] : [],
  ];
  return { manifest, files };
}

/** Rows of SWE-smith. Their patch is the bug, and how they are tested is known only to `swesmith`, here 0.0.9. */
import * as z from "zod";
import { sha256 } from "../../../core/json.ts";
import type { Row } from "../../datasets/rows.ts";
import { shellLine } from "../../formats/shell_line.ts";
import { imageRef } from "../bundle/schema.ts";
import type { BundleFiles } from "../bundle/write.ts";
import { bundleOf, type Recipe, TESTBED } from "./bundle.ts";
import { COMMON_COLUMNS, parseColumns, pathsIn, refusalOf } from "./columns.ts";
import { networkReason } from "./network.ts";
import { reversed } from "./reverse.ts";
import { ACTIVATE_CONDA, activationIn, scriptOf, type Steps } from "./script.ts";

const schema = z.object({ ...COMMON_COLUMNS, image_name: imageRef });
type SmithRow = z.output<typeof schema>;

const PYTEST = "pytest --disable-warnings --color=no --tb=no --verbose";
const CARGO = "cargo test --verbose";

/** The repositories whose command is not their language's usual one. */
const COMMANDS = new Map(Object.entries({
  gpxpy: `${PYTEST} test.py`,
  mido: `${PYTEST} -rs -c /dev/null`,
  paramiko: "pytest -rA --color=no --disable-warnings",
  pydantic: `/root/.local/bin/uv run ${PYTEST}`,
  "python-slugify": "python test.py --verbose",
  tornado: "python -m tornado.test --verbose",
  clap: "make test-full ARGS=--verbose",
  hyper: `${CARGO} --features full`,
  itertools: `${CARGO} --all-features`,
  mdBook: `${CARGO} --workspace`,
  ripgrep: `${CARGO} --all`,
  tokenizers: `cd tokenizers && ${CARGO}`,
  tokio: `${CARGO} --features full -- --skip try_exists`,
  uuid: `${CARGO} --all-features`,
}));
const OWN_PARSER = ["autograd", "mypy", "paramiko", "python-slugify", "tornado"];
/** Their whole suite takes too long, so only the files of the declared tests are run. */
const LARGE = "conan dask dvc modin MONAI moto pandas scrapy sqlfluff sqlglot sunpy sympy".split(" ");

function pythonCommand(name: string, ids: string[]): string {
  const parts = (part: (id: string[]) => string) => [...new Set(ids.map((id) => part(id.split("::"))))];
  if (name === "mypy") {
    return `pytest --color=no -rA -k ${shellLine([parts((id) => id.at(-1)!).join(" or ")])}`;
  }
  if (LARGE.includes(name)) return `${PYTEST} ${shellLine(parts((id) => id[0]))}`;
  return COMMANDS.get(name) ?? PYTEST;
}

function stepsOf(source: Row, row: SmithRow): Steps & { parser: string } {
  const name = /__(.+?)\.[0-9a-f]{8}\b/.exec(row.instance_id)?.[1] ?? "";
  const changes = (extension: string) => pathsIn(row.patch).some((path) => path.endsWith(extension));
  if (changes(".go")) return { parser: "go", setUp: [], tests: ["go test -v ./..."] };
  if (changes(".rs")) return { parser: "rust", setUp: [], tests: [COMMANDS.get(name) ?? CARGO] };
  if (!changes(".py")) {
    const problem = `proctor has no test command and no parser for ${row.repo}`;
    throw refusalOf(source, `${problem}; of SWE-smith it reads the rows in Python, Go and Rust`);
  }
  return {
    parser: OWN_PARSER.includes(name) ? name : "python",
    setUp: ACTIVATE_CONDA,
    tests: [pythonCommand(name, [...row.FAIL_TO_PASS, ...row.PASS_TO_PASS])],
  };
}

function imageOf({ image_name: name }: SmithRow): Recipe["image"] {
  if (!/^swesmith\.[^/]*$/.test(name)) return { ref: name };
  return { ref: `swebench/${name.replace("__", "_1776_").toLowerCase()}`, local: name.toLowerCase() };
}

/** The harness fetches a branch that holds the bug. The image and the row are enough to make the same files. */
function plantingOf(bug: string): string {
  const end = `END_${sha256(bug).slice(0, 16)}`;
  return [
    `bug() { cat <<'${end}'`,
    bug.replace(/\n$/, ""),
    end,
    "}",
    "bug | git apply --whitespace=nowarn || bug | git apply --reverse --check",
  ].join("\n");
}

export function sweSmithBundle(source: Row): BundleFiles {
  const row = parseColumns(schema, source);
  const { parser, ...steps } = stepsOf(source, row);
  const network = networkReason(steps.tests, [row.patch]);
  return bundleOf(source, row, {
    dataset: "SWE-smith",
    image: imageOf(row),
    path: TESTBED,
    setup: plantingOf(row.patch),
    activate: activationIn(steps),
    prompt: row.problem_statement,
    fix: reversed(row.patch),
    script: scriptOf(steps, network !== undefined),
    report: { format: "swe-smith", parser },
    official: "swe-smith",
    visible: "pass_to_pass",
    network,
  });
}

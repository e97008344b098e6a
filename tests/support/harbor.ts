import { LEDGER } from "./bundles.ts";
import { IMAGES } from "./needs.ts";

/** A Harbor task whose state lies outside any repository. `files` adds files or, with null, leaves them out. */
export function harborFiles(files = {}) {
  const all = {
    "task.toml": 'schema_version = "1.4"\n\n[environment]\nnetwork_mode = "no-network"\n',
    "instruction.md": "Write the word ready to /etc/motd.\n",
    "environment/Dockerfile": `FROM ${IMAGES.python}\nWORKDIR /srv\n`,
    "solution/solve.sh": "#!/bin/sh\necho ready > /etc/motd\n",
    "tests/test.sh": "#!/bin/sh\ngrep -cx ready /etc/motd > /logs/verifier/reward.txt\n",
    ...files,
  };
  return Object.fromEntries(Object.entries(all).filter(([, content]) => content !== null));
}

/** Scripts for the ledger in the manner of SWE-bench Pro: one comma-joined argument, and no useful exit code. */
export const PRO_SCRIPTS = {
  "run_script.sh": '#!/bin/bash\nIFS=, read -ra files <<< "$1"\npython -m pytest -v "${files[@]}" || true\n',
  "parser.py": `import json, re, sys
found = re.findall(r"^(\\S+::.*?) (PASSED|FAILED) ", open(sys.argv[1]).read(), re.M)
json.dump({"tests": [{"name": name, "status": status} for name, status in found]}, open(sys.argv[3], "w"))
`,
};

const hiddenLines = LEDGER.hiddenTest.trimEnd().split("\n");
const TEST_PATCH = `diff --git a/tests/test_ledger.py b/tests/test_ledger.py
new file mode 100644
--- /dev/null
+++ b/tests/test_ledger.py
@@ -0,0 +1,${hiddenLines.length} @@
${hiddenLines.map((line) => `+${line}\n`).join("")}`;

/** The ledger as a row of SWE-bench Pro, whose commits are those of `image`. */
export function proRow(release, { base = "b".repeat(40), fix = "f".repeat(40) } = {}, columns = {}) {
  const install = release === "v1"
    ? `git checkout ${fix} -- tests/test_ledger.py`
    : "git apply --verbose /tests/test_patch.patch";
  return {
    repo: "Shop/Ledger",
    instance_id: `instance_Shop__Ledger-${fix}-vnan`,
    base_commit: base,
    patch: LEDGER.patch,
    test_patch: TEST_PATCH,
    problem_statement: JSON.stringify(`# Refunds\n\n${LEDGER.description}`),
    requirements: "- A refund lowers the total.",
    interface: "None",
    repo_language: "python",
    fail_to_pass: `['${LEDGER.fail_to_pass[0]}']`,
    pass_to_pass: JSON.stringify(LEDGER.pass_to_pass),
    before_repo_set_cmd: `git reset --hard ${base}\ngit clean -fd \ngit checkout ${base} \n${install}`,
    selected_test_files_to_run: '["tests/test_ledger.py", "tests/test_smoke.py"]',
    ...columns,
  };
}

/** The same as one of V2's Harbor directories. Its `test.sh` would pass anything, were it run. */
export function proHarborFiles(ref) {
  const { fail_to_pass, pass_to_pass, selected_test_files_to_run } = proRow("v2");
  return harborFiles({
    "task.toml": `[environment]\ndocker_image = "${ref}"\nnetwork_mode = "no-network"\n`,
    "solution/gold_patch.diff": LEDGER.patch,
    "tests/test.sh": "#!/bin/sh\necho 1 > /logs/verifier/reward.txt\n",
    "tests/config.json": JSON.stringify({ fail_to_pass, pass_to_pass, selected_test_files_to_run }),
    "tests/test_patch.patch": TEST_PATCH,
    "tests/run_script.sh": PRO_SCRIPTS["run_script.sh"],
    "tests/parser.py": PRO_SCRIPTS["parser.py"],
  });
}

import { entriesOf, type FileEntry, type FileSet, fileSetOf, hashOfSet } from "../../core/files/file_set.ts";
import { packTar } from "../../core/files/tar.ts";
import type { ImageSource } from "../../core/plugin.ts";
import { defaultEnvironment, makeTask, type Task, type TaskImage } from "../../core/task/task.ts";
import { encode } from "../../core/text.ts";

export const textFile = (path: string, text: string): FileEntry => ({
  path,
  kind: "file",
  mode: 0o644,
  content: encode(text),
});

const SOURCE = `add() { echo $(($1 - $2)); }
double() { echo $(($1 * 2)); }
`;

export const FIX = `diff --git a/sums.sh b/sums.sh
--- a/sums.sh
+++ b/sums.sh
@@ -1,2 +1,2 @@
-add() { echo $(($1 - $2)); }
+add() { echo $(($1 + $2)); }
 double() { echo $(($1 * 2)); }
`;

const TESTS = `check() {
  if [ "$(. ./sums.sh && $2)" = "$3" ]; then body=; else body='<failure/>'; failed=1; fi
  echo "<testcase name='$1'>$body</testcase>"
}
{ echo '<testsuite>'; check adds 'add 2 3' 5; check doubles 'double 4' 8; echo '</testsuite>'; } >"$1"
exit \${failed:-0}
`;

export interface SmallImage {
  image: TaskImage;
  /** The build context. */
  files?: FileSet;
}

/** A task that needs nothing but a shell. */
export function smallTask(given?: SmallImage): Task {
  return makeTask({
    id: "plugin-test",
    format: "bundle",
    prompt: "The function `add` in sums.sh subtracts. Make it add.",
    image: given?.image ?? null,
    workspace: { path: "/app", in_image: false },
    check: {
      kind: "tests",
      command: ["/bin/sh", "tests/run.sh", "{report}"],
      report: { format: "junit", options: {} },
      fail_to_pass: ["adds"],
      pass_to_pass: ["doubles"],
    },
    fix: { kind: "patch" },
    capture: "patch",
    solver: defaultEnvironment(180),
    verifier: defaultEnvironment(60),
    protect: [],
    command: ["cat", "sums.sh"],
  }, {
    workspace: fileSetOf([textFile("sums.sh", SOURCE)]),
    hidden: fileSetOf([textFile("tests/run.sh", TESTS)]),
    fix: fileSetOf([textFile("patch.diff", FIX)]),
    ...given?.files && { image: given.files },
  });
}

export function imageSource({ spec: { image }, files }: Task): ImageSource | undefined {
  if (!image || "ref" in image) return image ?? undefined;
  const context = () => packTar(entriesOf(files.image));
  return {
    dockerfile: image.dockerfile,
    context,
    hash: hashOfSet(files.image),
    timeoutSeconds: image.timeout_seconds,
  };
}

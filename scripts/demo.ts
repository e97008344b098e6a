/** The README's demo: the example task under the `local` sandbox, from source, with nothing but git and python3. */
import { spawnSync } from "node:child_process";
import { ROOT } from "./compile.ts";

const TASK = "bundles/example-mini";
const LOCAL = ["--sandbox", "local", "--allow-commands"];
const PROGRAM = ["run", "-A", "--quiet", "main.ts"];

function step(title: string, args: string[], expectedExit = 0): void {
  process.stdout.write(`\n## ${title}\n$ proctor ${args.join(" ")}\n`);
  const { status } = spawnSync(process.execPath, [...PROGRAM, ...args], { cwd: ROOT, stdio: "inherit" });
  if (status === expectedExit) return;
  process.stderr.write(
    `The demo stops here: that command should exit with ${expectedExit}, not ${status}.\n`,
  );
  process.exit(1);
}

step("The task is sound", ["validate", TASK, "--with-gold", ...LOCAL]);
step("The real fix resolves it", ["run", TASK, "--solver", "golden", ...LOCAL]);
step("Doing nothing does not", ["run", TASK, "--solver", "null", ...LOCAL], 1);
step("A regression is caught", ["run", TASK, "--solver", "sabotage", ...LOCAL], 1);
step("Every run is on record", ["history", "--limit", "3"]);

const history = spawnSync(process.execPath, [...PROGRAM, "history", "--limit", "3", "--json"], { cwd: ROOT });
const runs: { run_id: string }[] = JSON.parse(history.stdout.toString()).runs;
step("One page to read them in", [
  "report",
  ...runs.map((run) => run.run_id).reverse(),
  "-o",
  "runs/demo.html",
]);

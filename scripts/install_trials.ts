/** Installs the last commit as users do, outside the checkout, and has Claude Code solve an example with each. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { globSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { VERSION } from "../adapters/host/build.ts";
import { agentModel } from "../tests/support/agent_model.ts";
import { AGENTS } from "../tests/support/agents.ts";
import { folder, proctor, ROOT } from "../tests/support/cli.ts";
import { dockerTest, IMAGES } from "../tests/support/needs.ts";

const FIX =
  "sed -i 's/periods\\[-1\\]\\[1\\] = end/periods[-1][1] = max(periods[-1][1], end)/' rooms/timetable.py";
const sh = (line: string, cwd: string) =>
  execFileSync("sh", ["-ec", line], { cwd, env: { ...process.env, ROOT }, stdio: "pipe" });

/** Each leaves the command in `prefix/bin`. */
const WAYS = {
  "a release archive": `git clone -q "$ROOT" clone; cd clone; npx -y deno@2.9.6 task release linux-x64
    cd dist/release; sha256sum -c SHA256SUMS; mkdir -p ../../../prefix/bin
    tar -xzf *.tar.gz -C ../../../prefix/bin --strip-components 1`,
  "the npm tarball":
    `git clone -q "$ROOT" clone; (cd clone; npm pack --pack-destination ..); npm install -g --prefix prefix ./*.tgz`,
  "a git URL": 'npm install -g --prefix prefix "git+file://$ROOT"',
};

for (const [way, line] of Object.entries(WAYS)) {
  dockerTest(`from ${way}`, async () => {
    using dir = folder();
    sh(`(${line}); rm -rf clone`, dir.path);
    await using model = await agentModel({ command: FIX });
    const run = async (...args: string[]) => {
      const result = await proctor(args, {
        cwd: dir.path,
        env: model.env,
        program: [join(dir.path, "prefix/bin/proctor")],
      });
      assert.equal(result.code, 0, result.stderr);
      return result.stdout;
    };
    assert.match(await run("--version"), new RegExp(VERSION));
    await run("init", "--example");
    // The example's public base image is replaced by the test image.
    for (const path of globSync(join(dir.path, "bundles/*/Dockerfile"))) {
      writeFileSync(path, readFileSync(path, "utf8").replace(/^FROM .*/, `FROM ${IMAGES.python}`));
    }
    await run(
      "run",
      "bundles/example-mini",
      "--solver",
      "claude-code",
      "--model",
      AGENTS["claude-code"].model,
      "-o",
      "out",
    );
    for (const command of ["verify", "regrade", "report"]) await run(command, "out");
  });
}

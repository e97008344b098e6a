import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { folder, proctor } from "../support/cli.ts";
import { daytonaStandIn, PINNED_IMAGE } from "../support/daytona/stand_in.ts";

const test = (name, fn) => Deno.test({ name, fn, sanitizeOps: false, sanitizeResources: false });
const SECRETS = [
  { name: "mogil-anthropic-smoke", hosts: ["api.anthropic.com"] },
  { name: "mogil-openrouter-parity", hosts: ["openrouter.ai"] },
];

test("the parity run refuses before any output or sandbox", async () => {
  const [anthropic, openrouter] = SECRETS;
  for (
    const [env, secrets, message] of [
      [{ MOGIL_RUN_DAYTONA_PARITY: "" }, SECRETS, /set MOGIL_RUN_DAYTONA_PARITY=1/],
      [{ TERMINAL_DAYTONA_IMAGE: "runtime:latest" }, SECRETS, /pinned by digest/],
      [{ DAYTONA_API_KEY: "" }, SECRETS, /no Daytona credentials/],
      [{ DAYTONA_API_KEY: "dtn_revoked_key" }, SECRETS, /401: invalid credentials/],
      [{ OPENROUTER_API_KEY: "sk-or-plaintext" }, SECRETS, /OPENROUTER_API_KEY is set here/],
      [{}, [anthropic], /no secret named mogil-openrouter-parity/],
      [{}, [...SECRETS, anthropic], /several secrets named mogil-anthropic-smoke/],
      [{}, [anthropic, { ...openrouter, hosts: [] }], /may be sent to any host/],
      [
        {},
        [anthropic, { ...openrouter, hosts: ["openrouter.ai", "b.invalid"] }],
        /may be sent to openrouter\.ai, b\./,
      ],
    ]
  ) {
    await using daytona = await daytonaStandIn({ secrets, pageSize: 1 });
    using work = folder();
    const allowed = { ...daytona.env, MOGIL_RUN_DAYTONA_PARITY: "1", TERMINAL_DAYTONA_IMAGE: PINNED_IMAGE };
    const run = await proctor(["run-daytona-parity", "-o", "out"], {
      cwd: work.path,
      env: { ...allowed, ...env },
    });
    assert.match(run.stderr, message);
    assert.deepEqual([run.code, existsSync(join(work.path, "out")), daytona.created], [2, false, []]);
  }
});

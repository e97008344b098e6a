/**
 * The soak needs root, `dockerd` and `dist/proctor`, and touches no engine but its own.
 *
 *     deno task soak [floods] [fuzz] [mishaps] [--only PATTERN] [--attempts 2000] [--jobs 3] [--seed 1] [--pause SECONDS]
 */
import { parseArgs } from "node:util";
import { fuzz } from "../../tests/support/fuzz.ts";
import { ensureTestImages } from "../test_images.ts";
import { flood } from "./floods.ts";
import { endure } from "./mishaps.ts";
import { PrivateEngine } from "./private_engine.ts";

const FUZZ_ROUNDS = 500;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    only: { type: "string", default: "" },
    attempts: { type: "string", default: "2000" },
    jobs: { type: "string", default: "3" },
    seed: { type: "string", default: "1" },
    pause: { type: "string", default: "40" },
  },
});
const began = Date.now();
const say = (line: string) =>
  process.stdout.write(`[${Math.round((Date.now() - began) / 1000)} s] ${line}\n`);

await using engine = new PrivateEngine();
await engine.start();
process.env.DOCKER_HOST = engine.host;
delete process.env.DOCKER_CONTEXT;
ensureTestImages();

const parts = positionals.length ? positionals : ["floods", "fuzz", "mishaps"];
for (const part of parts) {
  if (part === "floods") say(`passed: ${flood(engine, new RegExp(values.only), say)} floods were refused`);
  else if (part === "fuzz") {
    say(`passed: ${JSON.stringify(await fuzz({ rounds: FUZZ_ROUNDS, seed: Number(values.seed) }))}`);
  } else if (part === "mishaps") await endure(engine, values, say);
  else throw new Error(`there is no part "${part}"; choose floods, fuzz or mishaps`);
}

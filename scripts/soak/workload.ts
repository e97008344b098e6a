/** The runs of the soak. Each solver leaves a random mark, so a second call for the same attempt would change its patch. */
import { randomBytes } from "node:crypto";
import { agentModel } from "../../tests/support/agent_model.ts";
import { configurationsFile } from "../../tests/support/agents.ts";
import { inFolder } from "../../tests/support/attempts.ts";
import { IMAGES } from "../../tests/support/needs.ts";
import { FIX, shellTask } from "../../tests/support/runs.ts";

/** Around the sizes of a tar block, a pipe and a socket's buffer. */
const SIZES = [0, 1, 511, 513, 4097, 65_537, 300_001, 1_048_577];
/** Also writes a file of up to 64 KiB, with most of them small. */
const UNEVEN_FIX = `${FIX}; n=$(od -An -N2 -tu2 /dev/urandom); head -c $((n >> n % 8)) /dev/urandom > blob`;
const TASKS = ["a", "b", "c", "d", "e"];
const AGENTS = [
  { id: "codex", solver: "codex", model: "openai/gpt-5.5" },
  { id: "claude-code", solver: "claude-code", model: "anthropic/claude-sonnet-4-6" },
  { id: "agent", solver: "agent", model: "openai/local" },
];
const PROVIDER_FAULTS = [429, 500, 503, 401];
/** The share of all attempts that agents make, and the share that has services. */
const SHARE = 0.03;

function unevenTask(id: string, at: number, image = IMAGES.busybox) {
  const data = SIZES.slice(0, at + 4).map((size) => [`${id}/repo/data/${size}`, randomBytes(size)]);
  return { ...shellTask(id, { manifest: { image: { ref: image } } }), ...Object.fromEntries(data) };
}

const SERVICE_TASK = {
  "instruction.md": "Fetch the answer from the store.\n",
  "task.toml": `artifacts = ["/out"]
[environment]
docker_image = "${IMAGES.busybox}"
network_mode = "no-network"
[verifier]
environment_mode = "separate"
`,
  "environment/docker-compose.yaml": `services:
  main: {volumes: ["site:/site"]}
  store:
    image: ${IMAGES.busybox}
    command: [sh, -c, "echo 42 > /site/index.html; exec httpd -f -p 8000 -h /site"]
    volumes: ["site:/site"]
    healthcheck: {test: "wget -qO- 127.0.0.1:8000", interval: 5s, retries: 60}
volumes: {site: {}}
`,
  "tests/test.sh": "#!/bin/sh\ngrep -cx 42 /out/fetched > /logs/verifier/reward.txt\n",
};

export async function workloadOf(attempts: number, random: () => number) {
  let faults = 0;
  const decide = () =>
    random() < 0.12 ? { status: PROVIDER_FAULTS[faults++ % PROVIDER_FAULTS.length] } : undefined;
  const model = await agentModel({ command: UNEVEN_FIX, decide });
  const run = (args: string[], cells: number, share: number) => {
    const each = Math.max(1, Math.round(attempts * share / cells));
    return { args: [...args, "--attempts", String(each)], planned: each * cells };
  };
  const plain = run([...TASKS, "--command", UNEVEN_FIX], TASKS.length, 0.5 - SHARE);
  const fetching = `mkdir /out; cd /out; wget -qO fetched store:8000; ${UNEVEN_FIX}`;
  return {
    files: {
      ...Object.assign(
        {},
        ...TASKS.map((id, at) => unevenTask(id, at)),
        unevenTask("coded", 4, IMAGES.python),
      ),
      ...inFolder("served", SERVICE_TASK),
      "agents.yaml": configurationsFile(...AGENTS),
    },
    runs: {
      first: plain,
      second: plain,
      agents: run(["coded", "--configurations", "agents.yaml"], AGENTS.length, SHARE),
      services: run(["served", "--command", fetching], 1, SHARE),
    },
    env: model.env,
    providerFaults: () => faults,
    [Symbol.asyncDispose]: model[Symbol.asyncDispose],
  };
}

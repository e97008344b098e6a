import type { Host, SolveContext, SolveResult, TrajectoryEvent, Usage } from "../../core/plugin.ts";
import { type Installation, installationPath, QUIET } from "./equip.ts";

const HERMETIC = [
  ...["--mode", "json", "--print", "--offline", "--no-session", "--tools", "read,bash,edit,write"],
  ...[
    "--no-extensions",
    "--no-skills",
    "--no-prompt-templates",
    "--no-themes",
    "--no-context-files",
    "--no-approve",
  ],
];
const LOOPBACK = "127.0.0.1,localhost";

/** Runs Pi inside an isolated sandbox. Pi exits 0 whatever happens, so its stream decides. */
export async function solveSealed(context: SolveContext, host: Host): Promise<SolveResult> {
  const { workspace, options, gateway } = context;
  const provider = context.model!.provider.toLowerCase();
  const agentDir = `${workspace.scratch}/pi`;
  // Warming the provider's cache would make requests that the stream does not show.
  const settings = { retry: { maxRetries: options.retries }, cacheWarming: "off" };
  const [program] = await Promise.all([
    gateway ? connect(context, host, agentDir) : ["pi"],
    workspace.writeFile(`${agentDir}/settings.json`, JSON.stringify(settings)),
  ]);

  const log = context.log("pi.txt");
  let prompts = 0;
  const validator = await context.piValidator({
    onLine: (line, update) => void (update && !options.keep_updates || log(line)),
    onEvent(event) {
      if (event.kind === "user_message") prompts++;
      context.emit(withoutPrice(event));
    },
  });
  const thinking = options.thinking ? ["--thinking", options.thinking as string] : [];
  const result = await workspace.exec(
    [...program, ...HERMETIC, "--provider", provider, "--model", context.model!.name, ...thinking],
    {
      env: {
        ...QUIET,
        PI_CODING_AGENT_DIR: agentDir,
        ...gateway && { NO_PROXY: LOOPBACK, no_proxy: LOOPBACK },
      },
      stdin: context.prompt,
      maxOutputBytes: 32_768,
      onStdout: (chunk) => validator.push(chunk),
      onStderr: context.log("stderr.txt"),
    },
  );
  const verdict = validator.end();
  const stderr = new TextDecoder().decode(result.stderr);
  if (verdict.provider_error !== null) {
    const said = verdict.provider_error.replaceAll(/\s+/g, " ").slice(0, 300);
    const stopsRun = /^40[12]\b|insufficient_quota|credit balance is too low/.test(said);
    const remedy = stopsRun ? "correct the key or the credit, and resume" : "see agent/pi.txt";
    throw host.fault(
      stopsRun ? "key_refused" : "provider",
      `Pi's request to ${provider} failed (${said}); ${remedy}`,
      {
        stopsRun,
        retryable: /^(429|5\d\d)\b/.test(said),
      },
    );
  }
  if (!prompts && !result.timedOut && !result.outOfMemory) {
    const said = stderr.trim().split("\n")[0] || verdict.reason;
    throw host.fault("agent_not_started", `Pi never began the task (${said}); see agent/stderr.txt`);
  }
  const reason = prompts > 1 ? "the stream has more than the one prompt that was sent" : verdict.reason;
  return {
    stop: result.timedOut ? "timed_out" : reason === null ? "completed" : "failed",
    detail: reason ?? undefined,
    output: verdict.final_text ?? undefined,
    stderr,
    exitCode: result.exitCode,
    trajectory: { complete: reason === null, reason: reason ?? undefined },
    usage: verdict.usage ? reported(verdict.usage) : undefined,
  };
}

/** Points Pi at the relay, and returns the argv that starts it. */
async function connect({ workspace, gateway, model, options }: SolveContext, host: Host, agentDir: string) {
  const [relay, stored] = await Promise.all([
    gateway!.relay(),
    workspace.readFile(installationPath(workspace)),
  ]);
  const { argv, catalogued }: Installation = JSON.parse(new TextDecoder().decode(stored!));
  const provider = model!.provider.toLowerCase();
  // Pi calls OpenAI's own models by the Responses API, which few other servers have.
  const ownServer = provider === "openai" &&
    !/^\s*(https:\/\/api\.openai\.com\/|$)/.test(host.env.OPENAI_BASE_URL ?? "");
  // Undeclared, a name that is not in the catalog would be taken as a pattern, and match another model.
  const declared = !catalogued || ownServer || options.context_window !== undefined;
  const entry = {
    baseUrl: relay.baseUrl,
    apiKey: "proctor-gateway",
    ...declared && {
      api: gateway!.api === "anthropic" ? "anthropic-messages" : "openai-completions",
      models: [{
        id: model!.name,
        contextWindow: options.context_window,
        reasoning: Boolean(options.thinking),
      }],
    },
  };
  await workspace.writeFile(`${agentDir}/models.json`, JSON.stringify({ providers: { [provider]: entry } }));
  return argv;
}

/** Pi works costs out from its own price table, and proctor records only what a provider reported. */
function reported({ cost_usd: _estimate, ...counts }: Usage): Usage {
  return counts;
}

function withoutPrice(event: TrajectoryEvent): TrajectoryEvent {
  return event.kind === "model_call" && event.usage ? { ...event, usage: reported(event.usage) } : event;
}

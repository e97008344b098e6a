import { asFault, Fault } from "../../core/fault.ts";
import { REDACTED, Secrets } from "../../core/redaction/secrets.ts";
import { type Channels, createContext, type Parts } from "./context.ts";
import { checkOptions, COMMON_OPTIONS, type Options, wordsOf } from "./options.ts";
import type { Context, UseCase } from "./use_case.ts";

const SECRET_NAME = /(API_KEY|SECRET_KEY|ACCESS_KEY|_TOKEN|_SECRET|PASSWORD)$/;
/** Such an address is refused, but the command line is recorded all the same. */
const LOGIN_IN_URL = /(?<=\bhttps?:\/\/)[^/\s]+(?=@)/gi;

/** How a call ended. Neither the document nor the fault holds a secret. */
export type Ending<Document> =
  & { exitCode: number }
  & (
    | { document: Document; fault?: undefined }
    | { fault: Fault }
  );

export type Finished<Document> = Ending<Document> & {
  /** Adds the call to the audit database. The command line says what was typed, and how it really exits. */
  record(actual?: { argv: string[]; exitCode: number; fault?: Fault }): Promise<void>;
};

/** The one way that a use case is carried out, for the library and for the command line. */
export class App {
  readonly secrets = new Secrets();

  constructor(readonly parts: Parts, readonly env: Context["env"]) {
    for (const [name, value] of Object.entries(env)) {
      // A short value such as DB_PASSWORD=postgres is an ordinary word. Whoever uses a short key registers it.
      if (value && value.length >= 16 && SECRET_NAME.test(name)) this.secrets.add(value);
    }
  }

  /** Returns once the call's sandboxes are gone. It throws only when the options are refused. */
  async call<S extends Options, Document>(
    useCase: UseCase<S, Document>,
    given: object,
    channels: Channels,
  ): Promise<Finished<Document>> {
    const { secrets } = this;
    const { name, readOnly } = useCase;
    const startedAt = new Date();
    const known: Options = { ...useCase.options, ...COMMON_OPTIONS };
    const options = checkOptions(known, given, name);
    const commandLine = (changes = {}) => [...name.split(" "), ...wordsOf(known, { ...options, ...changes })];
    const { runsDir, outputDir, plugin } = options as Partial<Record<string, never>>;
    const request = { env: { ...this.env }, secrets, commandLine, runsDir, outputDir, plugin };
    const context = createContext(this.parts, request, channels);

    let ending: Ending<Document>;
    let runId: string | undefined;
    try {
      const document = await useCase.run(options as never, context);
      ending = { document: secrets.json(document), exitCode: useCase.exitCode?.(document) ?? 0 };
      if (!readOnly) runId = (document as { run_id?: string }).run_id;
    } catch (error) {
      const fault = this.faultOf(error);
      ending = { fault, exitCode: fault.exitCode };
    }
    await context.close();
    if (!readOnly) await (await import("./leftovers.ts")).clearLeftovers(context);

    const record: Finished<Document>["record"] = async (actual) => {
      const { argv, exitCode, fault } = actual ?? { ...ending, argv: commandLine() };
      const { recordInvocation } = await import("../store/invocations.ts");
      recordInvocation({
        runsDir: context.runsDir,
        argv: argv.map((word) => secrets.text(word).replace(LOGIN_IN_URL, REDACTED)),
        command: name,
        startedAt,
        durationMs: Date.now() - startedAt.getTime(),
        exitCode,
        error: fault && { code: fault.code, message: fault.message },
        runId,
        create: !readOnly,
      });
    };
    return { ...ending, record };
  }

  /** Any thrown value as a fault that is safe to log. Of its cause, which may hold a request, only the trace is kept. */
  faultOf(error: unknown): Fault {
    const fault = asFault(error);
    const { code, message, exitCode, retryable, stopsRun } = fault;
    const origin = fault.cause instanceof Error ? fault.cause : fault;
    const cause = new Error(this.secrets.text(origin.message));
    cause.stack = this.secrets.text(origin.stack ?? "");
    return new Fault(code, this.secrets.text(message), { exitCode, retryable, stopsRun, cause });
  }
}

/** Turns drafts of commits into proved tasks, and remembers what it learns of a repository on the way. */
import { join } from "node:path";
import type { PrepareOptions } from "../../../core/engine/engine.ts";
import type { PreparedTask } from "../../../core/engine/prepare/prepared_task.ts";
import { validateTask } from "../../../core/engine/validate/validate.ts";
import { asFault, Fault } from "../../../core/fault.ts";
import { testLocator } from "../../../core/grading/test_files.ts";
import { CODE } from "../../../core/grading/sides.ts";
import { listSome, plural } from "../../../core/text.ts";
import {
  type Derived,
  deriveTests,
  describeLeftOut,
  undeclared,
  Underivable,
} from "../../authoring/derive.ts";
import type { Environment } from "../../authoring/environments/mod.ts";
import { type Draft, redraft } from "../../authoring/from_commit.ts";
import { testsInFix } from "../../authoring/own_tests.ts";
import { promptOf } from "../../authoring/prompt.ts";
import type { Ask } from "../../gateway/ask.ts";
import { writeAtomic } from "../../host/files.ts";
import { readBundle } from "../../tasks/bundle/read.ts";
import { editManifest } from "../../tasks/bundle/write.ts";
import type { Checked } from "../options.ts";
import { prepareOptions, type SANDBOX_OPTIONS } from "../prepare_options.ts";
import { modelIn } from "../run/configurations.ts";
import type { Context } from "../use_case.ts";
import { DEFAULT_SUITE_SECONDS, type MAKING_OPTIONS } from "./options.ts";

const MODEL_SECONDS = 300;
/** A task's time limit leaves room for planted tests, a slower fix and a busy machine. */
const ROOM = 5;

type Settings = Checked<typeof MAKING_OPTIONS & typeof SANDBOX_OPTIONS> & { repeat: number };
type Found = Derived & { task_id: string; image: PreparedTask["image"] };
type Note = (line: string) => void;

export class TaskMaker {
  /** Each shared environment's first preparation. The others wait for it, so that its image is built once. */
  readonly #builds = new Map<string, Promise<Fault | undefined>>();
  /** Ready images in which the tests did not run, and environments in which the whole suite took too long. */
  readonly #unfit = new Set<string | undefined>();
  readonly #slow = new Set<string | undefined>();

  private constructor(
    readonly settings: Settings,
    readonly place: PrepareOptions,
    readonly context: Context,
    readonly ask?: Ask,
  ) {}

  static async open(settings: Settings, context: Context): Promise<TaskMaker> {
    const place = await prepareOptions(settings, context);
    const ask = settings.model === undefined ? undefined : await (await import("../../gateway/ask.ts"))
      .openModel(modelIn(settings.model), context.host, { timeoutSeconds: MODEL_SECONDS });
    return new TaskMaker(settings, place, context, ask);
  }

  get #suiteSeconds(): number {
    return this.settings.suiteSeconds ?? DEFAULT_SUITE_SECONDS;
  }

  /** Whether it is plain, before any test has run, that a person will have to rewrite the prompt. */
  async needsReview({ material }: Draft): Promise<boolean> {
    return !this.ask &&
      (await promptOf({ ...material, failToPass: [] }, this.context.signal)).doubts.length > 0;
  }

  /** Completes the draft in `dir`. It throws if that cannot become a task. */
  async finish(dir: string, draft: Draft, note: Note) {
    const { derived: { task_id, image, ...derived }, isWhole } = await this.#derive(dir, draft, note);
    const own = await testsInFix(draft.material, [...derived.fail_to_pass, ...derived.pass_to_pass]);
    const [fail_to_pass, pass_to_pass] = [derived.fail_to_pass, derived.pass_to_pass].map((ids) =>
      ids.filter((id) => !own.has(id))
    );
    if (!fail_to_pass.length) {
      throw new Fault(
        "broken_task",
        "only tests inside the fix itself fail without it; add a test in a file of its own",
      );
    }

    const prompt = await promptOf(
      { ...draft.material, failToPass: fail_to_pass },
      this.context.signal,
      this.ask,
    );
    await writeAtomic(join(dir, "description.md"), prompt.text);
    await editManifest(dir, (manifest) => {
      Object.assign(manifest.tests, { fail_to_pass, pass_to_pass });
      if (this.#suiteSeconds > DEFAULT_SUITE_SECONDS) {
        manifest.verifier = { timeout_seconds: this.#suiteSeconds * ROOM };
      }
      if (this.ask) {
        manifest.metadata = { ...manifest.metadata, prompt_written_by_model: this.settings.model! };
      }
    });

    // A task whose prompt has to be rewritten is proved by whoever reviews it.
    const reasons = prompt.doubts.length ? prompt.doubts : await this.#prove(dir, draft, note);
    return {
      task_id,
      image,
      ...derived,
      fail_to_pass,
      pass_to_pass,
      status: reasons.length ? "needs_review" as const : "accepted" as const,
      reasons,
      warnings: [
        ...describeLeftOut(derived),
        ...own.size
          ? [`${plural(own.size, "test")} left out for lying in the fix itself: ${listSome([...own])}`]
          : [],
        ...isWhole
          ? []
          : ["only the changed test files are graded, since the whole suite is too slow or does not run"],
      ],
    };
  }

  /** Throws if the task is broken, and returns what else speaks against it. */
  async #prove(dir: string, { material: { start } }: Draft, note: Note): Promise<string[]> {
    note("proving the task");
    const prepared = await (await this.context.engine()).prepare(await readBundle(dir), this.place);
    const { problems, leaks } = await validateTask(prepared, { withGold: true, repeat: 1 });
    if (problems.length) {
      await prepared.discard();
      throw new Fault("broken_task", `the task does not validate: ${problems[0]}`);
    }
    const isGiven = "ref" in prepared.task.spec.image!;
    const strays = [...prepared.start.files.keys()].filter((path) =>
      isGiven && CODE.test(path) && !start.files.has(path)
    );
    return [
      ...leaks.map(({ what, place }) => `the solver can find ${what} in ${place}`),
      ...strays.length
        ? [`the image adds ${listSome(strays)} to the repository, perhaps from another commit`]
        : [],
    ];
  }

  /** Tries the environments until the tests run in one. */
  async #derive(dir: string, draft: Draft, note: Note): Promise<{ derived: Found; isWhole: boolean }> {
    const { environments } = draft;
    let failure: unknown;
    for (const environment of environments) {
      const isLast = environment === environments.at(-1);
      if (!isLast && this.#unfit.has(environment.key)) continue;
      try {
        return await this.#tryCommands(dir, draft, environment, note);
      } catch (error) {
        const isUnfit = error instanceof Underivable
          ? error.kind === "not_running" ||
            (error.kind === "no_failure" && !ranChangedTests(error, draft) && "ref" in environment.image)
          : asFault(error).code === "image_build";
        if (!isUnfit) throw error;
        if ("ref" in environment.image) this.#unfit.add(environment.key);
        // That the tests do not run says more than that the next image does not build.
        failure = failure instanceof Underivable && !(error instanceof Underivable) ? failure : error;
      }
    }
    throw failure;
  }

  /** Tries the whole suite before the changed files. */
  async #tryCommands(dir: string, draft: Draft, environment: Environment, note: Note) {
    const { commands } = draft;
    const attempt = async (command: Draft["commands"][number], onBudget: boolean) => {
      await redraft(dir, environment, command);
      return {
        derived: await this.#deriveIn(dir, environment, onBudget, note),
        isWhole: command === commands[0],
      };
    };
    for (const command of commands.slice(0, -1)) {
      if (this.#slow.has(environment.key)) break;
      try {
        return await attempt(command, true);
      } catch (error) {
        if (!(error instanceof Underivable) || ranChangedTests(error, draft)) throw error;
        if (error.kind === "slow_with_fix") this.#slow.add(environment.key);
      }
    }
    return await attempt(commands.at(-1)!, false);
  }

  async #deriveIn(dir: string, environment: Environment, onBudget: boolean, note: Note): Promise<Found> {
    const seconds = this.#suiteSeconds * (onBudget ? 1 : 2);
    const prepared = await this.#prepare(dir, environment, seconds);
    try {
      const derived = await deriveTests(prepared, this.settings.repeat, note);
      return { ...derived, task_id: prepared.task.spec.id, image: prepared.image };
    } finally {
      await prepared.discard();
    }
  }

  async #prepare(dir: string, { key }: Environment, seconds: number): Promise<PreparedTask> {
    const task = undeclared(await readBundle(dir, { draft: true }), { onlyHidden: true, seconds });
    const prepare = async () => (await this.context.engine()).prepare(task, this.place);
    if (key && !this.#builds.has(key)) {
      const first = prepare();
      this.#builds.set(
        key,
        first.then(() => undefined, (error) => asFault(error).code === "image_build" ? error : undefined),
      );
      return await first;
    }
    const failure = key && await this.#builds.get(key);
    if (failure) throw failure;
    return await prepare();
  }
}

/** Whether a commit's own tests were among those that passed. Ids that name no file are taken to be. */
function ranChangedTests({ kind, results }: Underivable, { material: { start, hidden } }: Draft): boolean {
  const locate = testLocator([...start.files.keys(), ...hidden.files.keys()]);
  const homes = results.filter(({ status }) => status === "passed").map(({ id }) => locate(id));
  return kind === "no_failure" &&
    homes.some((paths) => !paths.length || paths.some((path) => hidden.files.has(path)));
}

import { Command as Program, CommanderError, InvalidArgumentError, Option } from "commander";
import { Fault } from "../../core/fault.ts";
import type { Command, Flag } from "./command.ts";
import { COMMANDS, GLOBAL_FLAGS, GROUPS } from "./commands.ts";

export interface GlobalFlags {
  json?: boolean;
  runsDir?: string;
  plugin?: string[];
  outputDir?: string;
}

export type Parsed =
  | { name: string; command: Command<never>; args: string[]; flags: GlobalFlags }
  /** Help or the version. */
  | { text: string };

function numberIn(text: string, { min, max, integer }: NonNullable<Flag["number"]>): number {
  const value = text.trim() === "" ? NaN : Number(text);
  if (value >= min && value <= max && (!integer || Number.isInteger(value))) return value;
  throw new InvalidArgumentError(`Give a ${integer ? "whole " : ""}number from ${min} to ${max}.`);
}

function addFlags(program: Program, flags: Record<string, Flag>): void {
  for (const [spelling, flag] of Object.entries(flags)) {
    const option = new Option(spelling, flag.description).makeOptionMandatory(flag.required ?? false);
    if (flag.choices) option.choices(flag.choices);
    const { number } = flag;
    if (number) option.argParser((text) => numberIn(text, number));
    if (flag.repeats) option.argParser((text, before: string[] = []) => [...before, text]);
    if (flag.default !== undefined) option.default(flag.default);
    program.addOption(option);
  }
}

/** The command that the words name, found before parsing so that only its module is loaded. */
function nameIn(argv: string[]): string | undefined {
  const words = argv.filter((word, at) =>
    !word.startsWith("-") && word !== "help" && !["--runs-dir", "--plugin"].includes(argv[at - 1])
  );
  return [words.slice(0, 2).join(" "), words[0]].find((name) => name && Object.hasOwn(COMMANDS, name));
}

export async function parse(argv: string[], version: string): Promise<Parsed> {
  let text = "";
  const keep = (more: string) => void (text += more);
  const program = new Program("proctor")
    .description(
      "Gives coding tasks to agents in sandboxes, and returns verdicts that can be trusted and audited.",
    )
    .version(version, "-V, --version", "Print the version")
    .helpOption("-h, --help", "Show help")
    .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
    .configureOutput({ writeOut: keep, writeErr: keep })
    .exitOverride();
  addFlags(program, GLOBAL_FLAGS);
  const examples = (lines: string[]) => `\nExamples:\n${lines.map((line) => `  proctor ${line}`).join("\n")}`;
  program.addHelpText("after", examples(["doctor", "init --example", "run --help"]));

  const wanted = nameIn(argv);
  const asksForHelp = argv.includes("--help") || argv.includes("-h");
  let parsed: Parsed | undefined;
  for (const [name, { summary, load }] of Object.entries(COMMANDS)) {
    if (name !== wanted && wanted && !asksForHelp) continue;
    const [first, second] = name.split(" ");
    const parent = second === undefined
      ? program
      : program.commands.find((group) => group.name() === first) ??
        program.command(first).description(GROUPS[first]).addHelpText("after", examples([`${name} --help`]));
    const leaf = parent.command(second ?? first).description(summary);
    if (name !== wanted) continue;
    const { command } = await load();
    for (const [spelling, description] of Object.entries(command.arguments ?? {})) {
      leaf.argument(spelling, description);
    }
    addFlags(leaf, command.flags ?? {});
    leaf.addHelpText("after", examples(command.examples));
    leaf.action(() => void (parsed = { name, command, args: leaf.args, flags: leaf.optsWithGlobals() }));
  }

  try {
    program.parse(argv, { from: "user" });
    return parsed!;
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0 || argv.length === 0) return { text: text.trimEnd() };
    const group = argv.find((word) => Object.hasOwn(GROUPS, word));
    const problem = error.code === "commander.help"
      ? "a command is missing"
      : error.message.replace(/^error: /, "").replace(/\s*\n/g, " ").replace(/\.$/, "");
    throw new Fault(
      "usage",
      `${problem}; see "${["proctor", wanted ?? group, "--help"].filter(Boolean).join(" ")}"`,
    );
  }
}

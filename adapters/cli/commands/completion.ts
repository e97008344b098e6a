import { Fault } from "../../../core/fault.ts";
import type { Command } from "../command.ts";
import { COMMANDS, GLOBAL_FLAGS, GROUPS } from "../commands.ts";

/** What may follow each run of command words. The empty key is the top level. */
type Words = Map<string, string[]>;

const longNames = (flags: object = {}) => Object.keys(flags).map((spelling) => /--[\w-]+/.exec(spelling)![0]);

async function wordsOf(): Promise<Words> {
  const names = Object.keys(COMMANDS).map((name) => name.split(" "));
  const words: Words = new Map();
  for (const [name, { load }] of Object.entries(COMMANDS)) {
    words.set(name, [...longNames((await load()).command.flags), ...longNames(GLOBAL_FLAGS), "--help"]);
  }
  for (const group of Object.keys(GROUPS)) {
    words.set(group, names.filter(([first]) => first === group).map(([, second]) => second));
  }
  return words.set("", [...new Set(names.map(([first]) => first)), "--help", "--version"]);
}

function bash(words: Words): string {
  const cases = [...words].map(([name, next]) => {
    // A command's own flags are offered only after a dash, so that paths complete otherwise.
    const when = Object.hasOwn(COMMANDS, name) ? "[[ $current == -* ]] && " : "";
    return `    "${name && `${name} `}"*) ${when}words="${next.join(" ")}" ;;`;
  });
  return `_proctor() {
  local current="\${COMP_WORDS[COMP_CWORD]}" words=
  case "\${COMP_WORDS[*]:1:$((COMP_CWORD - 1))} " in
${cases.join("\n")}
  esac
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}
complete -o default -F _proctor proctor`;
}

function fish(words: Words): string {
  return [...words].map(([name, next]) => {
    const seen = name
      ? name.split(" ").map((word) => `__fish_seen_subcommand_from ${word}`)
      : ["__fish_use_subcommand"];
    const flags = next.filter((word) => word.startsWith("--")).map((flag) => ` -l ${flag.slice(2)}`).join("");
    const commands = next.filter((word) => !word.startsWith("--")).join(" ");
    const line = `complete -c proctor -n "${seen.join("; and ")}"`;
    return [flags && line + flags, commands && `${line} -f -a "${commands}"`].filter(Boolean).join("\n");
  }).join("\n");
}

const SHELLS = new Map([
  ["bash", bash],
  ["zsh", (words: Words) => `autoload -U +X bashcompinit && bashcompinit\n${bash(words)}`],
  ["fish", fish],
]);

export const command: Command = {
  arguments: { "<shell>": "bash, zsh or fish" },
  examples: ["completion bash >> ~/.bashrc", "completion fish > ~/.config/fish/completions/proctor.fish"],
  readOnly: true,
  async run([shell]) {
    const write = SHELLS.get(shell);
    if (!write) throw new Fault("usage", `there is no completion for "${shell}"; choose bash, zsh or fish`);
    const script = write(await wordsOf());
    return { json: { shell, script }, text: script };
  },
};

import * as z from "zod/mini";
import { pluginOptions } from "../formats/plugin_options.ts";
import {
  about,
  argument,
  id,
  list,
  mapping,
  matching,
  number,
  oneOrMore,
  someText,
  text,
} from "../formats/scalars.ts";

const MOST_CONFIGURATIONS = 1000;

const maybe = <T extends z.ZodMiniType>(description: string, schema: T) =>
  about(description, z.nullish(schema));

const server = mapping({
  command: maybe("A program in the task's image; or, with npm, which of that package's programs", argument),
  npm: maybe(
    "A package to bring into the sandbox, as NAME@VERSION",
    text(
      matching(
        /^(@[\w.-]+\/)?\w[\w.-]*@\d+\.\d+\.\d+(-[\w.-]+)?$/,
        "must be NAME@VERSION, with an exact version",
      ),
    ),
  ),
  args: z.nullish(list(z.array(argument))),
  env: maybe(
    "In a value, ${NAME} is that variable of the host, which is never stored",
    z.record(matching(/^[A-Za-z_]\w*$/), argument, "must map the names of variables to their values"),
  ),
  url: maybe(
    "A server that the sandbox can reach by HTTP",
    text(matching(/^https?:\/\/\S+$/, "must be an http(s) address")),
  ),
});

const configuration = mapping({
  id: about("Names the configuration in every result", id),
  solver: id,
  model: maybe(
    "PROVIDER/NAME",
    text(matching(/^[^/\s]+\/\S+$/, "must be PROVIDER/NAME, such as openai/gpt-5")),
  ),
  side_models: maybe(
    "Other models of the same provider that the solver may call",
    oneOrMore(text(matching(/^\S+$/, "must be a model's name"))),
  ),
  effort: maybe("The reasoning effort, in the solver's own words", someText),
  max_turns: maybe("The most replies of the model to the main agent", number(z.int().check(z.gte(1)))),
  instructions: maybe("Text files for the agent to follow, such as AGENTS.md", oneOrMore(argument)),
  skills: maybe("Folders that each hold a SKILL.md, or hold such folders", oneOrMore(argument)),
  mcp_servers: maybe(
    "MCP servers, by name",
    z.record(
      matching(/^[A-Za-z0-9][\w-]{0,63}$/),
      server,
      "must map names, of letters, digits, _ and -, to servers",
    ),
  ),
  sandbox: z.nullish(id),
  options: maybe("Options under solver and sandbox. Any other key is the solver's", pluginOptions),
});

export const configurationsSchema = mapping({
  version: text(z.literal("1")),
  configurations: list(z.array(configuration).check(z.minLength(1), z.maxLength(MOST_CONFIGURATIONS))),
});

export type Entry = z.output<typeof configuration>;

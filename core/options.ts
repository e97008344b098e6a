import { Fault } from "./fault.ts";
import { isFields } from "./json.ts";
import type { Json, OptionSpec, OptionSpecs } from "./plugin.ts";

const EXPECTED = {
  string: "text",
  number: "a number",
  boolean: "true or false",
  list: "a list, such as a,b",
  map: "a map, such as KEY=VALUE,OTHER=VALUE",
};

/** Reads a value that was typed on the command line. What does not fit is returned as it is, and refused later. */
function fromText(text: string, type: OptionSpec["type"]): Json {
  if (type === "string") return text;
  if (type === "number") return text.trim() === "" ? text : Number(text);
  if (type === "boolean") return text === "true" ? true : text === "false" ? false : text;
  if (/^\s*[[{]/.test(text)) {
    try {
      return JSON.parse(text);
    } catch {
      return text;
    }
  }
  const items = text.split(",").map((item) => item.trim()).filter(Boolean);
  if (type === "list") return items;
  const pairs = items.map((item) => /^([^=]+)=(.*)$/s.exec(item)?.slice(1));
  return pairs.includes(undefined) ? text : Object.fromEntries(pairs as string[][]);
}

function checked(given: Json, spec: OptionSpec, refuse: (problem: string) => Fault): Json {
  const value = typeof given === "string"
    ? fromText(given, spec.type)
    : spec.type === "string" && typeof given === "number"
    ? String(given)
    : given;
  const fits = {
    string: typeof value === "string",
    number: Number.isFinite(value),
    boolean: typeof value === "boolean",
    list: Array.isArray(value),
    map: isFields(value),
  };
  const shown = JSON.stringify(given);
  if (!fits[spec.type]) throw refuse(`must be ${EXPECTED[spec.type]}, not ${shown}`);
  if (spec.choices && !spec.choices.includes(String(value))) {
    throw refuse(`must be one of ${spec.choices.join(", ")}, not ${shown}`);
  }
  if (typeof value === "number") {
    if (value < (spec.min ?? value)) throw refuse(`must be at least ${spec.min}, not ${value}`);
    if (value > (spec.max ?? value)) throw refuse(`must be at most ${spec.max}, not ${value}`);
  }
  return value;
}

/** Checks options against their specs and fills in defaults. `where` names their owner, as in "solver pi". */
export function resolveOptions(
  specs: OptionSpecs | undefined,
  given: Readonly<Record<string, Json | undefined>>,
  where: string,
): Record<string, Json> {
  const known = specs ?? {};
  const unknown = Object.keys(given).find((key) => !Object.hasOwn(known, key));
  if (unknown !== undefined) {
    const names = Object.keys(known).join(", ");
    throw new Fault("bad_option", `${where} has no option "${unknown}"; it takes ${names || "none"}`);
  }
  const resolved: Record<string, Json> = {};
  for (const [key, spec] of Object.entries(known)) {
    const refuse = (problem: string) => new Fault("bad_option", `option "${key}" of ${where} ${problem}`);
    const value = given[key] ?? spec.default;
    if (value !== undefined && value !== null) resolved[key] = checked(value, spec, refuse);
    else if (spec.required) throw refuse(`is required (${spec.description})`);
  }
  return resolved;
}

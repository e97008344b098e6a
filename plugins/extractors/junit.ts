import type { ExtractContext, TestResult } from "../../core/plugin.ts";
import { type Found, javascriptNames, relativeTo } from "./ids.ts";
import { decode, durationFrom, messageFrom } from "./output.ts";

const MAX_DEPTH = 200;
const MOST_CASES = 500_000;

interface Case {
  attributes: Record<string, string | undefined>;
  /** The names of the suites around it, outermost first. */
  suites: string[];
  status: TestResult["status"];
  message?: string;
}

export async function readJunit(context: ExtractContext): Promise<Found[]> {
  const modules = pythonModules(context.paths);
  const found: Found[] = [];
  const fileless = namesInFiles(context);
  for (const report of context.reports) {
    for (const test of await parse(decode(report))) {
      const { id, aliases } = namesOf(test, modules, context.workdir);
      const { name = "", classname = "" } = test.attributes;
      found.push({
        id,
        aliases: [
          ...aliases,
          ...fileless.get(id) ?? [],
          ...[".", "::", "#", " "].map((joint) => classname + joint + name),
          name,
        ],
        status: test.status,
        ...durationFrom(test.attributes.time, 1000),
        ...messageFrom(test.message),
      });
    }
  }
  return found;
}

/** node:test and Mocha may report no file. Maps the rest of each declared id that starts with one to that id. */
function namesInFiles({ declared }: ExtractContext): Map<string, string[]> {
  const file = /^\S+\.[cm]?[jt]sx?( > |::)/;
  return Map.groupBy(
    declared.filter((id) => file.test(id)),
    (id) => id.replace(file, "").replaceAll("::", " > "),
  );
}

/** A report that is cut short or wrongly nested gives nothing. Entities of its own are never expanded. */
async function parse(xml: string): Promise<Case[]> {
  const parser = new (await import("saxes")).SaxesParser();
  const cases: Case[] = [];
  const suites: string[] = [];
  let open: Case | undefined;
  let depth = 0;
  parser.on("error", (error) => {
    // Runners copy a test's output into the report, control characters and all.
    if (!/disallowed character\.|malformed character entity|"]]>" is disallowed/.test(error.message)) {
      throw error;
    }
  });
  parser.on("opentag", ({ name, attributes }) => {
    if (++depth > MAX_DEPTH || cases.length > MOST_CASES) throw new Error("past a limit");
    if (name === "testsuite") suites.push(attributes.name ?? "");
    else if (name === "testcase") {
      const notRun = /^(skipped|disabled|notrun)$/.test(attributes.status ?? "");
      const failed = attributes.failure !== undefined || /^fail/.test(attributes.status ?? "");
      cases.push(
        open = { attributes, suites: [...suites], status: notRun ? "skipped" : failed ? "failed" : "passed" },
      );
    } else if (open && (name === "failure" || name === "error" || name === "skipped")) {
      // node:test gives a failing `todo` test both marks, and does not count it as a failure.
      if (name === "skipped" || open.status !== "skipped" || open.attributes.classname !== "test") {
        open.status = name === "failure" ? "failed" : name;
      }
      open.message ??= attributes.message;
    }
  });
  parser.on("closetag", ({ name }) => {
    depth--;
    if (name === "testsuite") suites.pop();
    else if (name === "testcase") open = undefined;
  });
  try {
    parser.write(xml.trimStart()).close();
    return cases;
  } catch {
    return [];
  }
}

/** JUnit has no field for a test's id, so each runner's is rebuilt from what it puts in `classname` and `name`. */
function namesOf({ attributes, suites }: Case, modules: Map<string, string>, workdir: string) {
  const { name = "", classname = "", file } = attributes;
  if (classname === "test" && suites[0] !== "pytest") {
    // node:test escapes a quote twice.
    const titles = [...suites, relativeTo(workdir, name)].map((title) => title.replaceAll("&quot;", '"'));
    const { id, aliases } = javascriptNames(undefined, titles);
    const inFile = file ? javascriptNames(relativeTo(workdir, file), titles) : undefined;
    return { id, aliases: inFile ? [inFile.id, ...inFile.aliases] : aliases };
  }
  if (/\.[cm]?[jt]sx?$/.test(classname) && !modules.has(classname)) {
    return javascriptNames(classname, name.split(" > "));
  }
  // Mocha joins the suites' titles with spaces.
  if (suites[0] === "Mocha Tests") return javascriptNames(undefined, classname ? [classname, name] : [name]);
  if (!classname) return { id: modules.get(name) ?? name, aliases: [] };
  const parts = classname.split(".");
  for (let length = parts.length; length > 0; length--) {
    const path = modules.get(parts.slice(0, length).join("."));
    if (!path) continue;
    const inside = [...parts.slice(length), name].join("::");
    const fromRootdir = `${parts.slice(0, length).join("/")}.py`;
    const aliases = [`${fromRootdir}::${inside}`, `./${path}::${inside}`, `${name} (${classname})`];
    return { id: `${path}::${inside}`, aliases: [...aliases, `${name} (${classname}.${name})`] };
  }
  // jest-junit repeats the full title in both.
  if (classname === name) return { id: name.trimStart(), aliases: [] };
  const method = name.replace(/\([^)]*\)/, "");
  return {
    id: `${classname}#${method}`,
    aliases: [classname, parts.at(-1)].flatMap((owner) => [`${owner}#${method}`, `${owner}.${method}`]),
  };
}

/** Maps pytest's dotted form of a path, from the root or from any folder that may be its rootdir, to the path. */
function pythonModules(paths: string[]): Map<string, string> {
  const modules = new Map<string, string>();
  const files = paths.filter((path) => path.endsWith(".py"));
  const partsOf = (path: string) => path.slice(0, -3).split("/");
  for (const path of files.filter((path) => /test[^/]*$/.test(path))) {
    const parts = partsOf(path);
    for (let from = 1; from < parts.length; from++) {
      const dotted = parts.slice(from).join(".");
      // Where two files end alike, the id stays as pytest printed it.
      modules.set(dotted, modules.has(dotted) ? `${parts.slice(from).join("/")}.py` : path);
    }
  }
  for (const path of files) modules.set(partsOf(path).join("."), path);
  return modules;
}

/** What a Python project needs for its tests, read from its manifests without running them. */
import { posix } from "node:path";
import { isFields } from "../../../core/json.ts";
import { type Project, tableIn } from "../project.ts";

export const TEST_GROUPS = ["test", "tests", "testing", "dev"];
export const REQUIREMENTS =
  /^(?:(?:dev|tests?)[-_])?requirements(?:[-_/](?:dev|tests?|testing))?\.(?:txt|in)$|^tests?\/requirements\.txt$/;
/** They come with a project's `dev` group, and no test needs them. */
const TOOLS =
  /^(mypy|ruff|black|flake8|isort|pre.commit|sphinx|furo|myst|tox|nox|twine|types.|pylint|pyright|mkdocs|build$|wheel$|ipython|jupyter|coveralls|codecov|bump|towncrier|pip.tools|pip$|python$|ty$)/i;

const strings = (value: unknown): string[] =>
  Array.isArray(value) ? value.filter((item) => typeof item === "string") : [];
const nameOf = (requirement: string): string =>
  /^[\w.-]*/.exec(requirement)![0].toLowerCase().replace(/[_.]+/g, "-");

/** The lines of an option in an INI file. */
function option(text: string, section: string, key: string): string[] {
  const body = text.split(/^(?=\[)/m).find((part) => part.startsWith(`[${section}]`)) ?? "";
  return new RegExp(`^${key} *=(.*(?:\\n[ \\t].*)*)`, "m").exec(body)?.[1].trim().split(/\s*\n\s*/) ?? [];
}

/** The texts of a list that `setup.py` writes out after this keyword or key. */
function listed(text: string, key: string): string[] {
  const list = new RegExp(`${key}["']? *[=:] *[[(]((?:"[^"]*"|'[^']*'|[^\\])"'])*)`, "i").exec(text)?.[1] ??
    "";
  return [...list.matchAll(/"([^"]*)"|'([^']*)'/g)].map(([, a, b]) => a ?? b);
}

function inFile(project: Project, path: string, depth = 0): string[] {
  return project.text(path).replace(/\\\r?\n/g, " ").split("\n").flatMap((line) => {
    const included = /^-r\s*(\S+)/.exec(line)?.[1];
    return included && depth < 5
      ? inFile(project, posix.join(posix.dirname(path), included), depth + 1)
      : line;
  });
}

/** Poetry's `^1.2` and `~1.2`, as pip spells them. */
function fromPoetry(table: unknown): string[] {
  return Object.entries(isFields(table) ? table : {}).flatMap(([name, given]) => {
    const { version = "*", extras, path, git } = isFields(given)
      ? given
      : { version: given } as Record<string, unknown>;
    if (path || git) return [];
    const [, sign, major, minor = "0", rest] = /^([\^~]?)(\d+)(?:\.(\d+))?([\w.]*)$/.exec(String(version)) ??
      [];
    const next = sign === "^" && major !== "0" ? `${Number(major) + 1}` : `${major}.${Number(minor) + 1}`;
    const range = major
      ? sign ? `>=${major}.${minor}${rest},<${next}` : `==${version}`
      : /^[<>=!]/.test(String(version)) && !String(version).includes("|")
      ? version
      : "";
    return `${name}${strings(extras).length ? `[${strings(extras)}]` : ""}${range}`;
  });
}

export function projectNameOf(project: Project): string | undefined {
  const toml = project.toml("pyproject.toml");
  const name = tableIn(toml, "project").name ?? tableIn(toml, "tool", "poetry").name ??
    option(project.text("setup.cfg"), "metadata", "name")[0] ??
    /\bname *= *["']([\w.-]+)["']/.exec(project.text("setup.py"))?.[1];
  return typeof name === "string" && /^\w[\w.-]*$/.test(name) ? name : undefined;
}

/** Sorted, so that only a change of dependencies makes another image. */
export function requirementsOf(project: Project): string[] {
  const toml = project.toml("pyproject.toml");
  const [setup, config] = [project.text("setup.py"), project.text("setup.cfg")];
  const [extras, groups] = [
    tableIn(toml, "project", "optional-dependencies"),
    tableIn(toml, "dependency-groups"),
  ];
  const poetry = tableIn(toml, "tool", "poetry");
  const group = (name: string, depth = 0): string[] =>
    (Array.isArray(groups[name]) && depth < 5 ? groups[name] : []).flatMap((item) =>
      isFields(item) ? group(String(item["include-group"]), depth + 1) : String(item)
    );
  const extra = (name: string) => [
    ...strings(extras[name]),
    ...option(config, "options.extras_require", name),
    ...listed(setup, `["']${name}`),
  ];
  const forTests = TEST_GROUPS.map((name) => [
    ...extra(name),
    ...group(name),
    ...fromPoetry(tableIn(poetry, "group", name).dependencies),
  ]).find((found) => found.length) ?? [];
  const files = project.paths.filter((path) => REQUIREMENTS.test(path));
  const own = nameOf(projectNameOf(project) ?? "");
  const all = [
    ...strings(tableIn(toml, "project").dependencies),
    ...fromPoetry(poetry.dependencies),
    ...fromPoetry(poetry["dev-dependencies"]),
    ...strings(tableIn(toml, "tool", "uv")["dev-dependencies"]),
    ...option(config, "options", "install_requires"),
    ...listed(setup, "install_requires"),
    ...listed(setup, "tests_require"),
    ...forTests,
    ...forTests.length
      ? []
      : option(project.text("tox.ini"), "testenv", "deps").filter((line) => !/[:{]/.test(line)),
    ...files.filter((path) => !files.includes(path.replace(/\.txt$/, ".in")) || path.endsWith(".in")).flatMap(
      (path) => inFile(project, path),
    ),
  ].flatMap((line) =>
    nameOf(line) === own ? /\[(.*?)\]/.exec(line)?.[1].split(/[, ]+/).flatMap(extra) ?? [] : line
  );
  const cleaned = all.map((line) => line.replace(/(^|\s)(#|--hash).*/, "").trim());
  return [
    ...new Set(
      cleaned.filter((line) => /^[A-Za-z]/.test(line) && nameOf(line) !== own && !TOOLS.test(nameOf(line))),
    ),
  ].sort();
}

/** The versions that uv or Poetry locked, of those packages that have only one. */
export function pinsOf(project: Project, requirements: string[]): string[] {
  const packages = ["uv.lock", "poetry.lock"].flatMap((lock) => project.toml(lock).package ?? []).filter(
    isFields,
  );
  const wanted = new Set(["pytest", ...requirements.map(nameOf)]);
  return [...Map.groupBy(packages, ({ name }) => nameOf(String(name)))]
    .flatMap(([name, [only, other]]) => wanted.has(name) && !other ? `${name}==${only.version}` : []).sort();
}

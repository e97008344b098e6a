import { isFields } from "../../../core/json.ts";
import { parseJson } from "../../formats/document.ts";
import type { Project } from "../project.ts";
import type { Recipe } from "./recipe.ts";

const ABOUT_DEPENDENCIES = [
  "dependencies",
  "devDependencies",
  "optionalDependencies",
  "peerDependencies",
  "peerDependenciesMeta",
  "overrides",
  "resolutions",
  "pnpm",
];
const ABOVE = "# Node finds packages above the repository too, where they are no part of a solver's changes.";
const ON_PATH = "ENV PATH=/node_modules/.bin:$PATH";

function isLinked(project: Project): boolean {
  const { workspaces, dependencies, devDependencies } = project.packageJson;
  return workspaces !== undefined || /^packages:/m.test(project.text("pnpm-workspace.yaml")) ||
    Object.values({ ...dependencies, ...devDependencies }).some((version) =>
      /^(file|link|workspace):/.test(String(version))
    );
}

/** The lock file, and the line that installs from it. Locks that are out of date are common in a history. */
function installer(project: Project): { lock?: string; line: string } {
  const named = /^(pnpm|yarn)@(\d[\w.]*)/.exec(project.packageJson.packageManager ?? "");
  if (project.has("pnpm-lock.yaml")) {
    const format = Number(/^lockfileVersion: '?(\d+)/.exec(project.text("pnpm-lock.yaml"))?.[1]);
    const pnpm = `npx --yes pnpm@${
      named?.[1] === "pnpm" && format > 5 ? named[2] : { 5: 7, 6: 8 }[format] ?? 10
    } install`;
    return { lock: "pnpm-lock.yaml", line: `(${pnpm} --frozen-lockfile || ${pnpm} --no-frozen-lockfile)` };
  }
  if (project.has("yarn.lock")) {
    const line = project.text("yarn.lock").includes("__metadata:")
      ? `YARN_NODE_LINKER=node-modules npx --yes --package @yarnpkg/cli-dist@${named?.[2] ?? 4} yarn install`
      : "npx --yes yarn@1 install --pure-lockfile --ignore-engines";
    return { lock: "yarn.lock", line };
  }
  const loose = "npm install --no-package-lock --legacy-peer-deps";
  return project.has("package-lock.json")
    ? { lock: "package-lock.json", line: `(npm ci || ${loose})` }
    : { line: loose };
}

/** Less the project's version, which changes with every release. */
function lockText(project: Project, lock: string): string {
  const text = project.text(lock);
  return lock === "package-lock.json"
    ? text.replace(
      /^( {2}| {6})("name": .*\n\1)"version": .*\n/gm,
      (whole, indent, name, at) => at < 300 ? indent + name.trimEnd() + "\n" : whole,
    )
    : text;
}

const CLEAN = "rm -rf ~/.npm ~/.cache ~/.yarn ~/.local/share/pnpm /usr/local/share/.cache";

export const node: Recipe = {
  from: () => "node:22",
  shared(project) {
    if (isLinked(project)) return undefined;
    const { dependencies, devDependencies } = project.packageJson;
    if (!Object.keys({ ...dependencies, ...devDependencies }).length) return { steps: [] };
    const manifest = parseJson(project.text("package.json"), "package.json");
    const kept = Object.entries(isFields(manifest) ? manifest : {}).filter(([key]) =>
      key === "name" || ABOUT_DEPENDENCIES.includes(key)
    );
    const { lock, line } = installer(project);
    const beside = project.paths.filter((path) => /^(pnpm-workspace\.yaml|patches\/.*\.patch)$/.test(path));
    return {
      files: {
        "package.json": `${JSON.stringify(Object.fromEntries(kept), null, 2)}\n`,
        ...lock && { [lock]: lockText(project, lock) },
        ...Object.fromEntries(beside.map((path) => [path, project.text(path)])),
      },
      steps: [
        "COPY env/ /opt/env/",
        ABOVE,
        `RUN cd /opt/env && ${line} \\`,
        ` && mv node_modules /node_modules && ${CLEAN}`,
        ON_PATH,
      ],
    };
  },
  own(project) {
    const { line } = installer(project);
    return isLinked(project)
      ? [`RUN ${line} && ${CLEAN}`]
      : [ABOVE, `RUN ${line} && mkdir -p node_modules && mv node_modules /node_modules && ${CLEAN}`, ON_PATH];
  },
};

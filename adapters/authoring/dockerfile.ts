import type { Language, Project } from "./project.ts";

interface Recipe {
  from: string;
  steps: string[];
}

const TEST_GROUPS = ["test", "tests", "testing", "dev"];
const REQUIREMENTS =
  /^(?:(?:dev|tests?)[-_])?requirements(?:[-_/](?:dev|tests?|testing))?\.txt$|^tests?\/requirements\.txt$/;
const PYTHON_MINOR = 12;
const GO_MINOR = 24;

function python(project: Project): Recipe {
  const { project: meta, "build-system": builds, "dependency-groups": groups } = project.pyproject;
  const legacy = project.text("setup.py") + project.text("setup.cfg");
  const extra = TEST_GROUPS.find((name) =>
    name in (meta?.["optional-dependencies"] ?? {}) ||
    new RegExp(`["']${name}["']\\s*:|^${name}\\s*=`, "m").test(legacy)
  );
  const group = TEST_GROUPS.find((name) => name in groups);
  const installable = Boolean(meta || builds) || project.has("setup.py");
  const wanted = [
    ...project.paths.filter((path) => REQUIREMENTS.test(path)).map((path) => `-r ${path}`),
    ...installable ? [`-e '.${extra ? `[${extra}]` : ""}'`] : [],
    ...group ? [`--group ${group}`] : [],
    "pytest",
  ];
  const oldest = Number(/>=\s*3\.(\d+)/.exec(meta?.["requires-python"] ?? "")?.[1] ?? 0);
  return {
    from: `python:3.${Math.max(PYTHON_MINOR, oldest)}`,
    steps: [
      ...installable
        ? [
          "# The copy has no git history to take a version from.",
          "ENV SETUPTOOLS_SCM_PRETEND_VERSION=0.0.0",
        ]
        : [],
      ...group ? ["RUN python3 -m pip install --no-cache-dir 'pip>=25.1'"] : [],
      `RUN python3 -m pip install --no-cache-dir ${wanted.join(" ")}`,
    ],
  };
}

function node(project: Project): Recipe {
  const { dependencies, devDependencies, workspaces, packageManager } = project.packageJson;
  const from = "node:22";
  const linked = workspaces !== undefined || project.has("pnpm-workspace.yaml");
  if (!linked && !Object.keys({ ...dependencies, ...devDependencies }).length) return { from, steps: [] };
  const pnpm = /^pnpm@\d[\w.]*/.exec(packageManager ?? "")?.[0] ?? "pnpm@10";
  const installs = {
    "package-lock.json": "npm ci",
    "pnpm-lock.yaml": `npx --yes ${pnpm} install --frozen-lockfile`,
    "yarn.lock": "npx --yes yarn@1 install --frozen-lockfile",
  };
  const install = Object.entries(installs).find(([lock]) => project.has(lock))?.[1] ??
    "npm install --no-package-lock";
  return {
    from,
    steps: linked ? [`RUN ${install}`] : [
      "# Node finds packages above the repository too, where they are no part of a solver's changes.",
      `RUN ${install} && mv node_modules /node_modules`,
      "ENV PATH=/node_modules/.bin:$PATH",
    ],
  };
}

function go(project: Project): Recipe {
  const oldest = Number(/^go 1\.(\d+)/m.exec(project.text("go.mod"))?.[1] ?? 0);
  return {
    from: `golang:1.${Math.max(GO_MINOR, oldest)}`,
    steps: [
      "ENV GOCACHE=/var/cache/go",
      "# Vetting fills the cache with what the tests import, so that each run compiles only the project.",
      "RUN go mod download && go build ./... testing testing/internal/testdeps && (go vet ./... || true) \\",
      " && chmod -R a+rwX /var/cache/go",
    ],
  };
}

const RECIPES: Record<Language, (project: Project) => Recipe> = {
  python,
  node,
  go,
  rust: () => ({
    from: "rust:1",
    steps: ['RUN cargo fetch && chmod -R a+rwX "${CARGO_HOME:-$HOME/.cargo}"'],
  }),
  java: () => ({
    from: "maven:3-eclipse-temurin-21",
    steps: [
      "ENV MAVEN_OPTS=-Dmaven.repo.local=/var/cache/maven",
      "# Surefire downloads its test provider only when it runs.",
      "RUN mvn -B test -Dmaven.test.failure.ignore && mvn -B clean && chmod -R a+rwX /var/cache/maven",
    ],
  }),
};

/** An image with the project's dependencies, since the tests run without a network. `from` replaces its base. */
export function draftDockerfile(language: Language, project: Project, from?: string): string {
  const recipe = RECIPES[language](project);
  return [`FROM ${from ?? recipe.from}`, "WORKDIR /app", "COPY repo/ ./", ...recipe.steps, ""].join("\n");
}

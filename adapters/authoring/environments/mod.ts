import type { FileEntry } from "../../../core/files/file_set.ts";
import { digest } from "../../../core/json.ts";
import type { WrittenManifest } from "../../tasks/bundle/schema.ts";
import { fileOf } from "../../tasks/bundle/write.ts";
import type { Language, Project } from "../project.ts";
import { go } from "./go.ts";
import { maven } from "./maven.ts";
import { node } from "./node.ts";
import { python } from "./python.ts";
import type { Recipe } from "./recipe.ts";
import { rust } from "./rust.ts";

const RECIPES: Record<Language, Recipe> = { python, node, go, rust, java: maven };
/** All that an environment may put in a bundle. */
export const ENVIRONMENT_PATHS = ["Dockerfile", ".dockerignore", "env"];

/** One way to give a task its image. */
export interface Environment extends Pick<WrittenManifest, "image" | "env"> {
  files: FileEntry[];
  /** The same for commits that have the same dependencies. Absent for an image that only one commit can use. */
  key?: string;
}

export function givenImage(ref: string, language: Language | undefined, project: Project): Environment {
  const recipe = language && RECIPES[language];
  const env = recipe?.variables?.(project) ?? {};
  const key = digest(["as it is", ref, recipe?.shared(project)]);
  return { image: { ref }, files: [], key, ...Object.keys(env).length && { env } };
}

export function missingFiles(language: Language, project: Project, name: string): FileEntry[] {
  return Object.entries(RECIPES[language].missing?.(project, name) ?? {}).map(([path, text]) =>
    fileOf(path, text)
  );
}

export function givenDockerfile(text: string): Environment {
  return { image: { dockerfile: "Dockerfile" }, files: [fileOf("Dockerfile", text)] };
}

/** An image that may or may not have what the tests need is tried as it is, and as a base. */
export function startingFrom(
  ref: string,
  language: Language,
  before: Project,
  after: Project,
): Environment[] {
  const drafted = draftEnvironments(language, before, after, ref);
  return drafted.toSpliced(RECIPES[language].compiles ? 1 : 0, 0, givenImage(ref, language, after));
}

/**
 * The cheapest first. The shared image is made for the dependencies `after` the fix, which may add one, and holds no
 * code of any commit.
 */
export function draftEnvironments(
  language: Language,
  before: Project,
  after: Project,
  from?: string,
): Environment[] {
  const recipe = RECIPES[language];
  const base = from ?? recipe.from(after);
  const dockerfile = (steps: string[]) => [`FROM ${base}`, "WORKDIR /app", ...steps, ""].join("\n");
  const own = givenDockerfile(dockerfile(["COPY repo/ ./", ...recipe.own(before)]));
  own.files.push(fileOf(".dockerignore", "/*.md\n/*.diff\n"));
  const shared = recipe.shared(after);
  if (!shared) return [own];
  const files = [
    fileOf("Dockerfile", dockerfile(shared.steps)),
    fileOf(
      ".dockerignore",
      "# Tasks with the same dependencies share one image, so it sees nothing else.\n/repo\n/*.md\n/*.diff\n",
    ),
    ...Object.entries(shared.files ?? {}).map(([path, text]) => fileOf(`env/${path}`, text)),
  ];
  return [{ image: { dockerfile: "Dockerfile" }, files, key: digest([base, shared]) }, own];
}

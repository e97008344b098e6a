/** Reads the folder that defines one of a task's containers: its image, its build context and its services. */
import { posix } from "node:path";
import { type FileSet, NO_FILES } from "../../../core/files/file_set.ts";
import type { TaskServices } from "../../../core/task/services.ts";
import type { TaskImage } from "../../../core/task/task.ts";
import { readBuildContext } from "../../formats/build_context.ts";
import { named, type TaskFolder } from "../../formats/task_folder.ts";
import type { EnvironmentTable } from "./settings.ts";

export interface ReadOptions {
  /** Replaces the task's own. */
  image?: string;
  /** Lets a Compose file reach into the host. */
  allowHost?: boolean;
}

export interface Container {
  image: TaskImage;
  workdir: string | null;
  services?: TaskServices;
  files: { image: FileSet; workspace: FileSet; support: FileSet };
}

export async function hasCompose(folder: TaskFolder, root: string): Promise<boolean> {
  return Boolean(await folder.find(`${root}/docker-compose.yaml`));
}

async function composeIn(folder: TaskFolder, root: string, table: EnvironmentTable, options: ReadOptions) {
  if (!await hasCompose(folder, root)) return undefined;
  const memory = table.memory_mb ?? table.memory;
  const variables = {
    ...table.cpus && { CPUS: String(table.cpus) },
    ...memory && { MEMORY: `${memory}M` },
    ...table.docker_image && { PREBUILT_IMAGE_NAME: table.docker_image },
  };
  const { readCompose } = await import("./compose.ts");
  const { allowHost } = options;
  return await readCompose(folder, root, { allowHost, buildSeconds: table.build_timeout_sec, variables });
}

export async function readContainer(
  folder: TaskFolder,
  root: string,
  table: EnvironmentTable,
  options: ReadOptions,
): Promise<Container> {
  const compose = await composeIn(folder, root, table, options);
  const { main, services } = compose ?? {};
  const common = { services, workdir: table.workdir ?? main?.workdir ?? null };
  const files = { image: NO_FILES, workspace: NO_FILES, support: compose?.files ?? NO_FILES };
  const { context, dockerfile } = main?.build ?? { context: root, dockerfile: "Dockerfile" };
  const path = posix.join(context, dockerfile);
  const isBuildable = await folder.find(path);
  const ref = options.image ??
    (table.docker_image ? main?.image ?? table.docker_image : isBuildable ? undefined : main?.image);
  if (ref !== undefined) {
    // With nothing to build, Harbor copies the folder into the working directory.
    const isCopied = root === "environment" && !isBuildable && !compose;
    const workspace = isCopied ? await folder.files(root, named(".git")) : NO_FILES;
    return { ...common, image: { ref }, files: { ...files, workspace } };
  }
  await folder.require(path, "file", "is needed when task.toml names no docker_image");
  return {
    ...common,
    image: { dockerfile, timeout_seconds: table.build_timeout_sec },
    files: { ...files, image: await readBuildContext(folder, { root: context, dockerfile }) },
  };
}

/** Makes a task's services ready to start: their images, their variables and their files. */
import { Fault } from "../../fault.ts";
import { entriesOf, entryOf, type FileSet, hashOfSet, subfolder } from "../../files/file_set.ts";
import { packTar } from "../../files/tar.ts";
import type { ImageSource, Project, Service } from "../../plugin.ts";
import { shellWords } from "../../shell_words.ts";
import { interpolate, type Variables } from "../../task/interpolation.ts";
import type { ServiceImage, TaskService, TaskServices } from "../../task/services.ts";
import { isSecret } from "../../task/variables.ts";
import type { Backend } from "../sandbox/backend.ts";
import { CONTEXT_TIME } from "./file_times.ts";

/** `taskEnv` is the task's own `[environment].env`, which Harbor also hands to Compose. */
export async function prepareProject(
  { services, volumes = {}, variables }: TaskServices,
  support: FileSet,
  backend: Backend,
  signal: AbortSignal,
  taskEnv: Record<string, string> = {},
): Promise<Project> {
  const project: Required<Project> = { services: {}, volumes: {} };
  for (const [name, service] of Object.entries(services)) {
    const filler = fillerFor(name, variables, backend, taskEnv);
    const ready = filler.service(service, support);
    const source = service.image && filler.image(service.image, support);
    const image = source && await backend.provider.prepareImage!(source, backend.call(signal));
    project.services[name] = { ...ready, image: image?.id };
  }
  for (const [name, { folder }] of Object.entries(volumes)) {
    project.volumes[name] = folder ? { files: () => packTar(entriesOf(subfolder(support, folder))) } : {};
  }
  return project;
}

/** What the Compose file adds to the build of the task's own image. */
export function mainBuildOf(
  { build, variables }: TaskServices,
  backend: Backend,
  taskEnv: Record<string, string>,
) {
  return { ...build, args: fillerFor("main", variables, backend, taskEnv).values(build?.args) };
}

function fillerFor(
  service: string,
  variables: TaskServices["variables"],
  { ports }: Backend,
  taskEnv: Record<string, string>,
): Filler {
  const sources = [variables?.fixed, taskEnv, ports.env, variables?.defaults];
  return new Filler(service, (name) => {
    const source = sources.find((source) => typeof source?.[name] === "string");
    const value = source?.[name];
    if (value && source === ports.env && isSecret(name, value)) ports.secrets.add(value);
    return value;
  });
}

/** Fills in the variables of one service. */
class Filler implements Variables {
  constructor(private readonly name: string, readonly lookUp: Variables["lookUp"]) {}

  missing(variable: string, complaint?: string): string {
    if (complaint === undefined) return "";
    const problem = `the service ${this.name} needs the variable ${variable}${
      complaint && ` (${complaint})`
    }`;
    throw new Fault("missing_variable", `${problem}; set it and run again`);
  }

  malformed(problem: string): never {
    throw new Fault("invalid_task", `a setting of the service ${this.name} ${problem}`);
  }

  service({ image: _, files, healthcheck, ...service }: TaskService, support: FileSet): Service {
    async function* placed(path: string, target: string) {
      yield { ...await entryOf(support, path), path: target.slice(1) };
    }
    return {
      ...service,
      entrypoint: this.#argv(service.entrypoint),
      command: this.#argv(service.command),
      env: this.values(service.env),
      healthcheck: healthcheck && { ...healthcheck, test: this.#argv(healthcheck.test) },
      files: files &&
        Object.entries(files).map(([target, { path, read_only }]) => ({
          archive: () => packTar(placed(path, target)),
          read_only,
        })),
    };
  }

  image(image: ServiceImage, support: FileSet): ImageSource {
    const { platform } = image;
    if ("ref" in image) return { ref: interpolate(image.ref, this), platform };
    const context = subfolder(support, image.context);
    return {
      dockerfile: image.dockerfile,
      context: () => packTar(entriesOf(context), CONTEXT_TIME),
      hash: hashOfSet(context),
      platform,
      timeoutSeconds: image.timeout_seconds,
      args: this.values(image.args),
      target: image.target,
    };
  }

  #argv(given: string | string[] | undefined): string[] | undefined {
    if (typeof given !== "string") return given?.map((word) => interpolate(word, this));
    return shellWords(interpolate(given, this)) ??
      this.malformed("has a quote that is never closed; close it");
  }

  values(given: Record<string, string | null> | undefined): Record<string, string> | undefined {
    return given && Object.fromEntries(
      Object.entries(given).flatMap(([name, text]) => {
        const value = text === null ? this.lookUp(name) : interpolate(text, this);
        return value === undefined ? [] : [[name, value]];
      }),
    );
  }
}

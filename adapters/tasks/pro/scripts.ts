import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { Fault } from "../../../core/fault.ts";
import { decode } from "../../../core/text.ts";
import { MIB } from "../../formats/document.ts";
import { shellWords } from "../../../core/shell_words.ts";
import { readLimited } from "../../host/files.ts";
import { baseUrl, download } from "../../datasets/download.ts";
import type { ProRow, Release } from "./row.ts";

const UPSTREAM = "https://raw.githubusercontent.com/scaleapi/SWE-bench_Pro-os";
export const PINNED_COMMITS: Record<Release, string> = {
  v1: "ca10a60a5fcae51e6948ffe1485d4153d421e6c5",
  v2: "66f92766bba642462d4bbe5479e83f91f9211862",
};
const MAX_SCRIPT_BYTES = 4 * MIB;

export interface ProScripts {
  runScript: Uint8Array;
  parser: Uint8Array;
  /** What the official harness exports before the tests. */
  env: Record<string, string>;
  /** Null for a local checkout, which may be at any commit. */
  commit: string | null;
}

/** `source` is a checkout of the scripts' repository, or an address that serves `<commit>/<path>`. */
export function scriptSource(source = UPSTREAM, signal: AbortSignal): (row: ProRow) => Promise<ProScripts> {
  const url = source.includes("://") ? baseUrl(source, "--scripts") : undefined;
  if (!url && !existsSync(source)) {
    throw new Fault(
      "usage",
      `--scripts ${source} does not exist; name a checkout of scaleapi/SWE-bench_Pro-os`,
    );
  }
  // The official harness is given the run_scripts folder itself.
  const checkout = basename(resolve(source)) === "run_scripts" ? dirname(resolve(source)) : source;

  async function read(release: Release, path: string): Promise<Uint8Array | undefined> {
    if (!url) {
      const file = join(checkout, path);
      return existsSync(file) ? await readLimited(file, MAX_SCRIPT_BYTES) : undefined;
    }
    const remedy = "give --scripts a checkout of scaleapi/SWE-bench_Pro-os";
    const { status, body } = await download(new URL(`${PINNED_COMMITS[release]}/${path}`, url), {
      signal,
      remedy,
    });
    if (status === 200) return body;
    if (status === 404) return undefined;
    throw new Fault("download_failed", `${url.host} answered ${status} for ${path}; ${remedy}`);
  }

  return async ({ release, instance_id }) => {
    const folder = release === "v1" ? `run_scripts/${instance_id}` : `v2/tasks/${instance_id}/tests`;
    const images = release === "v1" ? ["base", "instance"] : [];
    const [runScript, parser, ...dockerfiles] = await Promise.all([
      `${folder}/run_script.sh`,
      `${folder}/parser.py`,
      ...images.map((image) => `dockerfiles/${image}_dockerfile/${instance_id}/Dockerfile`),
    ].map((path) => read(release, path)));
    if (!runScript || !parser) {
      throw new Fault(
        "invalid_row",
        `${source} has no ${folder}/${runScript ? "parser.py" : "run_script.sh"}; ` +
          `give --scripts a checkout that holds the ${release} scripts of this instance`,
      );
    }
    // The images carry these variables too, so a checkout without the Dockerfiles will do.
    const env = Object.fromEntries(dockerfiles.flatMap((file) => file ? envOf(decode(file)) : []));
    return { runScript, parser, env, commit: url ? PINNED_COMMITS[release] : null };
  };
}

/** The literal `ENV` settings. One that refers to another variable is left to the image. */
function envOf(dockerfile: string): string[][] {
  const settings = [...dockerfile.replace(/\\\r?\n/g, " ").matchAll(/^[ \t]*ENV[ \t]+(.+)/gm)].flatMap(
    (line) => {
      const [first = "", ...rest] = shellWords(line[1]) ?? [];
      return first.includes("=") ? [first, ...rest] : [`${first}=${rest.join(" ")}`];
    },
  );
  return settings.map((setting) => /^(\w+)=([^$]*)$/.exec(setting)?.slice(1)).filter((pair) =>
    pair !== undefined
  );
}

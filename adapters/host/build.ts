import { fileURLToPath } from "node:url";

export const VERSION = "0.2.0";

/** Defined when the binary is compiled. */
declare const PROCTOR_BUILD_HASH: string | undefined;

/** Whether this process is the compiled executable, and not a runtime that was given the source. */
export const isCompiled = (): boolean =>
  typeof PROCTOR_BUILD_HASH === "string" && /^file:\/\/\/\$bunfs\//.test(import.meta.url.replace("%24", "$"));

/** Identifies the shipped source. It is recorded for built-in plugins, and keeps builds from sharing cached work. */
export async function buildHash(): Promise<string> {
  if (typeof PROCTOR_BUILD_HASH === "string") return PROCTOR_BUILD_HASH;
  const { hashOfSet } = await import("../../core/files/file_set.ts");
  const { readFolder } = await import("./folder.ts");
  const root = fileURLToPath(new URL("../..", import.meta.url));
  return hashOfSet(
    await readFolder(root, { skip: (path) => !/^(main\.ts|core|adapters|plugins)(\/|$)/.test(path) }),
  );
}

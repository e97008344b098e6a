import { Fault } from "../../core/fault.ts";
import { fileOf, writeNewFolder } from "../formats/bundle/write.ts";
import { EXAMPLE_FILES } from "./example_files.ts";

/** Writes one example as `dest`, or, without a name, bundles/ and packs/ into it. Returns the paths in `dest`. */
export async function writeExamples(name: string | undefined, dest: string): Promise<string[]> {
  const paths = Object.keys(EXAMPLE_FILES);
  const folders = new Map(paths.map((path) => {
    const [folder, example] = /^(?:bundles\/)?([^/]+)\//.exec(path)!;
    return [example, folder];
  }));
  const folder = name === undefined ? "" : folders.get(name);
  if (folder === undefined) {
    throw new Fault("usage", `there is no example "${name}"; choose from ${[...folders.keys()].join(", ")}`);
  }
  const files = paths.filter((path) => path.startsWith(folder))
    .map((path) => fileOf(path.slice(folder.length), EXAMPLE_FILES[path]));
  await writeNewFolder(dest, files);
  return files.map(({ path }) => path);
}

import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type FileEntry, fileSetOf } from "../../core/files/file_set.ts";
import { type SmallImage, textFile } from "./small_task.ts";

/** What the checks and the engine call inside a sandbox. */
const TOOLS =
  "sh bash cat chmod chown cp env find grep head id ln ls mkdir mv rm rmdir sed setpriv setsid sleep tar uname wc"
    .split(" ");
/** Beside the C library: what a solver's own Node needs. */
const LIBRARIES = [
  "libdl.so.2",
  "libgcc_s.so.1",
  "libm.so.6",
  "libpthread.so.0",
  "librt.so.1",
  "libstdc++.so.6",
];

const DOCKERFILE = `FROM scratch
COPY root /
ENV PATH=/bin
RUN mkdir -m 1777 /tmp
`;

/** The image for a backend that wants one. On Linux it is built of the host's own tools, so no registry is needed. */
export function toolImage(): SmallImage {
  const tools = TOOLS.map((tool) => ["/usr/bin", "/bin"].map((dir) => join(dir, tool)).find(existsSync));
  const found = tools.filter((path) => path !== undefined);
  const linked = process.platform === "linux" && spawnSync("ldd", found, { encoding: "utf8" }).stdout;
  if (!linked || found.length < TOOLS.length) return { image: { ref: "debian:12-slim" } };
  const libraries = [...linked.matchAll(/(\/\S+) \(0x/g)].map(([, path]) => path);
  const beside = libraries.flatMap((path) => LIBRARIES.map((name) => join(dirname(path), name))).filter(
    existsSync,
  );
  const copy = (from: string, to: string): FileEntry => ({
    path: `root${to}`,
    kind: "file",
    mode: 0o755,
    content: readFileSync(from),
  });
  return {
    image: { dockerfile: "Dockerfile", timeout_seconds: 300 },
    files: fileSetOf([
      textFile("Dockerfile", DOCKERFILE),
      ...found.map((path, at) => copy(path, `/bin/${TOOLS[at]}`)),
      ...[...new Set([...libraries, ...beside])].map((path) => copy(path, path)),
    ]),
  };
}

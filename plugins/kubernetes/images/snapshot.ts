/** Turns what a set-up sandbox changed into a layer, from inside the pod, so that no engine is needed. */
import { posix } from "node:path";
import type { Bytes } from "../../../core/plugin.ts";
import type { Container } from "../shell/container.ts";
import { SCRATCH, withArguments } from "../shell/scripts.ts";
import { outputOf } from "../shell/transfer.ts";
import { type Header, LAYER_TIME, repacked } from "./archives.ts";

const MARK = "/dev/shm/.proctor-start";
const LIST = "_p_own find / -xdev -print0 2>/dev/null; :";
/** BusyBox's find knows no change times, so there the folders in which the engine works count as changed. */
const CHANGED = `exec 2>/dev/null
if _p_own find ${MARK} -cnewer ${MARK}; then _p_own find / -xdev -cnewer ${MARK} -print0
else _p_own find / -xdev -newer ${MARK} -print0; for dir; do cd -P "$dir" && _p_own find "$PWD" -print0; done
fi; :`;
const WHOLE =
  'for path; do [ ! -d "$path" ] || { cd -P "$path" && path=$PWD; }; _p_own find "$path" -print0; done';
const REAL_FOLDERS = `for path; do cd -P "$path" 2>/dev/null && printf '%s\\0' "$PWD"; done; :`;
const PACK = {
  listed: "cd / && _p_own tar --null --no-recursion -cf - -T -",
  trees: 'cd / && _p_own tar -cf - "$@"',
};
/** What the node mounts. */
const NOT_THE_IMAGE = /^\/($|(dev|proc|sys)(\/|$)|etc\/(hosts|hostname|resolv\.conf)$)/;

const whiteout = (name: string): Header => ({ name: name.slice(1), mode: 0, mtime: LAYER_TIME });

export class Recording {
  private constructor(private readonly container: Container, private readonly before: Set<string>) {}

  static async start(container: Container): Promise<Recording> {
    return new Recording(container, new Set(await pathsFrom(container, `: >${MARK} || exit\n${LIST}`)));
  }

  /** `copied` are the paths that a volume holds. Each replaces what the image has there. */
  async layer(workdir: string, copied: string[]): Promise<Bytes> {
    const { container, before } = this;
    const after = new Set(await pathsFrom(container, LIST));
    const changed = new Set([
      ...await pathsFrom(container, CHANGED, [workdir, SCRATCH, "/root"]),
      ...after.difference(before),
      ...await pathsFrom(container, WHOLE, copied),
    ]);
    // Of a folder that is gone, only the top is named. One that became a file is replaced by that.
    const parents = new Set(Array.from(after, (path) => posix.dirname(path)));
    const gone = [...before.difference(after)].filter((path) => after.has(posix.dirname(path)));
    const emptied = new Set(gone.map((path) => posix.dirname(path)).filter((dir) => !parents.has(dir)));
    const stillFolders = new Set(await pathsFrom(container, REAL_FOLDERS, [...emptied]));
    const marks = [
      ...(await pathsFrom(container, REAL_FOLDERS, copied)).map((dir) => whiteout(`${dir}/.wh..wh..opq`)),
      ...gone.map((path) => posix.parse(path)).filter(({ dir }) => !emptied.has(dir) || stillFolders.has(dir))
        .map(({ dir, base }) => whiteout(posix.join(dir, `.wh.${base}`))),
    ];
    const paths = [...changed].filter((path) => !NOT_THE_IMAGE.test(path)).sort();
    const files = paths.length ? await this.#pack(paths, after) : null;
    const isAccountFile = ({ name }: Header) => /^\.\/etc\/(passwd|group)$/.test(name);
    return repacked(marks, files, (header) => isAccountFile(header) ? { ...header, uid: 0, gid: 0 } : header);
  }

  /** Only GNU tar can pack a folder without its content. Any other gets the trees in which everything changed. */
  async #pack(paths: string[], all: Set<string>): Promise<Bytes | null> {
    const { container } = this;
    const doing = "store the prepared task";
    if (!(await container.script("_p_own tar --null --version")).exitCode) {
      const stdin = new TextEncoder().encode(paths.map((path) => `.${path}\0`).join(""));
      return await outputOf(container, doing, { script: PACK.listed, stdin });
    }
    const whole = new Set(paths);
    for (let path of all.difference(whole)) while (path !== "/") whole.delete(path = posix.dirname(path));
    const trees = [...whole].filter((path) => !whole.has(posix.dirname(path))).map((path) => `.${path}`);
    return await outputOf(container, doing, { script: withArguments(trees, PACK.trees) });
  }
}

async function pathsFrom(container: Container, script: string, args: string[] = []): Promise<string[]> {
  const { exitCode, stdout, complaint } = await container.script(
    `command -v find >/dev/null || exit 127\n${script}`,
    args,
  );
  if (!exitCode) return stdout.toString().split("\0").slice(0, -1);
  const why = exitCode === 127 ? "the image has no find" : complaint;
  throw container.pod.api.host.fault(
    "bad_image",
    `could not list the prepared task (${why}); correct the image, or leave sandbox.registry out`,
  );
}

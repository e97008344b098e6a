/** Moves files through the image's own tar, since a pod offers no other way. */
import { Buffer } from "node:buffer";
import { posix } from "node:path";
import { PassThrough } from "node:stream";
import type { Bytes } from "../../../core/plugin.ts";
import { oneLine } from "../cluster/trouble.ts";
import { type Container, NoShell, SCRIPT_MS } from "./container.ts";
import { withArguments } from "./scripts.ts";

/** An archive up to this size is sent with its length, which leaves the shell fit for the next job. */
const COUNTED_BYTES = 4 * 2 ** 20;
const MISSING = 44;
const UNPACK = 'cd "$1" && _p_own tar -xpf -';
/** GNU tar exits with 1 if a file changed while it was read, and BusyBox's for any failure. */
const PACK = `[ -e "$1/$2" ] || [ -L "$1/$2" ] || exit ${MISSING}
cd "$1" || exit
_p_own tar -cf - -- "$2"; code=$?
[ $code = 1 ] && _p_own tar --null --version >/dev/null 2>&1 || exit $code`;

function complaints(container: Container, doing: string) {
  let said = "";
  return {
    stderr: (bytes: Uint8Array) => void (said = (said + Buffer.from(bytes)).slice(0, 1000)),
    fault(exitCode: number): Error {
      const { fault } = container.pod.api.host;
      const problem = `could not ${doing} (${oneLine(said) || `exit ${exitCode}`})`;
      return /No space left/.test(said)
        ? fault("disk_full", `${problem}; free some space on the node`, { retryable: true })
        : fault("sandbox", `${problem}; in a pod, the sandbox's user must be able to do that`);
    },
  };
}

async function countedOrStreamed(archive: Bytes): Promise<Uint8Array | Bytes> {
  const [reader, start] = [archive[Symbol.asyncIterator](), [] as Uint8Array[]];
  for (let size = 0; size < COUNTED_BYTES; size += start.at(-1)!.length) {
    const next = await reader.next();
    if (next.done) return Buffer.concat(start);
    start.push(next.value);
  }
  return (async function* () {
    yield* start.splice(0);
    yield* { [Symbol.asyncIterator]: () => reader };
  })();
}

export async function upload(container: Container, dir: string, archive: Bytes): Promise<void> {
  const { stderr, fault } = complaints(container, `copy files to ${dir}`);
  const stdin = await countedOrStreamed(archive);
  const signal = AbortSignal.timeout(SCRIPT_MS);
  const { exitCode } = await container.run({ script: withArguments([dir], UNPACK), stdin, stderr, signal });
  if (exitCode) throw fault(exitCode);
}

/** What a script prints, or null if it exits with `MISSING`. Any other failure is thrown where the output ends. */
export async function outputOf(
  container: Container,
  doing: string,
  job: { script: string; stdin?: Uint8Array },
): Promise<Bytes | null> {
  const { stderr, fault } = complaints(container, doing);
  const output = new PassThrough({ highWaterMark: 2 ** 20 }).on("error", () => {});
  const begun = Promise.withResolvers<Bytes | null>();
  const unwanted = new AbortController();
  const left = Promise.withResolvers<void>();
  output.on("close", () => left.resolve());
  let unread = 0;
  const stdout = (bytes: Uint8Array) => {
    begun.resolve(output);
    // A reader that has what it wants leaves early. Stopping the job costs more than letting a short one end.
    if (output.destroyed) return void ((unread += bytes.length) > COUNTED_BYTES && unwanted.abort());
    if (!output.write(bytes)) {
      return Promise.race([new Promise<void>((drained) => output.once("drain", drained)), left.promise]);
    }
  };
  const signal = AbortSignal.any([unwanted.signal, AbortSignal.timeout(SCRIPT_MS)]);
  container.run({ ...job, stdout, stderr, signal }).then(({ exitCode }) => {
    if (exitCode && exitCode !== MISSING) throw fault(exitCode);
    begun.resolve(null);
    output.end();
  }).catch((cause) => {
    const problem =
      `could not ${doing}, since a pod's service gives files only while it runs and has a shell`;
    const error = cause instanceof NoShell
      ? container.pod.api.host.fault("sandbox", `${problem}; run the task with --sandbox docker`, { cause })
      : cause;
    begun.reject(error);
    output.destroy(error);
  });
  return await begun.promise;
}

export function download(container: Container, path: string): Promise<Bytes | null> {
  const { dir, base } = posix.parse(path);
  return outputOf(container, `read ${path}`, { script: withArguments([dir, base || "."], PACK) });
}

import { Buffer } from "node:buffer";
import { posix } from "node:path";
import { Readable } from "node:stream";
import type { Bytes } from "../../core/plugin.ts";
import { type Channel, CHANNEL_BYTES, quote } from "./channel.ts";

/** The image's own programs, never one that a patch put on the PATH. */
const OWN_TOOLS = "unset TAR_OPTIONS LD_PRELOAD LD_LIBRARY_PATH; PATH=/usr/bin:/bin";
/** Only GNU tar knows this flag, and only it is known to replace a link where it unpacks a folder, as Docker does. */
const GNU_TAR = "tar --warning=no-timestamp";
/** A download that turns out larger is read twice, so this is well below what the channel can carry. */
const DOWNLOAD_BYTES = 2 * 1024 * 1024;

/** Unpacks a small archive through the channel. If that did not work, it returns the archive, unspent. */
export async function tryUpload(
  channel: Channel,
  dir: string,
  archive: Bytes,
  signal: AbortSignal,
): Promise<Bytes | undefined> {
  const rest = archive[Symbol.asyncIterator]();
  const head: Uint8Array[] = [];
  for (let size = 0; size <= CHANNEL_BYTES.in;) {
    const { done, value } = await rest.next();
    if (done) {
      const unpacked = await channel.run(
        `${OWN_TOOLS}; cd ${quote(dir)} && ${GNU_TAR} -xpf -`,
        Buffer.concat(head),
        signal,
      );
      return unpacked ? undefined : Readable.from(head);
    }
    head.push(value);
    size += value.length;
  }
  return (async function* () {
    yield* head;
    yield* { [Symbol.asyncIterator]: () => rest };
  })();
}

/** Undefined says nothing about the path: it may be missing, large, or closed to the sandbox's user. */
export async function tryDownload(
  channel: Channel,
  path: string,
  signal: AbortSignal,
): Promise<Bytes | undefined> {
  const { dir, base } = posix.parse(path);
  if (!base) return undefined;
  const tar = `${GNU_TAR} --no-unquote -cf - -- ${quote(base)} || echo failed >&2`;
  const script = `${OWN_TOOLS}; cd ${quote(dir)} && { ${tar}; } | head -c ${DOWNLOAD_BYTES}`;
  const output = await channel.run(script, undefined, signal);
  const whole = output && !output.stderr.length && output.stdout.length < DOWNLOAD_BYTES;
  return whole ? Readable.from([output.stdout]) : undefined;
}

import { Buffer } from "node:buffer";
import tar from "tar-stream";
import type { Bytes } from "../../core/plugin.ts";
import { absent, type Api, Refusal } from "./api.ts";
import { withContainer } from "./container.ts";
import { IMAGE_LABEL } from "./image_store.ts";

/** For each platform, its ELF machine number and the machine code of `exit(0)`. */
const EXIT = {
  // xor edi, edi; mov eax, 60; syscall
  "linux/amd64": { machine: 62, code: "31ffb83c0000000f05" },
  // mov x0, #0; mov x8, #93; svc #0
  "linux/arm64": { machine: 183, code: "000080d2a80b80d2010000d4" },
};
export type Platform = keyof typeof EXIT;
export const PLATFORMS = Object.keys(EXIT) as Platform[];
export const EMULATION_REMEDY =
  "install qemu-user-static on the engine's machine, or use an engine of that platform";

/** The smallest static program: a header, one segment that maps the whole file, and the code. */
function program(platform: Platform): Buffer {
  const [base, headerBytes, segmentBytes] = [0x400000, 64, 56];
  const { machine, code } = EXIT[platform];
  const file = Buffer.concat([Buffer.alloc(headerBytes + segmentBytes), Buffer.from(code, "hex")]);
  file.write("\x7fELF\x02\x01\x01");
  const header = {
    type: [16, 2],
    machine: [18, machine],
    version: [20, 1],
    entry: [24, base + 120],
    segments: [32, 64],
  };
  const sizes = { header: [52, headerBytes], segment: [54, segmentBytes], count: [56, 1] };
  const segment = { load: [64, 1], readAndExecute: [68, 5], address: [80, base], align: [112, 0x10000] };
  const lengths = { inFile: [96, file.length], inMemory: [104, file.length] };
  for (const [at, value] of [header, sizes, segment, lengths].flatMap(Object.values)) {
    file.writeUInt32LE(value, at);
  }
  return file;
}

/** Runs such a program, which works for any engine and needs no registry. Returns why it failed, if it did. */
export async function tryPlatform(api: Api, platform: Platform): Promise<string | undefined> {
  const archive = tar.pack();
  archive.entry({ name: "exit", mode: 0o755 }, program(platform));
  archive.finalize();
  const query = { fromSrc: "-", platform, changes: `LABEL ${IMAGE_LABEL}=probe` };
  const image = await api.importImage({ query, archive: archive as Bytes });
  try {
    const settings = {
      Image: image,
      Entrypoint: ["/exit"],
      User: "1000:1000",
      HostConfig: { NetworkMode: "none" },
    };
    return await withContainer(api, settings, async (id) => {
      await api.json("POST", `/containers/${id}/start`);
      const { StatusCode } = await api.json<{ StatusCode: number }>("POST", `/containers/${id}/wait`);
      return StatusCode === 0 ? undefined : `a program for it exits with ${StatusCode}`;
    });
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    throw error;
  } finally {
    await api.json("DELETE", `/images/${image}`).catch(absent);
  }
}

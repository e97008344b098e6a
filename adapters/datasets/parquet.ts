/** Rows of a Parquet file, which is how Hugging Face publishes a dataset. One row group is in memory at a time. */
import { type FileHandle, open } from "node:fs/promises";
import { brotliDecompressSync, gunzipSync, zstdDecompressSync } from "node:zlib";
import {
  type AsyncBuffer,
  type Compressors,
  parquetMetadataAsync,
  parquetReadObjects,
  snappyUncompress,
} from "hyparquet";
import { Fault, messageOf } from "../../core/fault.ts";
import { MIB } from "../formats/document.ts";
import type { JsonRecord } from "../formats/json_records.ts";
import { checkPages } from "./parquet_pages.ts";

const MAX_GROUP_BYTES = 2048 * MIB;
const MAX_PAGE_BYTES = 512 * MIB;
const MAX_FOOTER_BYTES = 4 * MIB;
const MAX_GROUP_ROWS = 2_000_000;
const MAX_GROUP_VALUES = 100_000_000;

function tooLarge(file: string): Fault {
  const limits = `${
    MAX_GROUP_BYTES / MIB
  } MiB, ${MAX_GROUP_ROWS} rows or ${MAX_GROUP_VALUES} values, or a page of more than ${
    MAX_PAGE_BYTES / MIB
  } MiB`;
  return new Fault(
    "too_large",
    `${file} has a row group of more than ${limits}; write it with smaller groups`,
  );
}

/** Gives no more than `most` bytes in all. */
function bufferOf(handle: FileHandle, byteLength: number, most: number, refusal: () => Fault): AsyncBuffer {
  async function read(start: number, end: number): Promise<ArrayBuffer> {
    const size = Math.min(end, byteLength) - start;
    if (!(start >= 0 && size >= 0)) throw new Error("a part of it lies outside the file");
    if ((most -= size) < 0) throw refusal();
    const bytes = new Uint8Array(size);
    await handle.read(bytes, 0, size, start);
    return bytes.buffer;
  }
  return {
    byteLength,
    slice(start, end = byteLength) {
      const bytes = read(start, end);
      // The library fetches ahead, and never awaits what a damaged file turns out not to need.
      bytes.catch(() => {});
      return bytes;
    },
  };
}

/** A page says how large it will be, which the file's own summary need not agree with. */
function compressorsFor(file: string): Compressors {
  let left = MAX_GROUP_BYTES;
  const bounded =
    (unpack: (input: Uint8Array, size: number) => Uint8Array) => (input: Uint8Array, size: number) => {
      if ((left -= size) < 0 || size > MAX_PAGE_BYTES) throw tooLarge(file);
      return unpack(input, size);
    };
  const zlib = (unpack: (input: Uint8Array, options: { maxOutputLength: number }) => Uint8Array) =>
    bounded((input, size) => unpack(input, { maxOutputLength: size + 1 }));
  return {
    GZIP: zlib(gunzipSync),
    BROTLI: zlib(brotliDecompressSync),
    ZSTD: zlib(zstdDecompressSync),
    SNAPPY: bounded((input, size) => {
      const output = new Uint8Array(size);
      snappyUncompress(input, output);
      return output;
    }),
  };
}

export async function* readParquetRecords(file: string): AsyncGenerator<JsonRecord> {
  const handle = await open(file);
  const damaged = (error: unknown): never => {
    if (error instanceof Fault) throw error;
    const problem = `${file} cannot be read as Parquet (${messageOf(error)})`;
    throw new Fault("invalid_parquet", `${problem}; download it again, or export it as JSONL`);
  };
  try {
    const { size } = await handle.stat();
    const groupBuffer = () => bufferOf(handle, size, MAX_GROUP_BYTES, () => tooLarge(file));
    const footer = bufferOf(
      handle,
      size,
      MAX_FOOTER_BYTES,
      () =>
        new Fault(
          "too_large",
          `${file} has a footer of more than ${MAX_FOOTER_BYTES / MIB} MiB; write it with fewer row groups`,
        ),
    );
    const metadata = await parquetMetadataAsync(footer).catch(damaged);
    let rowStart = 0;
    for (const { num_rows, total_byte_size, columns } of metadata.row_groups) {
      const values = columns.reduce((sum, { meta_data }) => sum + Number(meta_data?.num_values ?? 0), 0);
      if (num_rows > MAX_GROUP_ROWS || total_byte_size > MAX_GROUP_BYTES || values > MAX_GROUP_VALUES) {
        throw tooLarge(file);
      }
      const rowEnd = rowStart + Number(num_rows);
      const checked = groupBuffer();
      for (const { meta_data } of columns) await checkPages(checked, meta_data!).catch(damaged);
      const request = { file: groupBuffer(), metadata, rowStart, rowEnd, compressors: compressorsFor(file) };
      const rows = await parquetReadObjects(request).catch(damaged);
      yield* rows.map((value, at) => ({ value, where: `${file}, row ${rowStart + at}` }));
      rowStart = rowEnd;
    }
  } finally {
    await handle.close();
  }
}

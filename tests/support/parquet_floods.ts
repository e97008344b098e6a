/** Small Parquet files that promise a great deal, written field by field in Thrift's compact protocol. */
import { Buffer } from "node:buffer";
import { gzipSync } from "node:zlib";

type Value = number | bigint | string | Value[] | { [field: number]: Value };

function varint(value: bigint): number[] {
  return value < 128n ? [Number(value)] : [Number(value & 127n) | 128, ...varint(value >> 7n)];
}

const typeOf = (value: Value) =>
  Array.isArray(value) ? 9 : { number: 5, bigint: 6, string: 8 }[typeof value as string] ?? 12;

function thrift(value: Value): number[] {
  if (typeof value === "string") return [...varint(BigInt(value.length)), ...Buffer.from(value)];
  if (typeof value !== "object") return varint(BigInt(value) * 2n);
  if (Array.isArray(value)) {
    return [0xf0 | typeOf(value[0] ?? {}), ...varint(BigInt(value.length))].concat(value.flatMap(thrift));
  }
  return Object.entries(value).flatMap(([field, own]) =>
    [typeOf(own), ...thrift(Number(field))].concat(thrift(own))
  ).concat(0);
}

function file(pages: Buffer, footer: Buffer): Buffer {
  const length = Buffer.alloc(4);
  length.writeUInt32LE(footer.length);
  return Buffer.concat([Buffer.from("PAR1"), pages, footer, length, Buffer.from("PAR1")]);
}

/** One required column of text. The summary says `rows`, whatever the page says. */
function oneColumn(
  { rows, pageRows, size, page }: { rows: number; pageRows: number; size: number; page: Buffer },
): Buffer {
  const header = thrift({ 1: 0, 2: size, 3: page.length, 5: { 1: pageRows, 2: 0, 3: 3, 4: 3 } });
  const pages = Buffer.concat([Buffer.from(header), page]);
  const [count, bytes] = [BigInt(rows), BigInt(pages.length)];
  const column = { 2: 4n, 3: { 1: 6, 2: [0], 3: ["a"], 4: 2, 5: count, 6: bytes, 7: bytes, 9: 4n } };
  const schema = [{ 4: "root", 5: 1 }, { 1: 6, 3: 0, 4: "a", 6: 0 }];
  return file(
    pages,
    Buffer.from(thrift({ 1: 1, 2: schema, 3: count, 4: [{ 1: [column], 2: bytes, 3: count }] })),
  );
}

/** Its column has neither offset nor size, so the bytes that are fetched ahead for it are never asked for. */
export function columnWithoutPlace(): Buffer {
  const column = { 2: 4n, 3: { 1: 6, 2: [0], 3: ["a"], 4: 0, 5: 1n, 6: 1n } };
  const schema = [{ 4: "root", 5: 1 }, { 1: 6, 3: 0, 4: "a", 6: 0 }];
  return file(
    Buffer.alloc(8),
    Buffer.from(thrift({ 1: 1, 2: schema, 3: 1n, 4: [{ 1: [column], 2: 1n, 3: 1n }] })),
  );
}

const zeros = (mebibytes: number) => Buffer.concat(Array(mebibytes).fill(gzipSync(Buffer.alloc(2 ** 20))));

export const PARQUET_FLOODS: Record<string, () => Buffer> = {
  "a page that unpacks to 1.5 GiB": () =>
    oneColumn({ rows: 1, pageRows: 1, size: 1536 * 2 ** 20, page: zeros(1536) }),
  "a billion rows": () => oneColumn({ rows: 1e9, pageRows: 1e9, size: 2 ** 20, page: zeros(1) }),
  "a page that hides a billion rows": () =>
    oneColumn({ rows: 1, pageRows: 1e9, size: 2 ** 20, page: zeros(1) }),
  "100,000 levels": () => {
    const schema = [...Array(1e5).fill({ 3: 0, 4: "a", 5: 1 }), { 1: 6, 3: 0, 4: "a" }];
    return file(Buffer.alloc(0), Buffer.from(thrift({ 1: 1, 2: schema, 3: 0n, 4: [] })));
  },
  "a list of 50 million in its footer": () =>
    file(
      Buffer.alloc(0),
      Buffer.concat([Buffer.from([0x29, 0xfc, ...varint(50_000_000n)]), Buffer.alloc(5e7 + 1)]),
    ),
};

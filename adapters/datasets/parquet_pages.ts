/** Checks what the Parquet library takes on trust: a page header that lacks a count sends it round a loop for ever. */
import type { AsyncBuffer, ColumnMetaData } from "hyparquet";
import { parquetHeader } from "hyparquet/src/column.js";

const isCount = (value: unknown): boolean => Number.isInteger(value) && (value as number) >= 0;

export async function checkPages(file: AsyncBuffer, column: ColumnMetaData): Promise<void> {
  const start = Number(column.dictionary_page_offset || column.data_page_offset);
  const view = new DataView(await file.slice(start, start + Number(column.total_compressed_size)));
  const reader = { view, offset: 0 };
  while (reader.offset < view.byteLength - 1) {
    const page = parquetHeader(reader);
    const v2 = page.data_page_header_v2;
    const counts = [
      page.compressed_page_size,
      page.uncompressed_page_size,
      (v2 ?? page.data_page_header ?? page.dictionary_page_header)?.num_values,
      ...v2
        ? [v2.num_nulls, v2.num_rows, v2.definition_levels_byte_length, v2.repetition_levels_byte_length]
        : [],
    ];
    if (!counts.every(isCount)) throw new Error(`a page of ${column.path_in_schema.join(".")} is damaged`);
    reader.offset += page.compressed_page_size;
  }
}

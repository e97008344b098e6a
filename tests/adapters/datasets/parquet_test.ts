import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readParquetRecords } from "../../../adapters/datasets/parquet.ts";
import { folder, ROOT } from "../../support/cli.ts";
import { columnWithoutPlace } from "../../support/parquet_floods.ts";

Deno.test("a column that lies nowhere is a fault, and leaves no rejection to end the program", async () => {
  using dir = folder({ "rows.parquet": columnWithoutPlace() });
  await assert.rejects(Array.fromAsync(readParquetRecords(join(dir.path, "rows.parquet"))), {
    code: "invalid_parquet",
    message: /lies outside the file/,
  });
});

Deno.test("a page whose header lacks a count is a fault, and no endless loop", async () => {
  const bytes = readFileSync(join(ROOT, "tests/support/rows.parquet"));
  // The tag of num_rows in one page's header.
  bytes[1908] = 0xf2;
  using dir = folder({ "rows.parquet": bytes });
  await assert.rejects(Array.fromAsync(readParquetRecords(join(dir.path, "rows.parquet"))), {
    code: "invalid_parquet",
    message: /a page of .* is damaged/,
  });
});

import assert from "node:assert/strict";
import { join } from "node:path";
import { readParquetRecords } from "../../../adapters/datasets/parquet.ts";
import { folder } from "../../support/cli.ts";
import { columnWithoutPlace } from "../../support/parquet_floods.ts";

Deno.test("a column that lies nowhere is a fault, and leaves no rejection to end the program", async () => {
  using dir = folder({ "rows.parquet": columnWithoutPlace() });
  await assert.rejects(Array.fromAsync(readParquetRecords(join(dir.path, "rows.parquet"))), {
    code: "invalid_parquet",
    message: /lies outside the file/,
  });
});

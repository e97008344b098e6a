import stringWidth from "string-width";
import { visible } from "./terminal.ts";

/** Aligned columns, one line a row. Numbers are set to the right. An empty header is left out. */
export function table(header: string[], rows: (string | number)[][]): string {
  const all = header.length ? [header, ...rows] : rows;
  const cells = all.map((row) => row.map((cell) => visible(String(cell).replace(/\r?\n|\t/g, " "))));
  const widths: number[] = [];
  for (const row of cells) {
    row.forEach((cell, at) => widths[at] = Math.max(widths[at] ?? 0, stringWidth(cell)));
  }
  const numeric = widths.map((_, at) => rows.length > 0 && rows.every((row) => typeof row[at] === "number"));
  return cells.map((row) =>
    row.map((cell, at) => {
      const padding = " ".repeat(widths[at] - stringWidth(cell));
      return numeric[at] ? padding + cell : cell + padding;
    }).join("  ").trimEnd()
  ).join("\n");
}

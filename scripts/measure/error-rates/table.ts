import { percent } from "../../../lib/text/wording.js";
import { blockMarkdown } from "../../../reports/markdown.js";

/** Prints a markdown table whose numbers are shares. */
export function showTable(title: string, headers: string[], rows: (string | number)[][]): void {
  const cells = rows.map((row) => row.map((cell) => (typeof cell === "number" ? percent(cell) : cell)));
  console.log(`${title}\n\n${blockMarkdown({ kind: "table", headers, rows: cells })}\n`);
}

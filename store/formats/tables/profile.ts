import { kindOf } from "./cells.js";
import type { Table } from "./table.js";

/** What a column holds, for a table whose headers do not say. */
export interface ColumnProfile {
  index: number;
  header: string;
  /** Scores lie between 0 and 1. A column of outcomes may have a few stray words, which reading it will name. */
  holds: "outcomes" | "scores" | "numbers" | "text" | "nothing";
  /** Counted up to `MAX_DISTINCT`. */
  distinct: number;
  hasGaps: boolean;
  /** Whether every value is short enough to be a name. */
  isShort: boolean;
  example: string;
}

export interface TableProfile {
  rows: number;
  columns: ColumnProfile[];
}

export const MAX_DISTINCT = 1000;
const MAX_NAME_CHARACTERS = 200;

function emptyTally() {
  const kinds = { blank: 0, outcome: 0, number: 0, text: 0 };
  return { kinds, values: new Set<string>(), filled: 0, isShort: true, isWithinOne: true };
}

function contentOf({ kinds, isWithinOne }: ReturnType<typeof emptyTally>): ColumnProfile["holds"] {
  if (kinds.number === 0 && kinds.outcome > kinds.text) return "outcomes";
  if (kinds.text > 0) return "text";
  if (kinds.number === 0) return "nothing";
  return isWithinOne ? "scores" : "numbers";
}

export async function profileOf(table: Table): Promise<TableProfile> {
  const tallies = table.headers.map(emptyTally);
  let rows = 0;
  await table.scan((cells) => {
    rows += 1;
    for (const [index, tally] of tallies.entries()) {
      const text = String(cells[index] ?? "").trim();
      if (text === "") continue;
      const start = text.slice(0, MAX_NAME_CHARACTERS);
      const kind = kindOf(start);
      tally.kinds[kind] += 1;
      tally.filled += 1;
      tally.isShort &&= start === text && !text.includes("\n");
      tally.isWithinOne &&= kind !== "number" || /^0?[.,]\d+$|%$/.test(text);
      if (tally.values.size < MAX_DISTINCT) tally.values.add(start);
    }
  });
  const columns = tallies.map((tally, index) => ({
    index,
    header: table.headers[index] ?? "",
    holds: contentOf(tally),
    distinct: tally.values.size,
    hasGaps: tally.filled < rows,
    isShort: tally.isShort,
    example: [...tally.values][0] ?? "",
  }));
  return { rows, columns };
}

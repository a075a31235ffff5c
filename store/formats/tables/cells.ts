import { InputError } from "../../../lib/errors.js";
import { type DecimalMark, type NumberStyle, parseNumber } from "./numbers.js";
import { unguardText } from "./text-guard.js";

export type Cell = string | number | boolean | null | undefined;

/** Reads the cells of one column. `row` is for messages. */
export interface ColumnReader {
  style: NumberStyle;
  /** The distinct texts so far, by how they were written. */
  labels: ReadonlyMap<string, string>;
  /** How many cells `any` has found to be numbers, and how many text. */
  counts: { numbers: number; texts: number };
  label(cell: Cell): string | null;
  truth(cell: Cell, row: number): boolean | null;
  number(cell: Cell, row: number): number | null;
  /** A number that cannot be negative. */
  amount(cell: Cell, row: number): number | null;
  /** Whatever the cell holds, with booleans as 0 and 1. */
  any(cell: Cell, row: number): number | string | null;
  refuse(cell: Cell, row: number, problem: string): never;
}

function meanings(yes: string, no: string): [string, boolean][] {
  return [yes, no].flatMap((words) => words.split(" ").map((word): [string, boolean] => [word, words === yes]));
}

/** With Excel's words in German, French, Spanish, Italian, Portuguese and Dutch. */
const BOOLEANS = new Map(
  meanings("true yes on wahr vrai verdadero vero verdadeiro waar", "false no off falsch faux falso onwaar"),
);
const OUTCOMES = new Map([
  ...BOOLEANS,
  ...meanings(
    "1 t y pass passed success succeeded resolved solved correct ok ✓ ✔ ✅",
    "0 f n fail failed failure unresolved unsolved incorrect ✗ ✘ ❌",
  ),
]);
const UNKNOWN = new Set(["", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "-", "–", "—"]);
const NO_VERDICT = new Set(["none", "ungraded", "unscored", "error", "errored", "skipped"]);
const DOLLARS = /^(?:US)?\$\s*|^USD\s*|(?<!\s)\s*(?:\$|USD)$/i;
/** Digits that a number would not give back: a leading zero, or more than a double holds. */
const IDENTIFIER = /^(0\d+|\d{16,})$/;

/** What a cell holds, as far as that shows without its column. "blank" includes the words for no verdict. */
export function kindOf(cell: Cell): "blank" | "outcome" | "number" | "text" {
  const word = String(cell ?? "")
    .trim()
    .toLowerCase();
  if (UNKNOWN.has(word) || NO_VERDICT.has(word)) return "blank";
  if (OUTCOMES.has(word) || /^[01][.,]0+$/.test(word)) return "outcome";
  return Number.isNaN(parseNumber(word, { mark: ".", proven: new Set(), ambiguous: null }, 0)) ? "text" : "number";
}

export function columnReader(column: {
  /** Names the file and the row. */
  place: (row: number) => string;
  header: string;
  mark: DecimalMark;
  /** Cells of CSV text, which may be padded or guarded. */
  delimited: boolean;
}): ColumnReader {
  const style: NumberStyle = { mark: column.mark, proven: new Set(), ambiguous: null };
  // One string for each distinct label, however many rows have it.
  const labels = new Map<string, string>();
  const counts = { numbers: 0, texts: 0 };

  function refuse(cell: Cell, row: number, problem: string): never {
    const shown = JSON.stringify(String(cell ?? "").slice(0, 60));
    throw new InputError(`${column.place(row)}, column "${column.header}": ${shown} ${problem}`);
  }

  function label(cell: Cell): string | null {
    if (cell === undefined || cell === null || cell === "") return null;
    const raw = String(cell);
    let text = labels.get(raw);
    if (text === undefined) {
      text = column.delimited ? unguardText(raw) : raw;
      labels.set(raw, text);
    }
    return text === "" ? null : text;
  }

  function numberIn(text: string, row: number): number {
    const value = parseNumber(text, style, row);
    return Number.isNaN(value) ? parseNumber(text.replace(DOLLARS, ""), style, row) : value;
  }

  function number(cell: Cell, row: number): number | null {
    if (cell === undefined || cell === null || cell === "") return null;
    if (typeof cell !== "string") return Number.isFinite(Number(cell)) ? Number(cell) : null;
    const text = cell.trim();
    const value = numberIn(text, row);
    if (Number.isFinite(value)) return value;
    if (UNKNOWN.has(text.toLowerCase()) || text.toLowerCase() === "none") return null;
    return refuse(cell, row, "is not a number. Write one with no unit, or leave the cell empty if it is unknown.");
  }

  function amount(cell: Cell, row: number): number | null {
    const value = number(cell, row);
    return value !== null && value < 0 ? refuse(cell, row, "is negative. Leave an unknown value empty.") : value;
  }

  function truth(cell: Cell, row: number): boolean | null {
    if (cell === undefined || cell === null) return null;
    if (typeof cell === "boolean") return cell;
    const word = String(cell).trim().toLowerCase();
    const known = OUTCOMES.get(word);
    if (known !== undefined) return known;
    if (UNKNOWN.has(word) || NO_VERDICT.has(word)) return null;
    const value = /^[01][.,]0+$/.test(word) ? Number(word[0]) : parseNumber(word, style, row);
    if (value === 0 || value === 1) return value === 1;
    const fix = Number.isNaN(value)
      ? "Write 1 or 0, true or false, yes or no, pass or fail; or leave the cell empty if it is unknown."
      : `If the column holds scores, read it with --column reward=${column.header}.`;
    return refuse(cell, row, `is neither a pass nor a failure. ${fix}`);
  }

  function any(cell: Cell, row: number): number | string | null {
    const value = numberOrText(cell, row);
    if (value !== null) counts[typeof value === "number" ? "numbers" : "texts"] += 1;
    return value;
  }

  function numberOrText(cell: Cell, row: number): number | string | null {
    if (typeof cell !== "string" || cell === "") return number(cell, row);
    const text = cell.trim();
    const value = IDENTIFIER.test(text) && String(Number(text)) !== text ? Number.NaN : numberIn(text, row);
    if (Number.isFinite(value)) return value;
    const word = text.toLowerCase();
    if (UNKNOWN.has(word)) return null;
    return BOOLEANS.has(word) ? Number(BOOLEANS.get(word)) : label(cell);
  }

  return { style, labels, counts, label, truth, number, amount, any, refuse };
}

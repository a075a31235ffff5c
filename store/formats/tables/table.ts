import type { TrialRow } from "../../../analysis/rows.js";
import { InputError } from "../../../lib/errors.js";
import { type ColumnType, emptyRow, NO_EXTRA, passedBy, ROW_COLUMNS, type RowField, setField } from "../../columns.js";
import { agentSetup } from "../agent-setup.js";
import { armSetups } from "../arm-labels.js";
import { blankDetails, type ReadOptions, type Results, UNKNOWN_MODEL, UNNUMBERED } from "../results.js";
import { discardedScores, isInfrastructureError, markUngraded } from "../tools/infrastructure-errors.js";
import { type Cell, type ColumnReader, columnReader } from "./cells.js";
import { type Columns, type Field, findColumns, TABLE_COLUMNS } from "./columns.js";
import { type DecimalMark, settleMark } from "./numbers.js";
import { isoTime } from "./times.js";
import { warningsAbout } from "./warnings.js";

/** A table in any format. */
export interface Table {
  format: string;
  path: string;
  headers: string[];
  /** Null where cells have types of their own. */
  delimiter: string | null;
  /** What the numbers given to `take` count. */
  unit: "row" | "line";
  /** Passes on each record in order, and returns warnings. It may be called again. */
  scan(take: (cells: Cell[], row: number) => void): Promise<string[]>;
}

const VERSION_COLUMN = /^(?:harness|agent|scaffold)[\W_]?(?:version|hash)$/i;
const DETAILS = ["trial", "started_at", "tests_passed", "tests_failed"] as const;

/** The rows of an outcome table, their repeats not yet numbered. It must have passed `withTrialColumns`. */
export async function readTable(table: Table, options: ReadOptions): Promise<Results> {
  const columns = findColumns(table.headers, options, table.path);
  const first = await readOnce(table, columns, options, []);
  // Whether 1.234 means 1234 may show only in a later row. A second read is rarely needed, and avoids keeping the text
  // in memory.
  const marks = settleMarks(first.readers, columns, table);
  return marks.includes(",") ? (await readOnce(table, columns, options, marks)).results : first.results;
}

function settleMarks(readers: ColumnReader[], { at }: Columns, { delimiter }: Table): DecimalMark[] {
  const proven = new Set(readers.flatMap(({ style }) => [...style.proven]));
  return readers.map(({ style, refuse }, index) => {
    if (!style.ambiguous) return ".";
    const isCount = TABLE_COLUMNS.some(({ name, type }) => type === "count" && at[name] === index);
    const { text, row } = style.ambiguous;
    const spellings = `${text.replace(/[.,]/, "")} or ${text.replace(",", ".")}0`;
    return (
      settleMark(style, { isCount, proven, delimiter }) ??
      refuse(text, row, `could be ${spellings}. Save the table with one decimal mark and no thousands separators.`)
    );
  });
}

async function readOnce(
  table: Table,
  columns: Columns,
  options: ReadOptions,
  marks: DecimalMark[],
): Promise<{ results: Results; readers: ColumnReader[] }> {
  const place = (row: number): string => `${table.path}, ${table.unit} ${row}`;
  const readers = columns.headers.map((header, index) =>
    columnReader({ place, header, mark: marks[index] ?? ".", delimited: table.delimiter !== null }),
  );
  const bind: Bind = (field, read) => {
    const index = columns.at[field];
    const reader = index === undefined ? undefined : readers[index];
    return reader && index !== undefined ? (cells, row) => read(reader, cells[index], row) : () => null;
  };
  const rowOf = rowReader(bind, columns, extraReader(columns, readers), options, place);
  const id = bind("trial", label);
  const startedAt = bind("started_at", (_, cell) => (typeof cell === "string" && cell !== "" ? cell : null));
  const testsPassed = bind("tests_passed", amount);
  const testsFailed = bind("tests_failed", amount);
  const hasDetails = DETAILS.some((field) => columns.at[field] !== undefined);

  const rows: TrialRow[] = [];
  const rawDetails: [string | null, string | null, number | null, number | null][] = [];
  const status = bind("status", label);
  const discarded: TrialRow[] = [];
  const versionAt = columns.extra.find((index) => VERSION_COLUMN.test(columns.headers[index] ?? ""));
  // As text, since the versions 1.1 and 1.10 are one number.
  const versions: (string | null)[] = [];
  const warnings = await table.scan((cells, row) => {
    const trial = rowOf(cells, row);
    rows.push(trial);
    if (versionAt !== undefined) versions.push(String(cells[versionAt] ?? "").trim());
    // Our own exports have a status, which has already weighed the error.
    if (isFailedByInfrastructure(trial) && status(cells, row) === null) discarded.push(trial);
    if (hasDetails)
      rawDetails.push([id(cells, row), startedAt(cells, row), testsPassed(cells, row), testsFailed(cells, row)]);
  });
  if (rows.length === 0) throw new InputError(`${table.path} has a header but no rows.`);
  discarded.forEach(markUngraded);
  warnings.push(...discardedScores(discarded));
  const odd = rawDetails.find(([, time]) => time !== null && isoTime(time) === null);
  if (odd)
    warnings.push(`${table.path}: start times such as "${odd[1]}" are left out. Write them as 2026-01-31T09:30Z.`);

  const above = columns.at.passed === undefined ? rows.find(({ reward }) => (reward ?? 0) > 1) : undefined;
  if (above) {
    warnings.push(
      `${table.path} has rewards above 1, such as ${above.reward}, and each reward of 1 or more counts as a pass. ` +
        'If they are on another scale, add a "passed" column.',
    );
  }
  warnings.push(...warningsAbout(columns, readers).map((warning) => `${table.path}: ${warning}`));

  const details: Results["details"] = async (index) => {
    const raw = rawDetails[index];
    if (!raw) return blankDetails();
    return { id: raw[0], startedAt: isoTime(raw[1]), testsPassed: raw[2], testsFailed: raw[3], events: [] };
  };
  return { results: { format: table.format, rows, setups: setupsOf(rows, versions), warnings, details }, readers };
}

function isFailedByInfrastructure({ passed, error, stopReason }: TrialRow): boolean {
  return passed === false && (isInfrastructureError(error) || isInfrastructureError(stopReason));
}

function setupsOf(rows: TrialRow[], versions: (string | null)[]): Results["setups"] {
  const setups = new Map([...new Set(versions)].map((version) => [version, agentSetup(version)]));
  return armSetups(
    rows,
    versions.map((version) => setups.get(version)),
  );
}

type FromCells<Value> = (cells: Cell[], row: number) => Value;
type ReadCell<Value> = (reader: ColumnReader, cell: Cell, row: number) => Value;
/** Ties a way of reading to a field's column. A field that the table lacks reads as null. */
type Bind = <Value>(field: Field, read: ReadCell<Value>) => FromCells<Value | null>;

const label: ReadCell<string | null> = (reader, cell) => reader.label(cell);
const amount: ReadCell<number | null> = (reader, cell, row) => reader.amount(cell, row);
const splitName: ReadCell<string | null> = (reader, cell) => {
  const name = reader.label(cell);
  return name?.toLowerCase() === "holdout" ? "holdout" : name;
};
const repeatNumber: ReadCell<number | null> = (reader, cell, row) => {
  const value = reader.amount(cell, row);
  return value === null || Number.isInteger(value) ? value : reader.refuse(cell, row, "is not a whole number.");
};

const READ_BY_TYPE: Record<ColumnType, ReadCell<unknown>> = {
  text: label,
  boolean: (reader, cell, row) => reader.truth(cell, row),
  count: amount,
  amount,
  number: (reader, cell, row) => reader.number(cell, row),
};
const READ_BY_FIELD: Partial<Record<RowField, ReadCell<unknown>>> = { split: splitName, repeat: repeatNumber };

function rowReader(
  bind: Bind,
  { at }: Columns,
  extra: FromCells<TrialRow["extra"]>,
  options: ReadOptions,
  place: (row: number) => string,
): FromCells<TrialRow> {
  const task = bind("task", label);
  const harness = bind("harness", label);
  const status = bind("status", label);
  const others = ROW_COLUMNS.filter(({ name }) => name !== "task" && name !== "harness" && at[name] !== undefined).map(
    ({ field, name, type }) => ({ field, read: bind(name, READ_BY_FIELD[field] ?? READ_BY_TYPE[type]) }),
  );
  const empty = (field: Field, row: number): never => {
    throw new InputError(`${place(row)}, column "${field}": the cell is empty. Fill it in, or remove the row.`);
  };
  return (cells, row) => {
    const trial = emptyRow();
    // Labels come first, so that a row of totals or a note is named as such.
    trial.task = task(cells, row) ?? empty("task", row);
    trial.harness = harness(cells, row) ?? options.harness ?? empty("harness", row);
    for (const { field, read } of others) setField(trial, field, read(cells, row));
    trial.model ??= options.model ?? UNKNOWN_MODEL;
    trial.repeat ??= UNNUMBERED;
    trial.passed = status(cells, row)?.toLowerCase() === "ungraded" ? null : (trial.passed ?? passedBy(trial.reward));
    trial.extra = extra(cells, row);
    return trial;
  };
}

/** Empty cells get no key: a row then reads back the same from an export that has other rows' columns too. */
function extraReader({ headers, extra }: Columns, readers: ColumnReader[]): FromCells<TrialRow["extra"]> {
  return (cells, row) => {
    let values: Record<string, number | string> | undefined;
    for (const index of extra) {
      const value = readers[index]?.any(cells[index], row) ?? null;
      if (value === null) continue;
      values ??= {};
      values[headers[index] ?? ""] = value;
    }
    return values ?? NO_EXTRA;
  };
}

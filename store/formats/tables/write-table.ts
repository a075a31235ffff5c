import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { InputError, messageOf } from "../../../lib/errors.js";
import type { ColumnType } from "../../columns.js";
import { type ParquetType, type Scalar, writeParquet } from "../../database/parquet.js";
import { TABLE_COLUMNS } from "./columns.js";
import { guardText } from "./text-guard.js";

/** Our columns have one type in every export, even where every value is null or happens to be whole. */
const PARQUET_TYPES: Record<ColumnType, ParquetType> = {
  text: "VARCHAR",
  boolean: "BOOLEAN",
  count: "BIGINT",
  amount: "DOUBLE",
  number: "DOUBLE",
};
const ROWS_PER_WRITE = 2000;

/** The columns are the keys of all the records, in the order of first appearance. */
export async function writeTable(
  records: Record<string, Scalar>[],
  format: "csv" | "parquet",
  path: string,
): Promise<void> {
  const keys = new Set<string>();
  for (const record of records) for (const key in record) keys.add(key);
  const headers = [...keys];
  if (headers.length === 0) throw new InputError(`There are no trials to write to ${path}.`);
  try {
    await mkdir(dirname(path), { recursive: true });
    if (format === "csv") return await writeFile(path, csvChunks(headers, records));
    const columns = headers.map((name) => ({ name, type: typeOf(name, records) }));
    await writeParquet(columns, cellsOf(headers, records), path);
  } catch (error) {
    throw new InputError(`${path} cannot be written: ${messageOf(error)}. Choose another --out.`, { cause: error });
  }
}

function cellOf(record: Record<string, Scalar>, header: string): Scalar {
  const cell = Object.hasOwn(record, header) ? (record[header] ?? null) : null;
  return typeof cell === "number" && !Number.isFinite(cell) ? null : cell;
}

function* cellsOf(headers: string[], records: Record<string, Scalar>[]): Generator<Scalar[]> {
  for (const record of records) yield headers.map((header) => cellOf(record, header));
}

function typeOf(header: string, records: Record<string, Scalar>[]): ParquetType {
  const column = TABLE_COLUMNS.find(({ name }) => name === header);
  const declaredType = column && PARQUET_TYPES[column.type];
  const values = records.map((record) => cellOf(record, header)).filter((cell) => cell !== null);
  if (values.length === 0) return declaredType ?? "VARCHAR";
  if (values.every((cell) => typeof cell === "boolean")) return "BOOLEAN";
  if (declaredType === "VARCHAR" || values.some((cell) => typeof cell !== "number")) return "VARCHAR";
  return declaredType !== "DOUBLE" && values.every(Number.isSafeInteger) ? "BIGINT" : "DOUBLE";
}

function* csvChunks(headers: string[], records: Record<string, Scalar>[]): Generator<string> {
  let lines = [csvLine(headers)];
  for (const cells of cellsOf(headers, records)) {
    if (lines.push(csvLine(cells)) < ROWS_PER_WRITE) continue;
    yield lines.join("");
    lines = [];
  }
  yield lines.join("");
}

function csvLine(cells: Scalar[]): string {
  const texts = cells.map((cell) => {
    if (typeof cell !== "string") return String(cell ?? "");
    const text = guardText(cell);
    // A spreadsheet may split at semicolons or tabs, which would start a new, unguarded cell.
    return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  });
  return `${texts.join(",")}\n`;
}

import type { DuckDBValueConverter, Json } from "@duckdb/node-api";
import { InputError, messageOf } from "../../lib/errors.js";
import { LIMITS, shownLimit } from "../../lib/input/limits.js";
import { withCurrent } from "./ingest.js";

export type QueryRow = Record<string, Json>;

/** DuckDB's own conversion writes big integers and decimals as strings, and times with no zone. */
async function jsonConverter(): Promise<DuckDBValueConverter<Json>> {
  const { DuckDBDecimalValue, DuckDBTimestampValue, JsonDuckDBValueConverter } = await import("@duckdb/node-api");
  return (value, type, converter) => {
    if (typeof value === "bigint") return Number(value);
    if (value instanceof DuckDBDecimalValue) return value.toDouble();
    if (value instanceof DuckDBTimestampValue && value.isFinite)
      return new Date(Number(value.micros / 1000n)).toISOString();
    return JsonDuckDBValueConverter(value, type, converter);
  };
}

function checkRows(rows: number): void {
  if (rows <= LIMITS.rows) return;
  throw new InputError(
    `The query gives more than the limit of ${shownLimit("rows")} rows. Add a LIMIT, or group them.`,
  );
}

/** Runs SQL on the store, which it cannot change. It works while a run is under way. */
export function queryStore(store: string, sql: string): Promise<QueryRow[]> {
  if (sql.trim() === "") throw new InputError('The query is empty. Try "FROM trials LIMIT 5".');
  return withCurrent(store, null, async (db) => {
    const converter = await jsonConverter();
    // Count the rows first, since a streamed result ends silently at an error. Only a single SELECT can be counted.
    const counted = await db
      .runAndReadAll(`SELECT count(*) FROM (FROM query($1) LIMIT ${LIMITS.rows + 1})`, [sql])
      .catch(() => null);
    checkRows(Number(counted?.getRows()[0]?.[0] ?? 0));
    const result = await db.runAndReadAll(sql).catch((error: unknown) => {
      throw new InputError(`${messageOf(error)}\nThe store is read-only here. Its views are trials and events.`);
    });
    checkRows(result.currentRowCount);
    return result.convertRowObjects(converter);
  });
}

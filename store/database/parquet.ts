import { mkdtemp, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { type Connection, sqlText, withConnection } from "./connection.js";

export type Scalar = string | number | boolean | null;
export type ParquetType = "VARCHAR" | "BOOLEAN" | "BIGINT" | "DOUBLE";

const NUMERIC = /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\))$/;

function quoted(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** `scratch` is a path that is free, and holds no character that DuckDB would take for a pattern. */
async function withDuckDb<Value>(use: (db: Connection, scratch: string) => Promise<Value>): Promise<Value> {
  const folder = await mkdtemp(join(tmpdir(), "harness-lab-parquet-"));
  const settings = { autoload_known_extensions: "false", temp_directory: folder };
  try {
    return await withConnection(settings, (db) => use(db, join(folder, "table.parquet")));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

interface Column {
  name: string;
  type: string;
}

function withParquet<Value>(
  source: string | Uint8Array,
  use: (db: Connection, path: string, columns: Column[]) => Promise<Value>,
): Promise<Value> {
  return withDuckDb(async (db, scratch) => {
    let path = scratch;
    if (typeof source !== "string") await writeFile(scratch, source);
    else if (/[*?[]/.test(resolve(source))) await symlink(resolve(source), scratch);
    else path = resolve(source);
    const described = await db.runAndReadAll("DESCRIBE FROM read_parquet($1, hive_partitioning = false)", [path]);
    const columns = described.getRows().map(([name, type]) => ({ name: String(name), type: String(type) }));
    return use(db, path, columns);
  });
}

/** `source` is a path, or the file's content. */
export function describeParquet(source: string | Uint8Array): Promise<{ headers: string[]; rows: number }> {
  return withParquet(source, async (db, path, columns) => {
    const counted = await db.runAndReadAll("SELECT sum(num_rows) FROM parquet_file_metadata($1)", [path]);
    return { headers: columns.map(({ name }) => name), rows: Number(counted.getRows()[0]?.[0]) };
  });
}

/** Passes on each row in order. Times, lists and other types that have no scalar arrive as text. */
export function scanParquet(source: string | Uint8Array, take: (cells: Scalar[]) => void): Promise<void> {
  return withParquet(source, async (db, path, columns) => {
    // Parsing one JSON text a row is far faster than the client's decoding of each cell.
    const row = `json_array(${columns.map(asScalar).join(", ")})::VARCHAR`;
    const result = await db.stream(`SELECT ${row} FROM read_parquet($1, hive_partitioning = false)`, [path]);
    for await (const chunk of result) {
      for (const json of chunk.getColumnValues(0)) take(JSON.parse(String(json)) as Scalar[]);
    }
  });
}

/** Every row as an object, with its lists and structures as they are. */
export function readParquetRecords(source: string | Uint8Array): Promise<unknown[]> {
  return withParquet(source, async (db, path) => {
    const query = "SELECT to_json(whole_row)::VARCHAR FROM read_parquet($1, hive_partitioning = false) whole_row";
    return (await db.runAndReadAll(query, [path])).getRows().map(([json]) => JSON.parse(String(json)));
  });
}

function asScalar({ name, type }: Column): string {
  const column = quoted(name);
  if (type === "BOOLEAN") return column;
  if (type === "TIMESTAMP WITH TIME ZONE") return `make_timestamp(epoch_us(${column}))::VARCHAR`;
  if (!NUMERIC.test(type)) return `${column}::VARCHAR`;
  // Through text, a 32-bit 0.1 stays 0.1.
  return `CASE WHEN isfinite(${column}::DOUBLE) THEN ${column}${type === "FLOAT" ? "::VARCHAR" : ""}::DOUBLE END`;
}

export function writeParquet(
  columns: { name: string; type: ParquetType }[],
  rows: Iterable<Scalar[]>,
  path: string,
): Promise<void> {
  return withDuckDb(async (db) => {
    await db.run(`CREATE TABLE out (${columns.map(({ type }, index) => `c${index} ${type}`).join(", ")})`);
    const appender = await db.createAppender("out");
    for (const cells of rows) {
      for (const [index, { type }] of columns.entries()) {
        const cell = cells[index] ?? null;
        if (cell === null) appender.appendNull();
        else if (type === "VARCHAR") appender.appendVarchar(String(cell).toWellFormed());
        else if (type === "BOOLEAN") appender.appendBoolean(cell === true);
        else if (type === "BIGINT") appender.appendBigInt(BigInt(cell));
        else appender.appendDouble(Number(cell));
      }
      appender.endRow();
    }
    appender.closeSync();
    const named = columns.map(({ name }, index) => `c${index} AS ${quoted(name)}`).join(", ");
    await db.run(`COPY (SELECT ${named} FROM out) TO ${sqlText(resolve(path))} (FORMAT parquet)`);
  });
}

import { renameSync, rmSync } from "node:fs";
import { databasePath } from "../paths.js";
import { type Connection, sqlText } from "./connection.js";
import { draftPath } from "./create.js";
import { inTransaction, WRITE_OPTIONS, withDatabase } from "./database.js";

/** What was learnt about a change outlives the run that measured it. */
const TABLES_OF_RUNS = `
  SELECT table_name FROM duckdb_columns() JOIN duckdb_tables() USING (database_name, table_name)
  WHERE database_name = 'store' AND column_name = 'run' AND table_name <> 'experience'`;

/**
 * DuckDB never gives space back, so the database is copied and the copy takes its place. Both files stay locked until
 * that is done, so that no other process writes to either meanwhile.
 */
async function compact(db: Connection, path: string): Promise<void> {
  const draft = draftPath(path);
  try {
    await db.run(`ATTACH ${sqlText(draft)} AS compacted (${WRITE_OPTIONS})`);
    await db.run("COPY FROM DATABASE store TO compacted; CHECKPOINT compacted; CHECKPOINT store");
    renameSync(draft, path);
    await db.run("USE memory; DETACH store; DETACH compacted");
  } finally {
    for (const file of [draft, `${draft}.wal`]) rmSync(file, { force: true });
  }
}

export function deleteRows(store: string, runs: readonly string[]): Promise<void> {
  return withDatabase(store, "write", async (db) => {
    const tables = (await db.runAndReadAll(TABLES_OF_RUNS)).getRows();
    await inTransaction(db, async () => {
      for (const [table] of tables) for (const run of runs) await db.run(`DELETE FROM ${table} WHERE run = $1`, [run]);
    });
    await compact(db, databasePath(store));
  });
}

/** Each run's share of the database's rows. */
export function rowShares(store: string): Promise<Map<string, number>> {
  const sql = `
    SELECT run, count(*) / sum(count(*)) OVER ()
    FROM (SELECT run FROM attempts UNION ALL SELECT run FROM attempt_events) GROUP BY run`;
  return withDatabase(store, "read", async (db) => {
    const rows = (await db.runAndReadAll(sql)).getRows();
    return new Map(rows.map(([run, share]) => [String(run), Number(share)]));
  });
}

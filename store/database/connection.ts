import type { DuckDBConnection } from "@duckdb/node-api";

export type Connection = DuckDBConnection;

export const loadDuckDb = (): Promise<typeof import("@duckdb/node-api")> => import("@duckdb/node-api");

export function sqlText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** Runs `use` on an empty database in memory, to which it may attach a file as `store`. Nothing is ever downloaded. */
export async function withConnection<Value>(
  settings: Record<string, string>,
  use: (db: Connection) => Promise<Value>,
): Promise<Value> {
  const { DuckDBInstance } = await loadDuckDb();
  const instance = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false", ...settings });
  const db = await instance.connect();
  try {
    return await use(db);
  } finally {
    // Detaching frees the file at once; closing waits for results that have yet to be collected.
    await db.run("USE memory; DETACH DATABASE IF EXISTS store").catch(() => {});
    db.closeSync();
    instance.closeSync();
  }
}

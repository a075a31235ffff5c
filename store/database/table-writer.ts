import type { Connection } from "./connection.js";

export type Cells = Record<string, string | number | boolean | null | undefined>;

export interface TableWriter {
  /** A column that is left out is null. */
  add(cells: Cells): void;
  close(): void;
}

/** Appends rows by column name. DuckDB's appender is about a hundred times as fast as INSERT. */
async function tableWriter(db: Connection, table: string): Promise<TableWriter> {
  const described = await db.runAndReadAll(`DESCRIBE ${table}`);
  const columns = described.getRows().map(([name, type]) => ({ name: String(name), whole: /INT/.test(String(type)) }));
  const appender = await db.createAppender(table);
  return {
    add(cells) {
      for (const { name, whole } of columns) {
        const cell = cells[name];
        if (typeof cell === "string") appender.appendVarchar(cell.toWellFormed());
        else if (typeof cell === "boolean") appender.appendBoolean(cell);
        else if (typeof cell === "number" && Number.isFinite(cell))
          appender.appendDouble(whole ? Math.round(cell) : cell);
        else appender.appendNull();
      }
      appender.endRow();
    },
    close: () => appender.closeSync(),
  };
}

/** Runs `work` with a writer for each table. They are flushed even if it throws, so that a rollback takes all. */
export async function withWriters<Name extends string>(
  db: Connection,
  tables: readonly Name[],
  work: (writers: Record<Name, TableWriter>) => Promise<void>,
): Promise<void> {
  const writers = {} as Record<Name, TableWriter>;
  for (const table of tables) writers[table] = await tableWriter(db, table);
  try {
    await work(writers);
  } finally {
    for (const table of tables) writers[table].close();
  }
}

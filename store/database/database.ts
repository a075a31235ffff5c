import { existsSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { InfrastructureError, messageOf } from "../../lib/errors.js";
import { refuseNewerFormat } from "../../lib/files/stored-files.js";
import { fullStore } from "../full-disk.js";
import { createStore, databasePath } from "../paths.js";
import { type Connection, sqlText, withConnection } from "./connection.js";
import { createAtomically } from "./create.js";
import { MIGRATIONS } from "./schema.js";

/** Pinned, so that upgrading DuckDB does not by itself change what we write. */
const STORAGE_VERSION = "v1.4.0";
/** A checkpoint rewrites the last row group, so a small one keeps a batch's cost flat as the store grows. */
const ROW_GROUP_SIZE = 8192;
export const WRITE_OPTIONS = `TYPE duckdb, STORAGE_VERSION '${STORAGE_VERSION}', ROW_GROUP_SIZE ${ROW_GROUP_SIZE}`;
const LOCK_TIMEOUT_MS = 120_000;

/** DuckDB's file lock belongs to the whole process, so callers within it queue on this promise. */
let lockQueue: Promise<unknown> = Promise.resolve();

async function attach(db: Connection, path: string, access: "read" | "write"): Promise<void> {
  const options = access === "read" ? "TYPE duckdb, READ_ONLY" : WRITE_OPTIONS;
  const fileId = (): number | undefined => statSync(path, { throwIfNoEntry: false })?.ino;
  const deadline = Date.now() + LOCK_TIMEOUT_MS;
  for (;;) {
    try {
      const opened = fileId();
      await db.run(`ATTACH ${sqlText(path)} AS store (${options}); USE store`);
      if (opened === undefined || opened === fileId()) return;
      // A compacted copy took the file's place while it was being opened.
      await db.run("USE memory; DETACH store");
    } catch (error) {
      const locked = /Could not set lock/.test(messageOf(error));
      if (!locked || Date.now() > deadline) {
        const fix = locked
          ? "Close the program that holds it."
          : "If it is damaged, move it away: runs are rebuilt from their journals.";
        throw new InfrastructureError("store", `Cannot open ${path}: ${messageOf(error)} ${fix}`);
      }
      await sleep(20 + Math.random() * 80);
    }
  }
}

export async function versionOf(db: Connection, path: string, latest: number): Promise<number> {
  const tables = await db.runAndReadAll(
    "FROM duckdb_tables() WHERE database_name = 'store' AND table_name = 'store_version'",
  );
  if (tables.currentRowCount === 0) return 0;
  const version = Number((await db.runAndReadAll("SELECT max(version) FROM store_version")).value(0, 0));
  refuseNewerFormat(path, version, latest);
  return version;
}

export async function inTransaction<Value>(db: Connection, work: () => Promise<Value>): Promise<Value> {
  await db.run("BEGIN");
  try {
    const value = await work();
    await db.run("COMMIT");
    return value;
  } catch (error) {
    await db.run("ROLLBACK").catch(() => {});
    throw error;
  }
}

async function migrate(db: Connection, version: number, migrations: readonly string[]): Promise<void> {
  if (version === migrations.length) return;
  await inTransaction(db, async () => {
    for (const step of migrations.slice(version)) await db.run(step);
    await db.run(`CREATE OR REPLACE TABLE store_version AS SELECT ${migrations.length} AS version`);
  });
}

/**
 * Opens the store for one batch or one query, because a writer locks out every other process. Waits for the lock, and
 * migrates an older store. A reader of a store that does not exist sees empty tables, and creates nothing.
 */
export function withDatabase<Value>(
  store: string,
  access: "read" | "write",
  work: (db: Connection) => Promise<Value>,
  migrations: readonly string[] = MIGRATIONS,
): Promise<Value> {
  const path = databasePath(store);
  const use = async (db: Connection): Promise<Value> => {
    const reattach = async (mode: "read" | "write"): Promise<void> => {
      await db.run("USE memory; DETACH store");
      await attach(db, path, mode);
    };
    try {
      if (access === "write") {
        createStore(store);
        await createAtomically(path, (draft) =>
          attach(db, draft, "write").then(() => db.run("USE memory; DETACH store")),
        );
      }
      if (access === "read" && !existsSync(path)) {
        await migrate(db, 0, migrations);
        return await work(db);
      }
      await attach(db, path, access);
      if ((await versionOf(db, path, migrations.length)) < migrations.length) {
        if (access === "read") await reattach("write");
        await migrate(db, await versionOf(db, path, migrations.length), migrations);
        if (access === "read") await reattach("read");
      }
      return await work(db);
    } catch (error) {
      throw fullStore(path, error) ?? error;
    }
  };
  return withDatabaseLock(() => withConnection({}, use));
}

export function withDatabaseLock<Value>(use: () => Promise<Value>): Promise<Value> {
  const result = lockQueue.then(use);
  lockQueue = result.catch(() => {});
  return result;
}

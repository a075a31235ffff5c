import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { InfrastructureError, InputError, messageOf } from "../../lib/errors.js";
import { databasePath } from "../paths.js";
import { type Connection, sqlText, withConnection } from "./connection.js";
import { versionOf, withDatabaseLock } from "./database.js";
import { MIGRATIONS } from "./schema.js";

export class StoreBusy extends InputError {}

/** Long enough to outlast a runner's batch. */
const TIMEOUT_MS = 3000;

async function attempt<Value>(
  db: Connection,
  path: string,
  work: (db: Connection) => Promise<Value>,
): Promise<Value | null> {
  try {
    await db.run(`ATTACH ${sqlText(path)} AS store (TYPE duckdb, READ_ONLY); USE store`);
    const version = await versionOf(db, path, MIGRATIONS.length);
    return version === 0 ? null : await work(db);
  } catch (error) {
    if (error instanceof InputError) throw error;
    if (/Could not set lock/.test(messageOf(error)))
      throw new StoreBusy(`Another program holds ${path}. Imported runs can be read once it lets go.`);
    throw new InfrastructureError("store", `Cannot read ${path}: ${messageOf(error)}`);
  }
}

/** Unlike `withDatabase`, it never creates or migrates, and soon gives up on a lock. Null if there are no tables. */
export async function queryReadOnly<Value>(
  store: string,
  work: (db: Connection) => Promise<Value>,
  timeoutMs = TIMEOUT_MS,
): Promise<Value | null> {
  const path = databasePath(store);
  const deadline = Date.now() + timeoutMs;
  while (existsSync(path)) {
    try {
      return await withDatabaseLock(() => withConnection({ temp_directory: "" }, (db) => attempt(db, path, work)));
    } catch (error) {
      if (!(error instanceof StoreBusy) || Date.now() >= deadline) throw error;
      await sleep(50);
    }
  }
  return null;
}

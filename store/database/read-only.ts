import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { TrialRow } from "../../analysis/rows.js";
import { InfrastructureError, InputError, messageOf } from "../../lib/errors.js";
import { blankRow } from "../formats/results.js";
import type { TrialDetail } from "../journal/index.js";
import { databasePath } from "../paths.js";
import type { StoredRun } from "../stored-runs.js";
import { ROW_COLUMNS } from "./cells.js";
import { type Connection, sqlText, versionOf, withDatabaseLock } from "./database.js";
import { MIGRATIONS } from "./schema.js";

/** What a list of runs says of each. */
export interface RunOverview {
  name: string;
  kind: StoredRun["kind"];
  createdAt: string | null;
  harnesses: string[];
  models: string[];
  tasks: number;
  trials: number;
  planned: number | null;
  passed: number;
  ungraded: number;
  tokens: number | null;
  costUsd: number | null;
}

export type DatabaseOnlyRun = RunOverview & Pick<StoredRun, "settings">;

export class StoreBusy extends InputError {}

/** Long enough to outlast a runner's batch. */
const TIMEOUT_MS = 3000;
/** The database is closed between slices of this many rows, so that a writer's wait does not grow with the table. */
const ROWS_AT_ONCE = 50_000;

export const loadDuckDb = (): Promise<typeof import("@duckdb/node-api")> => import("@duckdb/node-api");

async function attempt<Value>(path: string, work: (db: Connection) => Promise<Value>): Promise<Value | null> {
  const { DuckDBInstance } = await loadDuckDb();
  const instance = await DuckDBInstance.create(":memory:", {
    autoinstall_known_extensions: "false",
    temp_directory: "",
  });
  const db = await instance.connect();
  try {
    await db.run(`ATTACH ${sqlText(path)} AS store (TYPE duckdb, READ_ONLY); USE store`);
    const version = await versionOf(db, path, MIGRATIONS.length);
    if (version === 0) return null;
    if (version === MIGRATIONS.length) return await work(db);
    throw new InputError(`${path} has an older format. Any query upgrades it, such as: query "SELECT 1".`);
  } catch (error) {
    if (error instanceof InputError) throw error;
    if (/Could not set lock/.test(messageOf(error)))
      throw new StoreBusy(`Another program holds ${path}. Imported runs can be read once it lets go.`);
    throw new InfrastructureError("store", `Cannot read ${path}: ${messageOf(error)}`);
  } finally {
    await db.run("USE memory; DETACH DATABASE IF EXISTS store").catch(() => {});
    db.closeSync();
    instance.closeSync();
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
      return await withDatabaseLock(() => attempt(path, work));
    } catch (error) {
      if (!(error instanceof StoreBusy) || Date.now() >= deadline) throw error;
      await sleep(50);
    }
  }
  return null;
}

/** Fetches the rows as JSON, so that they can be decoded after the database's lock is released. */
async function select<Row>(
  store: string,
  sql: string,
  values: (string | number)[],
  timeoutMs?: number,
): Promise<Row[]> {
  const query = `SELECT to_json(found)::VARCHAR FROM (${sql}) AS found`;
  const result = await queryReadOnly(store, (db) => db.runAndReadAll(query, values), timeoutMs);
  return (result?.getColumns()[0] ?? []).map((json) => JSON.parse(String(json)));
}

/** The runs that only the database holds: imports, and any run that has lost its journal. */
export function databaseOnlyRuns(
  store: string,
  journalled: readonly string[],
  timeoutMs: number,
): Promise<DatabaseOnlyRun[]> {
  const names = (column: string): string =>
    `coalesce(list_sort(list(DISTINCT ${column}) FILTER (trial NOTNULL)), []) AS ${column === "model" ? "models" : "harnesses"}`;
  const sql = `
    WITH wanted AS (FROM runs WHERE run NOT IN (SELECT unnest(from_json($1, '["VARCHAR"]'))))
    SELECT run AS name, any_value(kind) AS kind, any_value(settings) AS settings, NULL AS planned,
      strftime(any_value(created_at), '%Y-%m-%dT%H:%M:%S.%gZ') AS "createdAt", ${names("harness")}, ${names("model")},
      count(DISTINCT task) AS tasks, count(trial) AS trials, count(trial) FILTER (passed) AS passed,
      count(trial) - count(passed) AS ungraded, sum(tokens)::DOUBLE AS tokens, sum(cost_usd) AS "costUsd"
    FROM wanted LEFT JOIN (FROM attempts WHERE NOT superseded) USING (run) GROUP BY run`;
  return select(store, sql, [JSON.stringify(journalled)], timeoutMs);
}

export async function queryRows(store: string, run: string): Promise<Pick<StoredRun, "rows" | "trials">> {
  // One text for a whole slice, with no names in it, is faster than a text for each row.
  const cells = `json_array(rowid, trial, extra, ${Object.values(ROW_COLUMNS).join(", ")})`;
  const sql = `
    SELECT '[' || coalesce(string_agg(cells, ',' ORDER BY place), '') || ']' FROM (
      SELECT rowid AS place, ${cells} AS cells FROM attempts
      WHERE run = $1 AND NOT superseded AND rowid > $2 ORDER BY rowid LIMIT ${ROWS_AT_ONCE})`;
  const found: Pick<StoredRun, "rows" | "trials"> = { rows: [], trials: [] };
  const blank = blankRow("", "", "");
  const fields = Object.keys(ROW_COLUMNS);
  for (let last = -1; ; ) {
    const result = await queryReadOnly(store, (db) => db.runAndReadAll(sql, [run, last]));
    const slice: [number, string, TrialRow["extra"] | null, ...unknown[]][] = JSON.parse(
      String(result?.value(0, 0) ?? "[]"),
    );
    for (const values of slice) {
      const row: Record<string, unknown> = { ...blank, extra: values[2] ?? blank.extra };
      for (let at = 0; at < fields.length; at++) row[fields[at] as string] = values[at + 3];
      found.rows.push(row as unknown as TrialRow);
      found.trials.push(values[1]);
      last = values[0];
    }
    if (slice.length < ROWS_AT_ONCE) return found;
  }
}

export async function queryDetails(
  store: string,
  run: string,
  trials: readonly string[],
): Promise<Map<string, TrialDetail>> {
  const wanted = "run = $1 AND trial IN (SELECT unnest(string_split($2, ',')))";
  const sql = `
    SELECT trial, grader_output AS "graderOutput", fork_step AS "forkStep", coalesce(steps.events, []) AS events
    FROM (FROM trials WHERE ${wanted}) AS results
    LEFT JOIN (SELECT trial, list(data ORDER BY seq) AS events FROM events WHERE ${wanted} GROUP BY trial) AS steps
    USING (trial)`;
  const found = await select<TrialDetail & { trial: string }>(store, sql, [run, trials.join(",")]);
  return new Map(found.map(({ trial, ...detail }) => [trial, detail]));
}

/** The run's trials that have a trajectory. */
export async function queryTrialsWithEvents(store: string, run: string): Promise<Set<string>> {
  const found = await select<{ trial: string }>(store, "SELECT DISTINCT trial FROM events WHERE run = $1", [run]);
  return new Set(found.map(({ trial }) => trial));
}

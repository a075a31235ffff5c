import type { TrialRow } from "../../analysis/rows.js";
import { emptyRow, ROW_COLUMNS, setField } from "../columns.js";
import { type RunOverview, type StoredArm, type StoredRun, type TrialDetail, withComponents } from "../run.js";
import type { Connection } from "./connection.js";

/**
 * Lends a connection for one query, or gives null if the store has no tables. A command keeps one connection for all
 * its queries. The dashboard opens one for each, so that a writer never waits for long.
 */
export type Tables = <Value>(query: (db: Connection) => Promise<Value>) => Promise<Value | null>;

export function through(db: Connection): Tables {
  return (query) => query(db);
}

export type DatabaseOnlyRun = RunOverview & Pick<StoredRun, "settings">;

/** Rows are read in slices of this many, so that one query's time and memory do not grow with the table. */
const ROWS_AT_ONCE = 50_000;

export const isoTimeSql = (time: string): string => `strftime(${time}, '%Y-%m-%dT%H:%M:%S.%gZ')`;

/**
 * A query's rows as objects. JSON columns arrive as text, since DuckDB's own JSON functions refuse half a surrogate
 * pair. A BIGINT arrives as a bigint, unless the query casts it.
 */
export async function select<Row>(tables: Tables, sql: string, values: (string | number)[]): Promise<Row[]> {
  const result = await tables((db) => db.runAndReadAll(sql, values));
  return (result?.getRowObjectsJS() ?? []) as Row[];
}

export async function readRows(tables: Tables, run: string): Promise<Pick<StoredRun, "rows" | "trials">> {
  const ofRun = "FROM attempts WHERE run = $1 AND NOT superseded";
  const sliceSql = `SELECT DISTINCT (rowid // ${ROWS_AT_ONCE} * ${ROWS_AT_ONCE})::DOUBLE AS start ${ofRun} ORDER BY start`;
  const columns = ROW_COLUMNS.map(({ name, type }) => (type === "count" ? `${name}::DOUBLE` : name));
  const sql = `SELECT trial, extra, ${columns.join(", ")} ${ofRun} AND rowid >= $2::BIGINT AND rowid < $3::BIGINT`;
  const rows: TrialRow[] = [];
  const trials: string[] = [];
  // A million rows repeat a few thousand labels.
  const labels = new Map<unknown, unknown>();
  const interned = (cell: unknown): unknown =>
    typeof cell === "string" ? (labels.get(cell) ?? labels.set(cell, cell).get(cell)) : cell;
  for (const { start } of await select<{ start: number }>(tables, sliceSql, [run])) {
    // The cells are decoded after the query has given its connection back.
    const chunks = await tables(async (db) => (await db.run(sql, [run, start, start + ROWS_AT_ONCE])).fetchAllChunks());
    for (const chunk of chunks ?? []) {
      const [ids = [], extras = [], ...cells] = chunk.getColumns();
      for (const [index, id] of ids.entries()) {
        const row = emptyRow();
        for (const [at, { field }] of ROW_COLUMNS.entries()) setField(row, field, interned(cells[at]?.[index]));
        if (extras[index] !== null) row.extra = JSON.parse(String(extras[index]));
        rows.push(row);
        trials.push(String(id));
      }
    }
  }
  return { rows, trials };
}

/** A run's latest results, or null if the tables have no such run. */
export async function readStoredRun(tables: Tables, name: string): Promise<StoredRun | null> {
  type Found = Pick<StoredRun, "kind" | "images"> & {
    settings: string;
    arms: (Omit<StoredArm, "content"> & { content: string })[];
    notes: string[];
  };
  const sql = `
    SELECT kind, settings,
      ARRAY(SELECT {harness: harness, model: model, "harnessHash": harness_hash, "modelHash": model_hash,
        content: content, notice: notice} FROM arms WHERE run = $1 ORDER BY rowid) AS arms,
      ARRAY(SELECT DISTINCT image_hash FROM attempts WHERE run = $1 AND image_hash NOTNULL ORDER BY 1) AS images,
      ARRAY(SELECT notes.notes FROM notes WHERE run = $1 ORDER BY position) AS notes
    FROM runs WHERE run = $1`;
  const [found] = await select<Found>(tables, sql, [name]);
  if (!found) return null;
  const notes: StoredRun["notes"] = Object.assign({}, ...found.notes.map((text) => JSON.parse(text)));
  const { rows, trials } = await readRows(tables, name);
  return {
    name,
    kind: found.kind,
    notes,
    settings: JSON.parse(found.settings),
    arms: found.arms.map((arm) => ({ ...arm, content: JSON.parse(arm.content) })),
    images: found.images,
    rows: withComponents(rows, notes),
    trials,
  };
}

const OF_TRIALS = "run = $1 AND trial IN (SELECT unnest(string_split($2, ',')))";

/** The trajectories of some of a run's trials, by trial id. They are streamed, since they can be large. */
export async function readEvents(
  tables: Tables,
  run: string,
  trials: readonly string[],
): Promise<Map<string, TrialDetail["events"]>> {
  const events = new Map<string, TrialDetail["events"]>(trials.map((trial) => [trial, []]));
  await tables(async (db) => {
    const sql = `SELECT trial, data FROM events WHERE ${OF_TRIALS} ORDER BY trial, seq`;
    for await (const chunk of await db.stream(sql, [run, trials.join(",")])) {
      for (const [trial, data] of chunk.getRows()) events.get(String(trial))?.push(JSON.parse(String(data)));
    }
  });
  return events;
}

export async function readDetails(
  tables: Tables,
  run: string,
  trials: readonly string[],
): Promise<Map<string, TrialDetail>> {
  const sql = `SELECT trial, grader_output AS "graderOutput", fork_step AS "forkStep" FROM trials WHERE ${OF_TRIALS}`;
  const found = await select<Omit<TrialDetail, "events"> & { trial: string }>(tables, sql, [run, trials.join(",")]);
  const events = await readEvents(tables, run, trials);
  return new Map(found.map(({ trial, ...detail }) => [trial, { ...detail, events: events.get(trial) ?? [] }]));
}

/** The run's trials that have a trajectory. */
export async function trialsWithEvents(tables: Tables, run: string): Promise<Set<string>> {
  const found = await select<{ trial: string }>(tables, "SELECT DISTINCT trial FROM events WHERE run = $1", [run]);
  return new Set(found.map(({ trial }) => trial));
}

/** The runs that only the database holds: imports, and any run that has lost its journal. */
export async function databaseOnlyRuns(tables: Tables, journalled: readonly string[]): Promise<DatabaseOnlyRun[]> {
  const distinct = (column: string): string =>
    `coalesce(list_sort(list(DISTINCT ${column}) FILTER (trial NOTNULL)), [])`;
  const sql = `
    WITH wanted AS (FROM runs WHERE run NOT IN (SELECT unnest(from_json($1, '["VARCHAR"]'))))
    SELECT run AS name, any_value(kind) AS kind, any_value(settings) AS settings, NULL AS planned,
      ${isoTimeSql("any_value(created_at)")} AS "createdAt",
      ${distinct("harness")} AS harnesses, ${distinct("model")} AS models,
      count(DISTINCT task)::INTEGER AS tasks, count(trial)::INTEGER AS trials,
      (count(trial) FILTER (passed))::INTEGER AS passed, (count(trial) - count(passed))::INTEGER AS ungraded,
      sum(tokens)::DOUBLE AS tokens, sum(cost_usd) AS "costUsd"
    FROM wanted LEFT JOIN (FROM attempts WHERE NOT superseded) USING (run) GROUP BY run`;
  const runs = await select<RunOverview & { settings: string }>(tables, sql, [JSON.stringify(journalled)]);
  return runs.map((run) => ({ ...run, settings: JSON.parse(run.settings) }));
}

import type { TrajectoryEvent } from "../harness/loop/events.js";
import { InputError, suggest } from "../lib/errors.js";
import type { Connection } from "./database/connection.js";
import { withCurrent } from "./database/ingest.js";
import type { Scalar } from "./database/parquet.js";
import { isoTimeSql, readEvents, readStoredRun, select, through } from "./database/read-runs.js";
import { withScores } from "./journal/judgements.js";
import type { StoredRun } from "./run.js";

export type { StoredArm, StoredRun } from "./run.js";

export async function runKinds(db: Connection): Promise<Map<string, StoredRun["kind"]>> {
  const rows = (await db.runAndReadAll("SELECT run, kind FROM runs ORDER BY created_at DESC")).getRows();
  return new Map(rows.map(([run, kind]) => [String(run), kind === "run" ? "run" : "import"]));
}

/** A run's latest results. Throws an InputError, with the nearest names, if the store has no such run. */
export function readRun(store: string, name: string): Promise<StoredRun> {
  return withCurrent(store, name, async (db) => {
    const run = await readStoredRun(through(db), name);
    if (run) return withScores(store, run);
    const kinds = await runKinds(db);
    const others = kinds.size > 0 ? suggest(name, kinds.keys()) : "That store holds no run.";
    throw new InputError(`"${name}" is neither a file nor a run in ${store}. ${others}`);
  });
}

/** The trajectories of some of a run's trials, by trial id. */
export function readTrajectories(
  store: string,
  run: string,
  trials: readonly string[],
): Promise<Map<string, TrajectoryEvent[]>> {
  return withCurrent(store, run, (db) => readEvents(through(db), run, trials));
}

/** What the `trials` view holds of a run beyond its rows, by trial id. */
export async function readTrialDetails(store: string, run: string): Promise<Map<string, Record<string, Scalar>>> {
  const tokens = ["input", "cache_read", "cache_write", "output"].map(
    (kind) => `${kind}_tokens::DOUBLE AS ${kind}_tokens`,
  );
  const sql = `
    SELECT trial, ${isoTimeSql("started_at")} AS started_at, tests_passed, tests_failed, steps, protocol_errors, fork_step,
      ${tokens.join(", ")}
    FROM trials WHERE run = $1`;
  const found = await withCurrent(store, run, (db) => select<Record<string, Scalar>>(through(db), sql, [run]));
  return new Map(found.map(({ trial, ...rest }) => [String(trial), rest]));
}

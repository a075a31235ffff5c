import type { TrialRow } from "../analysis/rows.js";
import type { TrajectoryEvent } from "../harness/loop/events.js";
import { InputError, suggest } from "../lib/errors.js";
import { ROW_COLUMNS } from "./database/cells.js";
import type { Connection } from "./database/database.js";
import { withCurrent } from "./database/ingest.js";
import type { Scalar } from "./database/parquet.js";
import type { RunNotes } from "./journal/records.js";

export interface StoredArm {
  harness: string;
  model: string;
  harnessHash: string;
  modelHash: string;
  /** The resolved harness, by component. */
  content: Record<string, unknown>;
  notice: string | null;
}

export interface StoredRun {
  name: string;
  kind: "run" | "import";
  settings: Record<string, unknown>;
  /** Empty for an import. */
  arms: StoredArm[];
  images: string[];
  notes: RunNotes;
  rows: TrialRow[];
  /** The id of each row's trial. */
  trials: string[];
}

const NUMERIC = new Set(["tokens", "tokens_bought"]);
const NO_EXTRA = Object.freeze({});

export async function runKinds(db: Connection): Promise<Map<string, StoredRun["kind"]>> {
  const rows = (await db.runAndReadAll("SELECT run, kind FROM runs ORDER BY created_at DESC")).getRows();
  return new Map(rows.map(([run, kind]) => [String(run), kind === "run" ? "run" : "import"]));
}

/** An ablation's components read as 0/1 columns, like those of an imported table. */
export function withComponents(rows: TrialRow[], { ablation }: RunNotes): TrialRow[] {
  if (!ablation) return rows;
  const columns = (on: string[]) =>
    Object.fromEntries(ablation.components.map((name) => [name, Number(on.includes(name))]));
  const byHarness = new Map(Object.entries(ablation.subsets).map(([harness, on]) => [harness, columns(on)]));
  return rows.map((row) => {
    const switches = byHarness.get(row.harness);
    if (!switches) return row;
    return { ...row, extra: row.extra === NO_EXTRA ? switches : { ...row.extra, ...switches } };
  });
}

export async function readRows(db: Connection, run: string): Promise<Pick<StoredRun, "rows" | "trials">> {
  const fields = Object.keys(ROW_COLUMNS);
  const columns = Object.values(ROW_COLUMNS).map((column) => (NUMERIC.has(column) ? `${column}::DOUBLE` : column));
  const sql = `SELECT trial, extra, ${columns.join(", ")} FROM attempts WHERE run = $1 AND NOT superseded`;
  const rows: TrialRow[] = [];
  const trials: string[] = [];
  // A million rows repeat a few thousand labels.
  const labels = new Map<unknown, unknown>();
  const interned = (cell: unknown): unknown =>
    typeof cell === "string" ? (labels.get(cell) ?? labels.set(cell, cell).get(cell)) : cell;
  for await (const chunk of await db.stream(sql, [run])) {
    for (const [trial, extra, ...cells] of chunk.getRows()) {
      const row: Record<string, unknown> = {};
      for (const [index, field] of fields.entries()) row[field] = interned(cells[index]);
      row.extra = extra === null ? NO_EXTRA : JSON.parse(String(extra));
      rows.push(row as unknown as TrialRow);
      trials.push(String(trial));
    }
  }
  return { rows, trials };
}

/** What the tables hold of a run beside its trials. */
export async function readMetadata(
  db: Connection,
  run: string,
): Promise<Pick<StoredRun, "notes" | "settings" | "arms" | "images">> {
  const select = async (sql: string) => (await db.runAndReadAll(sql, [run])).getRows();
  const [[settings] = []] = await select("SELECT settings FROM runs WHERE run = $1");
  const arms = await select(
    "SELECT harness, model, harness_hash, model_hash, content, notice FROM arms WHERE run = $1",
  );
  const images = await select(
    "SELECT DISTINCT image_hash FROM attempts WHERE run = $1 AND image_hash NOTNULL ORDER BY 1",
  );
  const written = await select("SELECT notes FROM notes WHERE run = $1 ORDER BY position");
  return {
    notes: Object.assign({}, ...written.map(([one]) => JSON.parse(String(one)))),
    settings: JSON.parse(String(settings)),
    arms: arms.map(([harness, model, harnessHash, modelHash, content, notice]) => ({
      harness: String(harness),
      model: String(model),
      harnessHash: String(harnessHash),
      modelHash: String(modelHash),
      content: JSON.parse(String(content)),
      notice: notice === null ? null : String(notice),
    })),
    images: images.map(([image]) => String(image)),
  };
}

/** A run's latest results. Throws an InputError, with the nearest names, if the store has no such run. */
export function readRun(store: string, name: string): Promise<StoredRun> {
  return withCurrent(store, name, async (db) => {
    const kinds = await runKinds(db);
    const kind = kinds.get(name);
    if (!kind) {
      const others = kinds.size > 0 ? suggest(name, kinds.keys()) : "That store holds no run.";
      throw new InputError(`"${name}" is neither a file nor a run in ${store}. ${others}`);
    }
    const metadata = await readMetadata(db, name);
    const { rows, trials } = await readRows(db, name);
    return { name, kind, ...metadata, rows: withComponents(rows, metadata.notes), trials };
  });
}

/** The trajectories of some of a run's trials, by trial id. */
export function readTrajectories(
  store: string,
  run: string,
  trials: readonly string[],
): Promise<Map<string, TrajectoryEvent[]>> {
  return withCurrent(store, run, async (db) => {
    const trajectories = new Map(trials.map((trial): [string, TrajectoryEvent[]] => [trial, []]));
    const sql =
      "SELECT trial, data FROM events WHERE run = $1 AND trial IN (SELECT unnest(string_split($2, ','))) ORDER BY trial, seq";
    for await (const chunk of await db.stream(sql, [run, trials.join(",")])) {
      for (const [trial, data] of chunk.getRows()) trajectories.get(String(trial))?.push(JSON.parse(String(data)));
    }
    return trajectories;
  });
}

/** What the `trials` view holds of a run beyond its rows, by trial id. */
export function readTrialDetails(store: string, run: string): Promise<Map<string, Record<string, Scalar>>> {
  const counts = ["tests_passed", "tests_failed", "steps", "protocol_errors", "fork_step"];
  const tokens = ["input", "cache_read", "cache_write", "output"].map(
    (kind) => `${kind}_tokens::DOUBLE AS ${kind}_tokens`,
  );
  const time = "strftime(started_at, '%Y-%m-%dT%H:%M:%S.%gZ') AS started_at";
  return withCurrent(store, run, async (db) => {
    const result = await db.runAndReadAll(
      `SELECT trial, ${[time, ...counts, ...tokens].join(", ")} FROM trials WHERE run = $1`,
      [run],
    );
    return new Map(result.getRowObjects().map(({ trial, ...rest }) => [String(trial), rest as Record<string, Scalar>]));
  });
}

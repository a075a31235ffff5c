import { existsSync, readdirSync } from "node:fs";
import { readDiff } from "../evidence.js";
import { journalSize, readJournal, refuseNewerJournal, syncJournal } from "../journal/journal.js";
import { journalPath, runsFolder } from "../paths.js";
import { eventCells, resultCells } from "./cells.js";
import type { Connection } from "./connection.js";
import { inTransaction, withDatabase } from "./database.js";
import { withWriters } from "./table-writer.js";

/** Bounds a transaction's memory when a long journal is read at once. */
const BATCH_BYTES = 32 * 2 ** 20;
const RUN_TABLES = ["runs", "arms", "attempts", "attempt_events", "forks", "notes"] as const;

async function storedBytes(db: Connection): Promise<Map<string, number>> {
  const rows = (await db.runAndReadAll("SELECT run, journal_bytes FROM runs WHERE kind = 'run'")).getRows();
  return new Map(rows.map(([run, bytes]) => [String(run), Number(bytes)]));
}

async function supersede(db: Connection, table: string, run: string, trials: Set<string>): Promise<void> {
  if (trials.size === 0) return;
  await db.run(
    `UPDATE ${table} AS old SET superseded = true
     FROM (SELECT trial, max(attempt) AS attempt FROM ${table}
           WHERE run = $1 AND trial IN (SELECT unnest(string_split($2, ','))) GROUP BY trial) AS latest
     WHERE old.run = $1 AND old.trial = latest.trial AND old.attempt < latest.attempt AND NOT old.superseded`,
    [run, [...trials].join(",")],
  );
}

/** Returns the offset that it reached. */
async function ingestBatch(db: Connection, store: string, run: string, from: number, to: number): Promise<number> {
  const path = journalPath(store, run);
  let reached = from;
  let diffLength = 0;
  const retried = new Set<string>();
  await withWriters(db, RUN_TABLES, async (tables) => {
    for await (const { record, end } of readJournal(path, from, to)) {
      if ("attempt" in record && record.attempt > 1) retried.add(record.trial);
      if (record.type === "run") {
        const { type: _, run: __, createdAt, ...settings } = record;
        tables.runs.add({ run, kind: "run", created_at: createdAt, settings: JSON.stringify(settings) });
      } else if (record.type === "arm") {
        const { harness, model, notice } = record;
        const hashes = {
          harness_hash: record.harnessHash,
          model_hash: record.modelHash,
          limits_hash: record.limitsHash,
        };
        const resolved = {
          content: JSON.stringify(record.content),
          model_settings: JSON.stringify(record.modelSettings),
        };
        tables.arms.add({ run, harness, model, notice, ...hashes, ...resolved });
      } else if (record.type === "event") {
        const { trial, attempt, seq, step } = record;
        tables.attempt_events.add({ run, trial, attempt, seq, step, ...eventCells(record.event) });
      } else if (record.type === "result") {
        const diff = readDiff(store, run, record.trial);
        diffLength += diff?.length ?? 0;
        tables.attempts.add({ run, diff, ...resultCells(record) });
      } else if (record.type === "notes") {
        tables.notes.add({ run, notes: JSON.stringify(record.notes), position: end });
      } else if (record.type === "fork") {
        tables.forks.add({ run, trial: record.trial, fork_step: record.step, position: end });
      }
      reached = end;
      if (reached - from + diffLength > BATCH_BYTES) break;
    }
  });
  for (const table of ["attempts", "attempt_events"]) await supersede(db, table, run, retried);
  await db.run("UPDATE runs SET journal_bytes = $1 WHERE run = $2", [BigInt(reached), run]);
  return reached;
}

/** Deletes the rows of a run whose journal was truncated after it was read. Returns the offset to read from again. */
async function forget(db: Connection, run: string): Promise<number> {
  for (const table of RUN_TABLES) await db.run(`DELETE FROM ${table} WHERE run = $1`, [run]);
  return 0;
}

/** Copies into DuckDB what the runs' journals hold beyond what it has. Doing it twice changes nothing. */
export function ingest(store: string, runs: readonly string[]): Promise<void> {
  return withDatabase(store, "write", async (db) => {
    const stored = await storedBytes(db);
    for (const run of runs) {
      const path = journalPath(store, run);
      const size = journalSize(path);
      let from = stored.get(run) ?? 0;
      // A run that has lost its whole journal keeps its rows.
      if (size === 0 || size === from) continue;
      // Sync first, or a power cut could leave the tables ahead of the journal.
      await syncJournal(path);
      if (size < from) from = await inTransaction(db, () => forget(db, run));
      for (let before = -1; before < from && from < size; ) {
        before = from;
        from = await inTransaction(db, () => ingestBatch(db, store, run, before, size));
      }
    }
  });
}

function journalledRuns(store: string): string[] {
  const folder = runsFolder(store);
  const entries = existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
  return entries.filter((entry) => entry.isDirectory()).map((entry) => entry.name);
}

/**
 * Reads the store as of now. A run that is under way, or was killed, is first brought up to date: the one named, or
 * with null all of them.
 */
export async function withCurrent<Value>(
  store: string,
  run: string | null,
  work: (db: Connection) => Promise<Value>,
): Promise<Value> {
  const runs = journalledRuns(store).filter((name) => run === null || name === run);
  for (const name of runs) refuseNewerJournal(journalPath(store, name));
  const first = await withDatabase(store, "read", async (db) => {
    const stored = await storedBytes(db);
    const behind = runs.filter((name) => ![0, stored.get(name)].includes(journalSize(journalPath(store, name))));
    return behind.length > 0 ? { behind } : { value: await work(db) };
  });
  if (!first.behind) return first.value;
  await ingest(store, first.behind);
  return withDatabase(store, "read", work);
}

import type { Experience } from "../../candidates/propose/experience.js";
import type { Skipped } from "../../candidates/propose/proposal.js";
import type { Connection } from "./connection.js";
import { inTransaction, withDatabase } from "./database.js";

const COLUMNS: Record<keyof Experience, [column: string, type: string]> = {
  id: ["id", "VARCHAR"],
  candidate: ["candidate", "VARCHAR"],
  run: ["run", "VARCHAR"],
  stage: ["stage", "VARCHAR"],
  model: ["model", "VARCHAR"],
  baseHash: ["base_hash", "VARCHAR"],
  changeHash: ["change_hash", "VARCHAR"],
  patterns: ["patterns", "VARCHAR[]"],
  components: ["components", "VARCHAR[]"],
  rationale: ["rationale", "VARCHAR"],
  tasksRead: ["tasks_read", "VARCHAR[]"],
  tasks: ["tasks", "INTEGER"],
  verdict: ["verdict", "VARCHAR"],
  passRate: ["pass_rate_delta", "DOUBLE"],
  tokens: ["tokens_ratio", "DOUBLE"],
  toolCalls: ["tool_calls_ratio", "DOUBLE"],
  latency: ["latency_ratio", "DOUBLE"],
};

/** Inserts the rows that the table lacks. They travel as one JSON text, which spares binding lists by type. */
async function insertNew(db: Connection, table: string, types: [string, string][], rows: unknown[][]): Promise<void> {
  const named = rows.map((row) => Object.fromEntries(types.map(([column], at) => [column, row[at]])));
  // DuckDB refuses half a surrogate pair, which a model can write.
  const json = JSON.stringify(named, (_key, value: unknown) =>
    typeof value === "string" ? value.toWellFormed() : value,
  );
  const columns = types.map(([column]) => column).join(", ");
  await db.run(
    `INSERT INTO ${table} (${columns})
     SELECT unnest(from_json($1, '${JSON.stringify([Object.fromEntries(types)])}'), max_depth := 2)
     EXCEPT SELECT ${columns} FROM ${table}`,
    [json],
  );
}

/** Replaces a record with the same id, so an extended run counts once, with its latest figures. */
export function writeExperience(store: string, experience: Experience): Promise<void> {
  const row = Object.keys(COLUMNS).map((key) => experience[key as keyof Experience]);
  return withDatabase(store, "write", (db) =>
    inTransaction(db, async () => {
      await db.run("DELETE FROM experience WHERE id = $1", [experience.id]);
      await insertNew(db, "experience", Object.values(COLUMNS), [row]);
    }),
  );
}

export async function experienceIn(db: Connection): Promise<Experience[]> {
  const fields = Object.entries(COLUMNS).map(([key, [column]]) => `${column} AS "${key}"`);
  const result = await db.runAndReadAll(`SELECT ${fields.join(", ")} FROM experience ORDER BY candidate, run, stage`);
  return result.getRowObjectsJS() as unknown as Experience[];
}

export function readExperience(store: string): Promise<Experience[]> {
  return withDatabase(store, "read", experienceIn);
}

/** One embedder's vectors, by the hash of their text. */
export function readVectors(store: string, embedder: string): Promise<Map<string, number[]>> {
  return withDatabase(store, "read", async (db) => {
    const result = await db.runAndReadAll("SELECT text_hash, vector FROM embeddings WHERE embedder = $1", [embedder]);
    return new Map(result.getRowsJS() as [string, number[]][]);
  });
}

export function writeVectors(store: string, embedder: string, vectors: ReadonlyMap<string, number[]>): Promise<void> {
  const types = Object.entries({ embedder: "VARCHAR", text_hash: "VARCHAR", vector: "DOUBLE[]" });
  const rows = [...vectors].map((pair) => [embedder, ...pair]);
  return withDatabase(store, "write", (db) =>
    inTransaction(db, async () => {
      const hashes = [...vectors.keys()].join(",");
      await db.run("DELETE FROM embeddings WHERE embedder = $1 AND text_hash IN string_split($2, ',')", [
        embedder,
        hashes,
      ]);
      await insertNew(db, "embeddings", types, rows);
    }),
  );
}

export function writeSkipped(
  store: string,
  proposer: string,
  harness: string,
  { kind, reason, reply }: Skipped,
): Promise<void> {
  const types = ["proposer", "harness", "kind", "reason", "reply"].map((column): [string, string] => [
    column,
    "VARCHAR",
  ]);
  const rows = [[proposer, harness, kind, reason, reply ?? null]];
  return withDatabase(store, "write", (db) => insertNew(db, "skipped_proposals", types, rows));
}

import type { TrialRow } from "../../analysis/rows.js";
import { InputError } from "../../lib/errors.js";
import { sqlText } from "./connection.js";
import { type QueryRow, queryStore } from "./query.js";

/** Runs one query in which `trials` and `events` hold only an answer's trials, though its run may hold more. */
export async function queryStudy(
  store: string,
  sql: string,
  { run, rows }: { run: string | null; rows: readonly TrialRow[] },
): Promise<QueryRow[]> {
  if (run === null)
    throw new InputError("These results come from a file, and SQL reads only the store. Store them with import first.");
  const among = (column: "task" | "harness" | "model"): string =>
    `${column} IN (${["NULL", ...new Set(rows.map((row) => sqlText(row[column])))].join(", ")})`;
  const repeats = rows.reduce((most, row) => Math.max(most, row.repeat), 0);
  const wanted = [`run = ${sqlText(run)}`, among("task"), among("harness"), among("model"), `repeat <= ${repeats}`];
  return queryStore(
    store,
    `WITH trials AS (FROM main.trials WHERE ${wanted.join(" AND ")}),
      events AS (FROM main.events SEMI JOIN trials USING (run, trial))
    FROM (\n${sql.replace(/(?<![\s;])[\s;]+$/, "")}\n)`,
  );
}

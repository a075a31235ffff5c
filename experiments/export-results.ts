import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { TrialRow } from "../analysis/rows.js";
import { codeOf, InputError, messageOf } from "../harness/errors.js";
import { hashJson } from "../harness/hash.js";
import { toAtif } from "./formats/atif-write.js";
import { writeTable } from "./formats/write-table.js";
import { settingsOf } from "./options.js";
import { warn } from "./plan.js";
import { readSource, type Source, type SourceOptions } from "./source.js";
import { ROW_COLUMNS } from "./store/cells.js";
import type { Scalar } from "./store/parquet.js";
import { slug } from "./store/paths.js";
import { readTrajectories, readTrialDetails } from "./store/stored-runs.js";

export const EXPORT_FORMATS = ["atif", "csv", "parquet"] as const;

export interface ExportOptions extends SourceOptions {
  from: string;
  format: (typeof EXPORT_FORMATS)[number];
  /** A file, or for ATIF a folder that gets a file for each trial. */
  out: string;
}

interface Exported {
  id: string;
  /** Its place among the source's rows. */
  index: number;
  row: TrialRow;
  details: Record<string, Scalar>;
}

/** Bounds the memory that trajectories take. */
const TRIALS_AT_ONCE = 50;

async function trialsOf({ rows, stored, results }: Source, store: string): Promise<Exported[]> {
  const selected = new Set(rows);
  const details = stored && (await readTrialDetails(store, stored.name));
  const trials: Exported[] = [];
  for (const [index, row] of (stored ?? results).rows.entries()) {
    if (!selected.has(row)) continue;
    const id = stored?.trials[index] ?? hashJson([row.task, row.harness, row.model, row.repeat]);
    const own = await results?.details(index);
    const read = own && { started_at: own.startedAt, tests_passed: own.testsPassed, tests_failed: own.testsFailed };
    trials.push({ id, index, row, details: details?.get(id) ?? read ?? {} });
  }
  return trials;
}

function recordOf(run: string, { id, row, details }: Exported): Record<string, Scalar> {
  const record: Record<string, Scalar> = { run, trial: id };
  for (const [field, column] of Object.entries(ROW_COLUMNS)) record[column] = row[field as keyof typeof ROW_COLUMNS];
  Object.assign(record, { status: row.passed === null ? "ungraded" : "graded" }, details);
  for (const [header, value] of Object.entries(row.extra)) record[header] ??= value;
  return record;
}

async function writeTrajectories(
  { stored, results }: Source,
  trials: readonly Exported[],
  store: string,
  out: string,
): Promise<void> {
  await mkdir(out, { recursive: true });
  for (let start = 0; start < trials.length; start += TRIALS_AT_ONCE) {
    const some = trials.slice(start, start + TRIALS_AT_ONCE);
    const read =
      stored &&
      (await readTrajectories(
        store,
        stored.name,
        some.map(({ id }) => id),
      ));
    for (const { id, index, row, details } of some) {
      const events = read?.get(id) ?? (await results?.details(index))?.events ?? [];
      const [testsPassed, testsFailed] = [details.tests_passed, details.tests_failed] as (number | null)[];
      const atif = toAtif({
        id,
        row,
        events,
        startedAt: details.started_at as string | null,
        testsPassed,
        testsFailed,
      });
      await writeFile(join(out, `${slug(row.task)}__${id}.json`), `${JSON.stringify(atif, null, 1)}\n`);
    }
  }
}

/** Writes a run for other tools to read. */
export async function exportResults(options: ExportOptions): Promise<{ out: string; format: string; trials: number }> {
  const { from, format } = options;
  const out = resolve(options.out);
  if (out === resolve(from) && existsSync(from))
    throw new InputError(`--out would overwrite ${from}, the source. Choose another path.`);
  const { store } = settingsOf(options);
  const source = await readSource(from, options);
  if (source.stored?.notes.look) {
    warn(
      options,
      `${from} ran with --stop-early. The export does not say so, and intervals made from it will be too narrow.`,
    );
  }
  const trials = await trialsOf(source, store);
  try {
    await mkdir(dirname(out), { recursive: true });
    if (format === "atif") await writeTrajectories(source, trials, store, out);
    else
      await writeTable(
        trials.map((trial) => recordOf(source.context.source, trial)),
        format,
        out,
      );
  } catch (error) {
    throw codeOf(error) ? new InputError(`Cannot write ${out}: ${messageOf(error)}`) : error;
  }
  return { out, format, trials: trials.length };
}

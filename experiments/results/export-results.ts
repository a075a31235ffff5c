import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { TrialRow } from "../../analysis/rows.js";
import { codeOf, InputError, messageOf } from "../../lib/errors.js";
import { ROW_COLUMNS } from "../../store/columns.js";
import type { Scalar } from "../../store/database/parquet.js";
import { readEvidence } from "../../store/evidence.js";
import { toAtif } from "../../store/formats/atif/write.js";
import { withExportedRun } from "../../store/formats/exported-run.js";
import { writeTable } from "../../store/formats/tables/write-table.js";
import { outputGuard } from "../../store/output-guard.js";
import { slug } from "../../store/paths.js";
import { readTrialDetails } from "../../store/stored-runs.js";
import { settingsOf } from "../options.js";
import { writePredictions } from "./export-predictions.js";
import { createRedactor, type Redactor, type Removed } from "./redact.js";
import { exportedRunOf, harnessHashOf, readSource, type Source, type SourceOptions } from "./source.js";
import { type SourceTrial, trajectoriesOf, trialsIn } from "./trajectories.js";
import { readerOf, usageIn } from "./usage.js";

/** The options of `exportResults`. */
export interface ExportOptions extends SourceOptions {
  from: string;
  format: "atif" | "csv" | "parquet" | "swe-bench";
  /** A file, or for ATIF a folder that gets a file for each trial. SWE-bench's predictions take either. */
  out: string;
  /** False gives an exact copy, with likely secrets and local paths left in. */
  redact?: boolean;
}

type Details = Map<string, Record<string, Scalar>>;

/** What is known of each trial beyond its row, by its id. */
async function detailsOf(source: Source, store: string): Promise<Details> {
  if (source.stored) return readTrialDetails(store, source.stored.name);
  const details: Details = new Map();
  for (const { trial, index } of trialsIn(source)) {
    const { startedAt, testsPassed, testsFailed } = await source.results.details(index);
    details.set(trial, { started_at: startedAt, tests_passed: testsPassed, tests_failed: testsFailed });
  }
  return details;
}

function recordOf(source: Source, { trial, row }: SourceTrial, details: Details): Record<string, Scalar> {
  const record: Record<string, Scalar> = { run: source.context.source, trial };
  for (const { field, name } of ROW_COLUMNS) record[name] = row[field];
  Object.assign(record, { status: row.passed === null ? "ungraded" : "graded" }, details.get(trial));
  const harnessHash = harnessHashOf(source, row);
  if (harnessHash) record.harness_hash = harnessHash;
  for (const [header, value] of Object.entries(row.extra)) record[header] ??= value;
  return record;
}

/** The text of a trial's evidence. Its files stay in the store, since binary content cannot be redacted. */
function evidenceOf({ stored }: Source, store: string, trial: string) {
  const evidence = stored && readEvidence(store, stored.name, trial);
  if (!evidence) return undefined;
  const { diff, graderOutput, tests, cuts } = evidence;
  return { diff, graderOutput, tests, cuts };
}

async function writeTrajectories(
  source: Source,
  details: Details,
  store: string,
  out: string,
  redact: Redactor["deep"],
  checkOutput: (path: string) => void,
  withRunNotes: (row: TrialRow) => TrialRow,
): Promise<void> {
  await mkdir(out, { recursive: true });
  // All rows at once, so that their labels stay distinct.
  const rows = redact(source.rows.map(withRunNotes));
  const redacted = new Map(source.rows.map((row, at) => [row, rows[at]]));
  for await (const { trial: id, ...trajectory } of trajectoriesOf(source, store)) {
    const row = redacted.get(trajectory.row) ?? redact(trajectory.row);
    // Both at once, so that a secret which is recognised in one is masked in the other.
    const { events, evidence } = redact({ events: trajectory.events, evidence: evidenceOf(source, store, id) });
    const { started_at, tests_passed, tests_failed } = details.get(id) ?? {};
    const testsPassed = tests_passed as number | null;
    const testsFailed = tests_failed as number | null;
    const version = harnessHashOf(source, trajectory.row);
    const startedAt = started_at as string | null;
    const atif = toAtif({ id, row, version, events, evidence, startedAt, testsPassed, testsFailed });
    const path = join(out, `${slug(row.task)}__${id}.json`);
    checkOutput(path);
    await writeFile(path, `${JSON.stringify(atif, null, 1)}\n`);
  }
}

/** Writes a run for other tools to read. */
export async function exportResults(
  options: ExportOptions,
): Promise<{ out: string; format: string; trials: number; removed: Removed | null; warnings: string[] }> {
  const { from, format } = options;
  const out = resolve(options.out);
  const { store } = settingsOf(options);
  const source = await readSource(from, options);
  const checkOutput = outputGuard(store, [from, ...(source.results?.files ?? [])]);
  checkOutput(out);
  const trials = trialsIn(source);
  const details = await detailsOf(source, store);
  const redactor = options.redact === false ? null : createRedactor({ ...options, store });
  const redact: Redactor["deep"] = (value) => (redactor ? redactor.deep(value) : value);
  const usage = await usageIn(source, readerOf(source, store));
  const exported = exportedRunOf({ ...source, notes: { ...source.notes, usage } });
  const withRunNotes = (row: TrialRow): TrialRow =>
    exported && row === source.rows[0] ? withExportedRun(row, exported) : row;
  try {
    if (format === "swe-bench") {
      return { out, format, removed: null, ...(await writePredictions(source, store, out, redact, checkOutput)) };
    }
    await mkdir(dirname(out), { recursive: true });
    if (format === "atif") await writeTrajectories(source, details, store, out, redact, checkOutput, withRunNotes);
    else {
      const records = trials.map((trial) => recordOf(source, { ...trial, row: withRunNotes(trial.row) }, details));
      await writeTable(redact(records), format, out);
    }
  } catch (error) {
    throw codeOf(error) ? new InputError(`Cannot write ${out}: ${messageOf(error)}`) : error;
  }
  return { out, format, trials: trials.length, removed: redactor?.removed() ?? null, warnings: [] };
}

import type { TrialRow } from "../../analysis/rows.js";
import type { TrajectoryEvent } from "../../harness/loop/events.js";
import { emptyRow, NO_EXTRA } from "../columns.js";
import type { AgentSetup } from "./agent-setup.js";
import { type ArmSetups, armSetups } from "./arm-labels.js";
import type { ExportedRun } from "./exported-run.js";

export interface ReadOptions {
  /** From our name for a column to its header in the file. */
  columns?: Record<string, string>;
  /** Of CSV, TSV and JSON Lines tables, such as "windows-1252". The default is UTF-8. A byte order mark overrides it. */
  encoding?: string;
  /** Labels for data that has none. */
  harness?: string;
  model?: string;
}

export interface TrialDetails {
  /** The trial's own id in its source. */
  id: string | null;
  /** ISO 8601, in UTC. */
  startedAt: string | null;
  testsPassed: number | null;
  testsFailed: number | null;
  events: TrajectoryEvent[];
}

export interface Results {
  format: string;
  rows: TrialRow[];
  warnings: string[];
  setups: ArmSetups;
  /** The paths of the files that were read. */
  files?: string[];
  /** The runs of ours that the rows were exported from. */
  exportedRuns?: ExportedRun[];
  /** Reads the trial's files again on each call, so that rows can be compared without holding any trajectory. */
  details(index: number): Promise<TrialDetails>;
}

export interface Trial {
  row: TrialRow;
  setup?: AgentSetup;
  details(): Promise<TrialDetails>;
}

export const UNKNOWN_MODEL = "unknown";
/** The repeat of a row that `numberRepeats` has yet to number. */
export const UNNUMBERED = -1;

/** `--column harness=agent` states that all of an agent's jobs are one arm, whatever their versions and settings. */
export function isPooledByName(options: ReadOptions): boolean {
  return options.columns?.harness === "agent";
}

/** An ungraded trial of which nothing is known but its labels. */
export function blankRow(task: string, harness: string, model: string): TrialRow {
  return Object.assign(emptyRow(), { task, harness, model, repeat: UNNUMBERED });
}

export function blankDetails(): TrialDetails {
  return { id: null, startedAt: null, testsPassed: null, testsFailed: null, events: [] };
}

/** The row, with what it does not know taken from `fallback`. */
export function withFallback(row: TrialRow, fallback: Partial<TrialRow>): TrialRow {
  return {
    ...row,
    ...Object.fromEntries(Object.entries(fallback).filter(([key]) => row[key as keyof TrialRow] === null)),
  };
}

export function extraOf(entries: [string, number | string | null][]): TrialRow["extra"] {
  return entries.length === 0 ? NO_EXTRA : Object.fromEntries(entries);
}

export function resultsOf(format: string, trials: Trial[], warnings: string[]): Results {
  const rows = trials.map((trial) => trial.row);
  const setups = trials.map((trial) => trial.setup);
  return {
    format,
    rows,
    setups: armSetups(rows, setups),
    warnings,
    details: async (index) => (await trials[index]?.details()) ?? blankDetails(),
  };
}

/** The first few names, for a warning that may concern thousands. */
export function listSome(names: readonly string[]): string {
  return `${names.slice(0, 3).join(", ")}${names.length > 3 ? ` and ${names.length - 3} more` : ""}`;
}

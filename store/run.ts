import type { TrialRow } from "../analysis/rows.js";
import type { TrajectoryEvent } from "../harness/loop/events.js";
import { NO_EXTRA } from "./columns.js";
import type { RunNotes, TrialLabels } from "./journal/records.js";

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
  /** The metrics of its rows that a model scored, each with the hash of its rubric and model. */
  judges?: { metric: string; model: string; hash: string }[];
}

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

export interface TrialDetail {
  events: TrajectoryEvent[];
  graderOutput: string | null;
  forkStep: number | null;
}

/** A trial that has begun and not ended. */
export interface RunningTrial extends TrialLabels {
  trial: string;
  /** Its model calls so far. */
  steps: number;
  latest: TrajectoryEvent | null;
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

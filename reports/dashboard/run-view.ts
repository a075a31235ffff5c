import type { TrialRow } from "../../analysis/rows.js";
import { type Source, sourceOfRun } from "../../experiments/results/source.js";
import { groupBy } from "../../lib/collections.js";
import type { RunNotes } from "../../store/journal/records.js";
import type { ViewedRun } from "../../store/store-view.js";
import { armColours } from "../charts/theme.js";
import type { ArmInfo } from "./pages.js";

/** A run, with the look-ups that its pages share. */
export interface RunView {
  run: ViewedRun;
  /** In the order in which the commands read them. */
  rows: TrialRow[];
  arms: ArmInfo[];
  armOf(row: TrialRow): ArmInfo;
  trialOf(row: TrialRow): string;
  rowOf(trial: string): TrialRow | undefined;
  /** The other trials with the same task, model and repeat. */
  siblingsOf(row: TrialRow): TrialRow[];
  notes: RunNotes;
  /** What `--from` would read of this run. With `model`, only its rows. */
  source(model?: string): Source;
}

const runViews = new WeakMap<ViewedRun, RunView>();

/** A run that is under way is unfinished even between two batches, when no planned trial is missing. */
function sourceOf(run: ViewedRun, model: string | undefined): Source {
  const { trials, planned } = run.overview;
  const progress = planned === null ? "" : `, with ${trials} of ${planned} trials ended`;
  const halted = `This run is under way${progress}. Its figures will move, and verdicts hold only for a finished run.`;
  const current = run.running ? { ...run, notes: { ...run.notes, halted } } : run;
  return sourceOfRun(current, model === undefined ? [] : [model]);
}

function makeRunView(run: ViewedRun): RunView {
  const { rows, notes, context } = sourceOf(run, undefined);
  const names = context.arms ?? [];
  const colourOf = armColours(names);
  const oneModel = names.every(({ model }) => model === names[0]?.model);
  const arms = names.map(({ harness, model }) => ({
    harness,
    model,
    colour: colourOf(harness, model),
    label: oneModel ? harness : `${harness} on ${model}`,
  }));
  const byHarness = groupBy(arms, ({ harness }) => harness);
  const trials = new Map(run.rows.map((row, at) => [row, run.trials[at] ?? ""]));
  let byTrial: Map<string, TrialRow> | undefined;
  let byTask: Map<string, TrialRow[]> | undefined;
  return {
    run,
    rows,
    arms,
    notes,
    armOf: ({ harness, model }) =>
      byHarness.get(harness)?.find((arm) => arm.model === model) ?? {
        harness,
        model,
        label: harness,
        colour: colourOf(harness, model),
      },
    trialOf: (row) => trials.get(row) ?? "",
    rowOf(trial) {
      byTrial ??= new Map(Array.from(trials, ([row, id]) => [id, row]));
      return byTrial.get(trial);
    },
    siblingsOf(row) {
      byTask ??= groupBy(rows, ({ task }) => task);
      const isSibling = (other: TrialRow) => other !== row && other.model === row.model && other.repeat === row.repeat;
      return byTask.get(row.task)?.filter(isSibling) ?? [];
    },
    source: (model) => sourceOf(run, model),
  };
}

export function runViewOf(run: ViewedRun): RunView {
  const runView = runViews.get(run) ?? makeRunView(run);
  runViews.set(run, runView);
  return runView;
}

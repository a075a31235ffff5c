import type { TrialRow } from "../../analysis/rows.js";
import type { Source } from "../../experiments/results/source.js";
import { groupBy } from "../../lib/collections.js";
import type { RunNotes } from "../../store/journal/records.js";
import type { ViewedRun } from "../../store/store-view.js";
import { armColours } from "../charts/theme.js";
import { sourceOfViewed } from "../run-answers.js";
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

function makeRunView(run: ViewedRun): RunView {
  const { rows, notes, context } = sourceOfViewed(run);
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
    source: (model) => sourceOfViewed(run, model === undefined ? [] : [model]),
  };
}

export function runViewOf(run: ViewedRun): RunView {
  const runView = runViews.get(run) ?? makeRunView(run);
  runViews.set(run, runView);
  return runView;
}

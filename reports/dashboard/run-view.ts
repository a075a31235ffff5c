import { isNamed, withArmLabels } from "../../analysis/compare/arm-labels.js";
import type { TrialRow } from "../../analysis/rows.js";
import type { Source } from "../../experiments/results/source.js";
import { groupBy } from "../../lib/collections.js";
import type { RunNotes } from "../../store/journal/records.js";
import type { ViewedRun } from "../../store/store-view.js";
import { armColours } from "../charts/theme.js";
import { sourceOfViewed } from "../run-answers.js";
import type { ArmInfo } from "./pages.js";

export type Arm = Pick<TrialRow, "harness" | "model">;

/** A run, with the look-ups that its pages share. */
export interface RunView {
  run: ViewedRun;
  /** In the order in which the commands read them. */
  rows: TrialRow[];
  arms: ArmInfo[];
  /** The arms that can be compared: the run's own, and a control that it took from another run. */
  comparable: Arm[];
  /** Its arms are compared across models, and not within each. */
  isAcrossModels: boolean;
  armOf(arm: Arm): ArmInfo;
  trialOf(row: TrialRow): string;
  rowOf(trial: string): TrialRow | undefined;
  /** Some of its rows, under these `HARNESS@MODEL` labels where they apply. `trialOf` knows them too. */
  labelled(rows: readonly TrialRow[], labels: readonly string[]): readonly TrialRow[];
  /** The other trials of the same task and repeat, in the arms that it is compared with. */
  siblingsOf(row: TrialRow): TrialRow[];
  notes: RunNotes;
  /** What `--from` would read of this run. With `model`, only its rows. */
  source(model?: string): Source;
}

const runViews = new WeakMap<ViewedRun, RunView>();

function areAcrossModels(arms: readonly Arm[], { asked }: RunNotes): boolean {
  const countModels = (some: readonly Arm[]): number => new Set(some.map(({ model }) => model)).size;
  const names = asked ? [asked.control, ...asked.treatments] : [];
  const named = names.map((name) => arms.filter((arm) => isNamed(arm, name)));
  const wasAskedSo = named.every((found) => found.length === 1) && countModels(named.flat()) > 1;
  return wasAskedSo || (arms.length > 1 && countModels(arms) === arms.length);
}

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
  const originals = new WeakMap<TrialRow, TrialRow>();
  const comparable = notes.storedControl ? [notes.storedControl, ...arms] : arms;
  const isAcrossModels = areAcrossModels(comparable, notes);
  let byTrial: Map<string, TrialRow> | undefined;
  let byTask: Map<string, TrialRow[]> | undefined;
  return {
    run,
    rows,
    arms,
    notes,
    comparable,
    isAcrossModels,
    armOf: ({ harness, model }) =>
      byHarness.get(harness)?.find((arm) => arm.model === model) ?? {
        harness,
        model,
        label: harness,
        colour: colourOf(harness, model),
      },
    trialOf: (row) => trials.get(originals.get(row) ?? row) ?? "",
    labelled(some, labels) {
      const copies = withArmLabels(some, labels);
      if (copies !== some) for (const [at, copy] of copies.entries()) originals.set(copy, some[at] ?? copy);
      return copies;
    },
    rowOf(trial) {
      byTrial ??= new Map(Array.from(trials, ([row, id]) => [id, row]));
      return byTrial.get(trial);
    },
    siblingsOf(row) {
      byTask ??= groupBy(rows, ({ task }) => task);
      const isSibling = (other: TrialRow) =>
        other !== row && other.repeat === row.repeat && (isAcrossModels || other.model === row.model);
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

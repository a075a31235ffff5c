import { groupBy } from "../../analysis/group.js";
import type { TrialRow } from "../../analysis/rows.js";
import { armKey } from "../../experiments/run-state.js";
import { inPlanOrder, type Provenance, runProvenance } from "../../experiments/source.js";
import type { ViewedRun } from "../../experiments/store/store-view.js";
import { armColours } from "../charts/theme.js";
import type { ArmInfo } from "./pages.js";

/** A run, with the look-ups that its pages share. */
export interface Subject {
  run: ViewedRun;
  /** In the order in which the commands read them. */
  rows: TrialRow[];
  arms: ArmInfo[];
  armOf(row: TrialRow): ArmInfo;
  trialOf(row: TrialRow): string;
  rowOf(trial: string): TrialRow | undefined;
  /** The other trials with the same task, model and repeat. */
  siblingsOf(row: TrialRow): TrialRow[];
  /** Null once every planned trial has ended. */
  unfinished: string | null;
  context(rows: readonly TrialRow[]): Provenance;
}

const subjects = new WeakMap<ViewedRun, Subject>();

function unfinishedOf({ running, overview: { trials, planned } }: ViewedRun): string | null {
  const progress = planned === null ? "" : `, with ${trials} of ${planned} trials ended`;
  if (running)
    return `This run is under way${progress}. Its figures will move, and verdicts hold only for a finished run.`;
  return planned !== null && trials < planned ? `Unfinished: this run stopped${progress}.` : null;
}

function makeSubject(run: ViewedRun): Subject {
  const rows = run.arms.length > 0 ? inPlanOrder(run.rows, run.arms.map(armKey)) : run.rows;
  const names = runProvenance(run, [], undefined).arms ?? [];
  const colourOf = armColours(names);
  const oneModel = names.every(({ model }) => model === names[0]?.model);
  const arms = names.map(({ harness, model }) => ({
    ...{ harness, model, colour: colourOf(harness, model) },
    label: oneModel ? harness : `${harness} on ${model}`,
  }));
  const byHarness = groupBy(arms, ({ harness }) => harness);
  const trials = new Map(run.rows.map((row, at) => [row, run.trials[at] ?? ""]));
  const unfinished = unfinishedOf(run);
  let byTrial: Map<string, TrialRow> | undefined;
  let byTask: Map<string, TrialRow[]> | undefined;
  return {
    ...{ run, rows, arms, unfinished },
    armOf: ({ harness, model }) =>
      byHarness.get(harness)?.find((arm) => arm.model === model) ?? {
        ...{ harness, model, label: harness },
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
    context(selected) {
      const context = runProvenance(run, selected, undefined);
      return { ...context, notices: [...(unfinished ? [unfinished] : []), ...context.notices] };
    },
  };
}

export function subjectOf(run: ViewedRun): Subject {
  const subject = subjects.get(run) ?? makeSubject(run);
  subjects.set(run, subject);
  return subject;
}

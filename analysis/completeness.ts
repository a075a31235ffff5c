import { type Estimate, estimateEffect } from "./effect.js";
import { byName, countOf } from "./group.js";
import { type Metric, PASSED } from "./metric.js";
import { type ArmNames, type Pairing, type Sample, sampleOf, type TaskPair } from "./pairs.js";
import type { TrialRow } from "./rows.js";
import { listed, percent, plural, whole } from "./wording.js";

/** Beyond this share of an arm's trials, the missing outcomes could be the whole effect. */
export const MOST_UNGRADED = 0.1;
const MOST_NAMES = 100;

/** A count, and the first hundred names. */
export interface TaskList {
  count: number;
  names: string[];
}

/** Of the trials on tasks that both arms tried. A trial with no value of the metric counts as ungraded. */
export interface Ungraded {
  control: number;
  treatment: number;
  /** The larger of the two arms' shares. */
  share: number;
  /** The effect if every one had gone the treatment's way. Null with none, and for a metric with no upper limit. */
  countedFor: Estimate | null;
  countedAgainst: Estimate | null;
}

export interface Completeness {
  /** Tasks that lack a graded trial in either arm. */
  droppedTasks: TaskList;
  ungraded: Ungraded;
  /** Tasks whose content was not the same in all trials. */
  changedTasks: TaskList;
}

export function completenessOf({ pairs, unpaired }: Pairing, sample: Sample, metric: Metric, z: number): Completeness {
  const lacksValue = (trials: TrialRow[]): boolean => trials.every((row) => metric.read(row) === null);
  const unmeasured = pairs
    .filter((pair) => lacksValue(pair.control) || lacksValue(pair.treatment))
    .map((pair) => pair.task);
  const changed = sample.pairs.filter((pair) => hasSeveralVersions(pair.control.concat(pair.treatment)));
  return {
    droppedTasks: taskList(unpaired.concat(unmeasured)),
    ungraded: ungradedOf(pairs, metric, z),
    changedTasks: taskList(changed.map((pair) => pair.task)),
  };
}

export function taskList(tasks: readonly string[]): TaskList {
  return { count: tasks.length, names: tasks.toSorted(byName).slice(0, MOST_NAMES) };
}

export function hasSeveralVersions(trials: readonly TrialRow[]): boolean {
  const first = trials.find((row) => row.taskHash !== null)?.taskHash;
  return trials.some((row) => row.taskHash !== null && row.taskHash !== first);
}

export function isMostlyGraded(ungraded: Ungraded): boolean {
  return ungraded.share <= MOST_UNGRADED;
}

function ungradedOf(pairs: readonly TaskPair[], metric: Metric, z: number): Ungraded {
  const inArm = (arm: "control" | "treatment"): { count: number; share: number } => {
    const count = pairs.reduce((total, pair) => total + countOf(pair[arm], (row) => metric.read(row) === null), 0);
    return { count, share: count / pairs.reduce((total, pair) => total + pair[arm].length, 0) };
  };
  const [control, treatment] = [inArm("control"), inArm("treatment")];
  const share = Math.max(control.share, treatment.share);
  const favouring = (arm: "control" | "treatment"): Estimate | null => {
    if (share === 0 || metric.scale === "relative") return null;
    const favoured = pairs[0]?.[arm][0]?.harness;
    const filled: Metric = { ...metric, read: (row) => metric.read(row) ?? Number(row.harness === favoured) };
    return estimateEffect(sampleOf(pairs, filled), metric, z);
  };
  return {
    control: control.count,
    treatment: treatment.count,
    share,
    countedFor: favouring("treatment"),
    countedAgainst: favouring("control"),
  };
}

export function completenessWarnings(found: Completeness, names: ArmNames, metric: Metric): string[] {
  const { ungraded } = found;
  const warnings = taskWarnings(found);
  if (ungraded.share === 0) return warnings;
  const what = metric === PASSED ? "Ungraded trials" : `Trials that are ungraded or have no ${metric.name}`;
  const counts = `${what} are left out: ${whole(ungraded.control)} of ${names.control} and ${whole(ungraded.treatment)} of ${names.treatment}.`;
  const excess = ` That is ${percent(ungraded.share)} of an arm, and above ${percent(MOST_UNGRADED, 0)} no verdict is given.`;
  return [isMostlyGraded(ungraded) ? counts : counts + excess, ...warnings];
}

export function taskWarnings({ droppedTasks, changedTasks }: Omit<Completeness, "ungraded">): string[] {
  const named = ({ count, names }: TaskList): string =>
    count > 3 ? `${plural(count, "task")}, among them ${listed(names.slice(0, 3))}` : listed(names);
  const warnings: string[] = [];
  if (droppedTasks.count > 0) warnings.push(`Dropped for want of a graded trial in every arm: ${named(droppedTasks)}.`);
  if (changedTasks.count > 0) {
    warnings.push(
      `The trials ran on several versions of ${named(changedTasks)}. A difference there may come from the task, not the harness.`,
    );
  }
  return warnings;
}

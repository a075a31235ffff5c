import { countOf, inNaturalOrder, knownMean } from "../../lib/collections.js";
import { listed, percent, plural, whole } from "../../lib/text/wording.js";
import { type Metric, PASSED } from "../metric.js";
import type { TrialRow } from "../rows.js";
import { type Estimate, estimateInScope, type Withheld } from "../stats/effect.js";
import { effectText } from "../stats/effect-wording.js";
import { ROUNDING } from "../stats/interval.js";
import type { Precision } from "../stats/scope.js";
import { hasMissing, sampleWithFailures } from "../stats/second-count.js";
import { type ArmNames, type Pairing, type Sample, sampleOf, type TaskPair } from "./pairs.js";

/** Beyond this share of an arm's trials, the missing outcomes could be the whole effect. */
export const MAX_UNGRADED = 0.1;
const MAX_NAMES = 100;

/** A count, and the first hundred names. */
export interface TaskList {
  count: number;
  names: string[];
}

/** The ungraded trials of tasks that both arms tried. A trial with no value of the metric counts as ungraded. */
export interface Ungraded {
  control: number;
  treatment: number;
  /** The larger of the two arms' shares. */
  share: number;
  /** The effect if every one had gone the treatment's way. Null with none, and for a metric with no upper limit. */
  countedFor: Estimate | null;
  countedAgainst: Estimate | null;
  /** The effect with every one, and every task that an arm never tried, counted as a failure. Null with none. */
  asFailures: Estimate | null;
  /** The tasks that have an ungraded trial. */
  tasks: TaskList;
}

export interface Completeness {
  /** Tasks that lack a graded trial in either arm. */
  droppedTasks: TaskList;
  ungraded: Ungraded;
  /** How many of the other arm's tasks each arm never tried. */
  untriedTasks: { control: number; treatment: number };
  /** The larger of the two arms' shares of trials that are ungraded, have no value of the metric, or were never tried. */
  missingShare: number;
  /** Tasks whose content was not the same in all trials. */
  changedTasks: TaskList;
}

export function completenessOf(pairing: Pairing, sample: Sample, metric: Metric, precision: Precision): Completeness {
  const { pairs, unpaired, all } = pairing;
  const lacksValue = (trials: TrialRow[]): boolean => trials.every((row) => metric.read(row) === null);
  const unmeasured = pairs
    .filter((pair) => lacksValue(pair.control) || lacksValue(pair.treatment))
    .map((pair) => pair.task);
  const changed = sample.pairs.filter((pair) => hasSeveralVersions(pair.control.concat(pair.treatment)));
  return {
    droppedTasks: taskList(unpaired.concat(unmeasured)),
    ungraded: ungradedOf(pairing, metric, precision),
    untriedTasks: {
      control: countOf(all, (pair) => pair.control.length === 0),
      treatment: countOf(all, (pair) => pair.treatment.length === 0),
    },
    missingShare: missingShareOf(all, metric),
    changedTasks: taskList(changed.map((pair) => pair.task)),
  };
}

export function taskList(tasks: readonly string[]): TaskList {
  return { count: tasks.length, names: tasks.toSorted(inNaturalOrder).slice(0, MAX_NAMES) };
}

export function hasSeveralVersions(trials: readonly TrialRow[]): boolean {
  const first = trials.find((row) => row.taskHash !== null)?.taskHash;
  return trials.some((row) => row.taskHash !== null && row.taskHash !== first);
}

export function isMostlyGraded(ungraded: Ungraded): boolean {
  return !isTooMany(ungraded.share);
}

export function isTooMany(missingShare: number): boolean {
  return missingShare > MAX_UNGRADED + ROUNDING;
}

/** The share of one arm that is missing, given its trials of each task that it should have tried. */
export function missingShareOfArm(tasks: readonly (readonly TrialRow[])[], metric: Metric): number {
  let trials = 0;
  let measured = 0;
  for (const ofTask of tasks) {
    trials += ofTask.length;
    measured += countOf(ofTask, (row) => metric.read(row) !== null);
  }
  if (trials === 0) return 1;
  const tried = countOf(tasks, (ofTask) => ofTask.length > 0);
  return 1 - (measured / trials) * (tried / tasks.length);
}

export function missingShareOf(pairs: readonly TaskPair[], metric: Metric): number {
  const control = pairs.map((pair) => pair.control);
  const treatment = pairs.map((pair) => pair.treatment);
  return Math.max(missingShareOfArm(control, metric), missingShareOfArm(treatment, metric));
}

/** The reason why no verdict can be given, however the missing trials are counted, or null if there is none. */
export function obstacleOf(missingShare: number, unfinished: boolean | undefined): Withheld | null {
  if (unfinished) return "unfinished";
  return isTooMany(missingShare) ? "too-many-missing" : null;
}

/** The mean of a quantity over the graded trials. It is null where too few recorded it to speak for the others. */
export function recordedMean(rows: readonly TrialRow[], read: (row: TrialRow) => number | null): number | null {
  const graded = rows.filter((row) => row.passed !== null);
  return isTooMany(countOf(graded, (row) => read(row) === null) / graded.length) ? null : knownMean(graded, read);
}

function ungradedOf({ pairs, all }: Pairing, metric: Metric, precision: Precision): Ungraded {
  const inArm = (arm: "control" | "treatment"): { count: number; share: number } => {
    const count = pairs.reduce((total, pair) => total + countOf(pair[arm], (row) => metric.read(row) === null), 0);
    return { count, share: count / pairs.reduce((total, pair) => total + pair[arm].length, 0) };
  };
  const control = inArm("control");
  const treatment = inArm("treatment");
  const share = Math.max(control.share, treatment.share);
  const favouring = (arm: "control" | "treatment"): Estimate | null => {
    if (share === 0 || metric.scale === "relative") return null;
    const favoured = pairs[0]?.[arm][0]?.harness;
    const filled: Metric = { ...metric, read: (row) => metric.read(row) ?? Number(row.harness === favoured) };
    return estimateInScope(sampleOf(pairs, filled), metric, precision);
  };
  return {
    control: control.count,
    treatment: treatment.count,
    share,
    countedFor: favouring("treatment"),
    countedAgainst: favouring("control"),
    asFailures: hasMissing(all, metric) ? estimateInScope(sampleWithFailures(all, metric), metric, precision) : null,
    tasks: taskList(share === 0 ? [] : pairs.filter((pair) => hasMissing([pair], metric)).map((pair) => pair.task)),
  };
}

export function completenessWarnings(
  found: Completeness,
  { missingRepeats }: Pairing,
  names: ArmNames,
  metric: Metric,
): string[] {
  const { ungraded, untriedTasks, missingShare } = found;
  const warnings: string[] = [];
  if (ungraded.share > 0) {
    const what = metric === PASSED ? "Ungraded trials" : `Trials that are ungraded or have no ${metric.name}`;
    warnings.push(
      `${what} are left out: ${whole(ungraded.control)} of ${names.control} and ${whole(ungraded.treatment)} of ${names.treatment}.`,
    );
  }
  if (untriedTasks.control > 0)
    warnings.push(`${names.control} never tried ${plural(untriedTasks.control, "task")} that ${names.treatment} did.`);
  if (untriedTasks.treatment > 0)
    warnings.push(
      `${names.treatment} never tried ${plural(untriedTasks.treatment, "task")} that ${names.control} did.`,
    );
  for (const arm of ["control", "treatment"] as const) {
    if (missingRepeats[arm] > 0)
      warnings.push(`${names[arm]} lacks ${plural(missingRepeats[arm], "repeat")} that the other arm has.`);
  }
  if (isTooMany(missingShare))
    warnings.push(
      `That is ${percent(missingShare)} of an arm, and above ${percent(MAX_UNGRADED, 0)} no verdict is given.`,
    );
  return [...(warnings.length > 0 ? [warnings.join(" ")] : []), ...taskWarnings(found)];
}

/** Gives the effect with missing trials counted as failures, for a verdict that changes when they are. */
export function disagreementWarning({ ungraded }: Completeness, treatment: string, metric: Metric): string {
  const counted = metric.scale === "absolute" ? "as failures" : "at the most that their task cost";
  const effect = ungraded.asFailures ? effectText(ungraded.asFailures, metric) : "unknown";
  const where = ungraded.tasks.count > 0 ? ` The ungraded ones are on ${namedTasks(ungraded.tasks)}.` : "";
  return `The answer for ${treatment} depends on the missing trials: with them counted ${counted}, the change is ${effect}.${where}`;
}

export function namedTasks({ count, names }: TaskList): string {
  return count > 3 ? `${plural(count, "task")}, among them ${listed(names.slice(0, 3))}` : listed(names);
}

export function taskWarnings({
  droppedTasks,
  changedTasks,
}: Pick<Completeness, "droppedTasks" | "changedTasks">): string[] {
  const warnings: string[] = [];
  if (droppedTasks.count > 0)
    warnings.push(`Dropped for want of a graded trial in every arm: ${namedTasks(droppedTasks)}.`);
  if (changedTasks.count > 0) {
    warnings.push(
      `The trials ran on several versions of ${namedTasks(changedTasks)}. A difference there may come from the task, not the harness.`,
    );
  }
  return warnings;
}

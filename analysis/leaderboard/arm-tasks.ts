import { groupBy, knownMean } from "../../lib/collections.js";
import { missingShareOfArm } from "../compare/completeness.js";
import type { Means } from "../compare/pairs.js";
import type { Metric } from "../metric.js";
import { armsWithMissingRepeats, type TrialRow } from "../rows.js";
import { type Estimate, estimateEffect } from "../stats/effect.js";
import { failureValue, meanWithFailures } from "../stats/second-count.js";

/** One arm's per-task means. The same index is the same task in every arm, and NaN means that there is no value. */
export interface ArmTasks {
  harness: string;
  trials: TrialRow[];
  /** The mean of each task with missing trials left out. */
  first: Float64Array;
  /** The mean of each task with them counted as failures. */
  second: Float64Array;
  /** Of the tasks that at least half of the arms tried, how many this one did not. */
  untriedTasks: number;
  missingShare: number;
}

/** Lays out each harness of the rows. A task that most arms skipped is not held against those that did. */
export function armTasksOf(rows: readonly TrialRow[], metric: Metric): ArmTasks[] {
  const arms = groupBy(rows, (row) => row.harness);
  const tasks = Array.from(
    groupBy(rows, (row) => row.task),
    ([name, trials]) => ({
      name,
      failure: failureValue([trials], metric),
      isExpected: new Set(trials.map((row) => row.harness)).size * 2 >= arms.size,
    }),
  );
  const filled = armsWithMissingRepeats(Array.from(arms.values(), (trials) => groupBy(trials, (row) => row.task)));
  return Array.from(arms, ([harness, trials], index) => {
    const byTask = filled[index] ?? new Map<string, TrialRow[]>();
    const first = new Float64Array(tasks.length).fill(Number.NaN);
    const second = first.slice();
    const expectedTrials: TrialRow[][] = [];
    for (const [at, { name, failure, isExpected }] of tasks.entries()) {
      const ofTask = byTask.get(name) ?? (isExpected ? [] : null);
      if (!ofTask) continue;
      expectedTrials.push(ofTask);
      first[at] = knownMean(ofTask, metric.read) ?? Number.NaN;
      if (failure !== null) second[at] = meanWithFailures(ofTask, metric, failure);
    }
    const untriedTasks = expectedTrials.length - byTask.size;
    return { harness, trials, first, second, untriedTasks, missingShare: missingShareOfArm(expectedTrials, metric) };
  });
}

export function meanOverTasks(taskMeans: Float64Array): number | null {
  return knownMean(taskMeans, (value) => (Number.isNaN(value) ? null : value));
}

/** The effect on the tasks for which both arms have a value. */
export function sharedEffect(
  control: Float64Array,
  treatment: Float64Array,
  metric: Metric,
  z: number,
): Estimate | null {
  const means: Means = { control: [], treatment: [] };
  for (let task = 0; task < control.length; task++) {
    const a = control[task] ?? Number.NaN;
    const b = treatment[task] ?? Number.NaN;
    if (Number.isNaN(a + b)) continue;
    means.control.push(a);
    means.treatment.push(b);
  }
  return estimateEffect(means, metric, z);
}

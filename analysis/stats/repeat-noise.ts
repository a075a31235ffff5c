/** The standard error of an effect on the tasks at hand, which comes only from how a task's trials differ by luck. */

import type { Metric } from "../metric.js";
import type { TrialRow } from "../rows.js";

/** One arm's trials of one task, and the weight that their mean has in that task's effect. */
export interface WeightedTrials {
  weight: number;
  trials: readonly TrialRow[];
  /** What a missing trial counts as. Without it, missing trials are left out. */
  failure?: number;
}

/** Repeats that all agree show no variance, though a rare flip may be unseen. This many flips are added to every run. */
export const UNSEEN_FLIPS = 2.5;

/**
 * The variance of one task's effect, and the fewest trials that any arm has of it. Forked siblings share their luck, so
 * their deviations are added before they are squared. With equal repeats that gives the variance of the differences by
 * repeat, and without forking the sum of the arms' own variances.
 */
export function taskNoise(arms: readonly WeightedTrials[], metric: Metric): { variance: number; repeats: number } {
  const deviations = new Map<number | symbol, number>();
  let repeats = Number.POSITIVE_INFINITY;
  let effect = 0;
  for (const { weight, trials, failure } of arms) {
    const measured = trials.filter((row) => failure !== undefined || metric.read(row) !== null);
    const outcomeOf = (row: TrialRow): number => metric.read(row) ?? failure ?? 0;
    const count = measured.length;
    const mean = count === 0 ? (failure ?? 0) : measured.reduce((total, row) => total + outcomeOf(row), 0) / count;
    effect += weight * mean;
    repeats = Math.min(repeats, Math.max(1, count));
    if (repeats === 1) continue;
    for (const row of measured) {
      const siblings = row.path === null ? Symbol() : row.repeat;
      const deviation = (weight * (outcomeOf(row) - mean)) / Math.sqrt(count * (count - 1));
      deviations.set(siblings, (deviations.get(siblings) ?? 0) + deviation);
    }
  }
  // One trial cannot tell luck from a real effect, so the whole effect counts as luck.
  if (repeats === 1) return { variance: effect ** 2, repeats };
  let variance = 0;
  for (const deviation of deviations.values()) variance += deviation ** 2;
  return { variance, repeats };
}

/** The standard error of the mean effect over `tasks`. For something spent, the weights must make it a share. */
export function repeatError(tasks: Iterable<readonly WeightedTrials[]>, metric: Metric): number {
  let count = 0;
  let total = 0;
  let largest = 0;
  let flipSizes = 0;
  for (const arms of tasks) {
    const { variance, repeats } = taskNoise(arms, metric);
    count++;
    total += variance;
    largest = Math.max(largest, variance);
    flipSizes += 1 / repeats ** 2;
  }
  // Spending has a long tail, and one task often holds most of its variance, so two more like the worst are added.
  const tail = metric.scale === "relative" ? 2 * largest : 0;
  return Math.sqrt(total + tail + (UNSEEN_FLIPS * flipSizes) / count) / count;
}

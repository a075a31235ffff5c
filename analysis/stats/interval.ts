import { mean, variance } from "simple-statistics";
import { countOf } from "../../lib/collections.js";
import { Z_95 } from "./normal.js";

export interface Interval {
  low: number;
  high: number;
}

export interface Difference extends Interval {
  /** The plain mean of the per-task differences. */
  delta: number;
  /** The padded mean, around which the interval lies. */
  centre: number;
  standardError: number;
}

export interface Ratio extends Interval {
  ratio: number;
  /** Of the ratio's logarithm. */
  standardError: number;
}

/** Differences of means are not exact, and a task that did not move must not count as one that did. */
export const ROUNDING = 1e-12;

/** With fewer moved tasks than this, the largest move seen says little about the largest possible. */
export const FEW_MOVED_TASKS = 20;

/**
 * The mean of per-task differences, padded with one made-up task in each direction so that few or no moved tasks never
 * give a narrow interval. At one repeat of pass or fail, this is Bonett and Price's interval for paired proportions.
 * `bound` is the largest size that a difference can have, and `drift` the size of an error that all tasks share.
 */
export function differenceInterval(differences: number[], z: number = Z_95, bound = 1, drift = 0): Difference {
  const moved = countOf(differences, (difference) => Math.abs(difference) > ROUNDING);
  const largest = largestSize(differences);
  const pad = moved < FEW_MOVED_TASKS ? Math.max(1, largest) : largest;
  const padded = differences.concat(pad, -pad);
  const centre = mean(padded);
  const standardError = Math.sqrt(variance(padded) / padded.length + drift ** 2);
  return {
    delta: mean(differences),
    low: Math.max(-bound, centre - z * standardError),
    high: Math.min(bound, centre + z * standardError),
    centre,
    standardError,
  };
}

/**
 * The ratio of two means over the same tasks, by the delta method on the log scale. It is padded as differences are,
 * because token counts have tails that a small sample has not yet seen. Null unless both means are positive.
 */
export function ratioInterval(control: number[], treatment: number[], z: number = Z_95, drift = 0): Ratio | null {
  if (control.length === 0) return null;
  const controlMean = mean(control);
  const treatmentMean = mean(treatment);
  if (!(controlMean > 0 && treatmentMean > 0)) return null;
  const influences = control.map((value, task) => (treatment[task] ?? 0) / treatmentMean - value / controlMean);
  const standardError = Math.hypot(influenceError(influences), drift);
  const ratio = treatmentMean / controlMean;
  return { ratio, low: ratio * Math.exp(-z * standardError), high: ratio * Math.exp(z * standardError), standardError };
}

/** The standard error of a ratio, from each task's influence on it and two made-up tasks like the most influential. */
export function influenceError(influences: readonly number[]): number {
  const pad = Math.max(2, largestSize(influences));
  return Math.sqrt(influences.reduce((total, influence) => total + influence ** 2, 2 * pad ** 2)) / influences.length;
}

/** One arm's mean over tasks, padded with two failed and two passed tasks: at one repeat, Agresti and Coull's interval. */
export function rateInterval(taskRates: number[], z: number = Z_95): Interval {
  const padded = taskRates.concat(0, 0, 1, 1);
  const centre = mean(padded);
  const reach = z * Math.sqrt(variance(padded) / padded.length);
  return { low: Math.max(0, centre - reach), high: Math.min(1, centre + reach) };
}

export function largestSize(values: readonly number[]): number {
  return values.reduce((largest, value) => Math.max(largest, Math.abs(value)), 0);
}

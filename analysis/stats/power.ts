/** What a run of a given size can show. The intervals are those of `effect.ts`, with variances assumed and not seen. */

import { mean, sampleVariance, variance } from "simple-statistics";
import { countOf, knownMean } from "../../lib/collections.js";
import { type Sample, siblingsOf } from "../compare/pairs.js";
import type { Metric } from "../metric.js";
import { taskEffects } from "./effect.js";
import { FEW_MOVED_TASKS, largestSize, ROUNDING } from "./interval.js";
import { UNSEEN_FLIPS } from "./repeat-noise.js";
import type { Precision } from "./scope.js";

export interface Size {
  tasks: number;
  repeats: number;
}

/** The variance of a task's effect is `between + within / repeats`. */
export interface Spread {
  between: number;
  within: number;
  /** The size of the two made-up tasks in the interval for similar tasks. */
  pad: number;
}

/** Rounded from pairs of harnesses on one model among public Terminal-Bench 2 results. */
export const ASSUMED_SPREAD: Spread = { between: 0.08, within: 0.14, pad: 1 };

export const POWER = 0.8;
export const MAX_REPEATS = 30;
export const Z_80 = 0.8416;
const MAX_TASKS = 1e7;

/** How far the interval reaches from an estimate of this size, towards zero. */
export function expectedReach(
  { tasks, repeats }: Size,
  spread: Spread,
  estimate: number,
  precision: Precision,
): number {
  const { between, within, pad } = spread;
  const { scope, z } = precision;
  if (scope === "these-tasks") {
    const ofTask = repeats < 2 ? between + within + estimate ** 2 : within / repeats;
    return (z * Math.sqrt(tasks * ofTask + UNSEEN_FLIPS / repeats ** 2)) / tasks;
  }
  // The made-up tasks lie around zero, so they add the more variance the further the real ones are from it.
  const fromPadding = 2 * pad ** 2 + (2 * estimate ** 2 * tasks) / (tasks + 2);
  return (z * Math.sqrt(tasks * (between + within / repeats) + fromPadding)) / tasks;
}

/** The standard deviation of the estimate around the true effect. */
export function expectedError({ tasks, repeats }: Size, { between, within }: Spread, { scope }: Precision): number {
  return Math.sqrt(((scope === "these-tasks" ? 0 : between) + within / repeats) / tasks);
}

/** The effect that the interval tells from zero four times in five. Infinite if no effect is large enough. */
export function detectableEffect(size: Size, spread: Spread, precision: Precision): number {
  // The square of the reach is linear in the square of the estimate, so two points give the estimate that equals it.
  const atZero = expectedReach(size, spread, 0, precision) ** 2;
  const slope = expectedReach(size, spread, 1, precision) ** 2 - atZero;
  if (slope >= 1) return Number.POSITIVE_INFINITY;
  return Math.sqrt(atZero / (1 - slope)) + Z_80 * expectedError(size, spread, precision);
}

/** The least whole number in a range that is enough, given that every larger one is too. */
export function leastEnough(isEnough: (count: number) => boolean, from = 1, to: number = MAX_TASKS): number | null {
  if (from > to || !isEnough(to)) return null;
  let low = from;
  let high = to;
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (isEnough(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

export interface ObservedSpread extends Spread {
  /** The harmonic mean of a task's trials in an arm, which is the equal number that would give the same variance. */
  repeats: number;
  /** False at one repeat, where luck cannot be told from real differences between tasks and all counts as `between`. */
  separated: boolean;
}

export function observedSpread(sample: Sample, metric: Metric): ObservedSpread {
  const isRatio = metric.scale === "relative";
  const effects = taskEffects(sample, metric);
  const controlUnit = isRatio ? mean(sample.control) : 1;
  const treatmentUnit = isRatio ? mean(sample.treatment) : 1;
  // Differences between siblings, not each arm's own variance, because forked siblings share their luck.
  const withinTaskVariance = knownMean(sample.pairs, (pair) => {
    if (pair.control.length < 2) return null;
    const differences: number[] = [];
    for (const siblings of siblingsOf(pair)) {
      const [control = null, treatment = null] = siblings.map(metric.read);
      if (control !== null && treatment !== null) differences.push(treatment / treatmentUnit - control / controlUnit);
    }
    return differences.length < 2 ? null : sampleVariance(differences);
  });
  const repeats = 2 / mean(sample.pairs.map((pair) => 1 / pair.control.length + 1 / pair.treatment.length));
  const within = withinTaskVariance ?? 0;
  const fewMoved = countOf(effects, (effect) => Math.abs(effect) > ROUNDING) < FEW_MOVED_TASKS;
  const pad = Math.max(largestSize(effects), isRatio ? 2 : Number(fewMoved));
  return {
    between: Math.max(0, variance(effects) - within / repeats),
    within,
    pad,
    repeats,
    separated: withinTaskVariance !== null,
  };
}

/**
 * The spread to plan with. A few tasks often show no spread at all, so for an outcome the usual spread is mixed in with
 * the weight of `assumedTasks`. At one repeat, what was seen is split between luck and tasks as it usually is.
 */
export function plannedSpread(sample: Sample, metric: Metric, assumedTasks: number): ObservedSpread {
  const seen = observedSpread(sample, metric);
  const luckShare = ASSUMED_SPREAD.within / (ASSUMED_SPREAD.within + ASSUMED_SPREAD.between);
  const within = seen.separated ? seen.within : seen.between * luckShare;
  const between = seen.separated ? seen.between : seen.between - within;
  const weight = metric.scale === "relative" ? 1 : sample.pairs.length / (sample.pairs.length + assumedTasks);
  return {
    ...seen,
    between: weight * between + (1 - weight) * ASSUMED_SPREAD.between,
    within: weight * within + (1 - weight) * ASSUMED_SPREAD.within,
  };
}

import { mean, sampleVariance, variance } from "simple-statistics";
import { countOf, knownMean } from "../../lib/collections.js";
import { type Sample, siblingsOf } from "../compare/pairs.js";
import type { Metric } from "../metric.js";
import { taskEffects } from "./effect.js";
import { FEW_MOVED_TASKS, largestSize, ROUNDING } from "./interval.js";

export interface Size {
  tasks: number;
  repeats: number;
}

/** The variance of a task's effect is `between + within / repeats`. */
export interface Spread {
  between: number;
  within: number;
  /** The size of the two made-up tasks in the interval. */
  pad: number;
}

export const POWER = 0.8;
export const MAX_REPEATS = 20;
const Z_80 = 0.8416;
const Z_90 = 1.2816;
const MAX_TASKS = 1e7;

/** The effect that the interval tells from zero four times in five. */
export function detectableEffect(size: Size, spread: Spread, z: number): number {
  return reach(size, spread, z, Z_80);
}

/** How far inside the margin an effect must lie to be shown equivalent four times in five. Either end can miss. */
function equivalenceRoom(size: Size, spread: Spread, z: number): number {
  return reach(size, spread, z, Z_90);
}

function reach({ tasks, repeats }: Size, { between, within, pad }: Spread, z: number, zPower: number): number {
  const squares = tasks * (between + within / repeats);
  return (z * Math.sqrt(squares + 2 * pad ** 2) + zPower * Math.sqrt(squares)) / tasks;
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
  /** The mean number of trials of a task in an arm. */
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
  const repeats = mean(sample.pairs.map((pair) => (pair.control.length + pair.treatment.length) / 2));
  const total = variance(effects);
  const within = Math.min(withinTaskVariance ?? 0, total * repeats);
  const fewMoved = countOf(effects, (effect) => Math.abs(effect) > ROUNDING) < FEW_MOVED_TASKS;
  const pad = Math.max(largestSize(effects), isRatio ? 2 : Number(fewMoved));
  return {
    between: Math.max(0, total - within / repeats),
    within,
    pad,
    repeats,
    separated: withinTaskVariance !== null,
  };
}

/** What is likely to turn an inconclusive comparison into a verdict, if the true effect is the one observed. */
export interface Settlement {
  /** The verdict that is nearer. */
  aim: "difference" | "equivalence";
  /** New tasks, at the present repeats. Null when no practical number would do. */
  moreTasks: number | null;
  /** Or further repeats of the present tasks. Null when they would not do, or one repeat cannot tell. */
  moreRepeats: number | null;
}

export function settlementOf(sample: Sample, metric: Metric, delta: number, margin: number, z: number): Settlement {
  const spread = observedSpread(sample, metric);
  const now = { tasks: sample.pairs.length, repeats: spread.repeats };
  const effect = Math.abs(metric.scale === "relative" ? Math.log1p(delta) : delta);
  const showsDifference = (size: Size): boolean => detectableEffect(size, spread, z) <= effect;
  const settles = (size: Size): boolean => showsDifference(size) || equivalenceRoom(size, spread, z) <= margin - effect;
  const moreTasks = leastEnough((more) => settles({ ...now, tasks: now.tasks + more }));
  const moreRepeats = leastEnough((more) => settles({ ...now, repeats: now.repeats + more }), 1, MAX_REPEATS);
  return {
    aim: showsDifference({ ...now, tasks: now.tasks + (moreTasks ?? MAX_TASKS) }) ? "difference" : "equivalence",
    moreTasks,
    moreRepeats: spread.separated ? moreRepeats : null,
  };
}

import { mean } from "simple-statistics";
import { InputError } from "../../lib/errors.js";
import { differencesOf, type Means, type Sample } from "../compare/pairs.js";
import { direction, type Metric, type MetricKind } from "../metric.js";
import { DRIFT, ranApart } from "./drift.js";
import { differenceInterval, type Interval, ratioInterval } from "./interval.js";
import { twoSidedP } from "./normal.js";
import { repeatError, type WeightedTrials } from "./repeat-noise.js";
import { holdsTasksFixed, type Precision } from "./scope.js";

export type Verdict = "better" | "worse" | "equivalent" | "inconclusive";

/** Why missing trials leave a question without a verdict, whatever its interval. */
export type Withheld = "unfinished" | "too-many-missing" | "counts-disagree";

const DEFAULT_MARGIN = 0.05;

export interface Estimate extends Interval {
  tasks: number;
  /** On the metric's scale: a difference, or a ratio minus 1. */
  delta: number;
  /** The interval's centre over its standard error. */
  zScore: number;
}

export interface ArmMeans {
  control: number;
  treatment: number;
}

export interface Judgement {
  verdict: Verdict;
  /** The normal p-value of `zScore`, after Holm's correction over the estimates that were judged together. */
  adjustedP: number;
  /** The interval excludes zero, but that does not survive the correction. */
  lostToCorrection: boolean;
  /** Present where missing trials make the verdict inconclusive. */
  withheld?: Withheld;
}

export type Effect = Estimate & ArmMeans & Judgement;

/** What decides a verdict. */
export interface Standard {
  metric: MetricKind;
  margin: number;
  z: number;
}

/** The effect in either scope. Null where `estimateEffect` is. */
export function estimateInScope(sample: Sample, metric: Metric, precision: Precision): (Estimate & ArmMeans) | null {
  const drift = ranApart(sample.pairs) ? DRIFT : 0;
  const found = estimateEffect(sample, metric, precision.z, drift);
  if (!found || !holdsTasksFixed(precision)) return found;
  const error = Math.hypot(repeatError(weightedPairs(sample, metric), metric), drift);
  if (metric.scale === "absolute") return { ...found, ...intervalAround(found.delta, error, precision.z) };
  return { ...found, ...ratioAround(found.delta, error, precision.z) };
}

/** Each task's two arms, weighted so that they give the task's part in the effect, as `taskEffects` has it. */
export function* weightedPairs(sample: Sample, metric: MetricKind): Iterable<WeightedTrials[]> {
  const isRatio = metric.scale === "relative";
  const controlWeight = isRatio ? -1 / mean(sample.control) : -1;
  const treatmentWeight = isRatio ? 1 / mean(sample.treatment) : 1;
  for (const [at, pair] of sample.pairs.entries()) {
    const failure = sample.failures?.[at];
    yield [
      { weight: controlWeight, trials: pair.control, failure },
      { weight: treatmentWeight, trials: pair.treatment, failure },
    ];
  }
}

type Bounds = Pick<Estimate, "low" | "high" | "zScore">;

/** `bound` is the largest size that the effect can have. */
export function intervalAround(delta: number, error: number, z: number, bound = 1): Bounds {
  return { low: Math.max(-bound, delta - z * error), high: Math.min(bound, delta + z * error), zScore: delta / error };
}

/** For a ratio minus 1, given the standard error of the ratio's logarithm. */
export function ratioAround(delta: number, error: number, z: number): Bounds {
  const { low, high, zScore } = intervalAround(Math.log1p(delta), error, z, Number.POSITIVE_INFINITY);
  return { low: Math.expm1(low), high: Math.expm1(high), zScore };
}

/** The effect on similar tasks. Null with no tasks, or if the metric is a ratio and either arm's mean is zero. */
export function estimateEffect(means: Means, metric: MetricKind, z: number, drift = 0): (Estimate & ArmMeans) | null {
  const tasks = means.control.length;
  if (tasks === 0) return null;
  const arms = { tasks, control: mean(means.control), treatment: mean(means.treatment) };
  if (metric.scale === "absolute") return { ...arms, ...estimateMean(differencesOf(means), z, 1, drift) };
  const interval = ratioInterval(means.control, means.treatment, z, drift);
  if (!interval) return null;
  const { ratio, low, high, standardError } = interval;
  return { ...arms, delta: ratio - 1, low: low - 1, high: high - 1, zScore: Math.log(ratio) / standardError };
}

export function estimateMean(differences: number[], z: number, bound = 1, drift = 0): Estimate {
  const { delta, low, high, centre, standardError } = differenceInterval(differences, z, bound, drift);
  return { tasks: differences.length, delta, low, high, zScore: centre / standardError };
}

/**
 * Each task's part in the effect, on a scale where parts add: its difference, or for a ratio the logarithm of the ratio
 * plus the task's influence on it.
 */
export function taskEffects(means: Means, metric: MetricKind): number[] {
  if (metric.scale === "absolute") return differencesOf(means);
  const control = mean(means.control);
  const treatment = mean(means.treatment);
  const logRatio = Math.log(treatment / control);
  return means.control.map((value, task) => logRatio + (means.treatment[task] ?? 0) / treatment - value / control);
}

/** Holm's step-down adjustment, in the order given. */
export function holm(pValues: readonly number[]): number[] {
  const adjusted = [...pValues];
  const ascending = pValues.map((p, at) => ({ p, at })).sort((a, b) => a.p - b.p);
  let floor = 0;
  for (const [rank, { p, at }] of ascending.entries()) {
    floor = Math.max(floor, Math.min(1, p * (pValues.length - rank)));
    adjusted[at] = floor;
  }
  return adjusted;
}

export function judgeTogether<Item extends Estimate>(
  family: readonly Item[],
  standard: Standard,
): (Item & Judgement)[] {
  const adjusted = holm(family.map((estimate) => twoSidedP(estimate.zScore)));
  return family.map((estimate, at) => judge(estimate, standard, adjusted[at]));
}

export function judge<Item extends Estimate>(
  estimate: Item,
  { metric, margin, z }: Standard,
  adjustedP: number = twoSidedP(estimate.zScore),
): Item & Judgement {
  const excludesZero = estimate.low > 0 || estimate.high < 0;
  const lostToCorrection = excludesZero && adjustedP > twoSidedP(z);
  let verdict: Verdict = estimate.low >= -margin && estimate.high <= margin ? "equivalent" : "inconclusive";
  if (excludesZero && !lostToCorrection) verdict = estimate.zScore * direction(metric) > 0 ? "better" : "worse";
  return { ...estimate, verdict, adjustedP, lostToCorrection };
}

export function checkedMargin(margin: number = DEFAULT_MARGIN): number {
  if (margin > 0 && margin < 1) return margin;
  throw new InputError(`The margin is ${margin}, but must be a fraction between 0 and 1: 0.05 means 5 points.`);
}

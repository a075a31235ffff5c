import { mean } from "simple-statistics";
import { InputError } from "../../lib/errors.js";
import { type Estimate, estimateEffect, estimateMean, intervalAround, ratioAround } from "../stats/effect.js";
import { influenceError } from "../stats/interval.js";
import { repeatError } from "../stats/repeat-noise.js";
import { holdsTasksFixed, type Precision } from "../stats/scope.js";
import type { Contrast } from "./contrasts.js";
import type { SubsetMeans } from "./subset-outcomes.js";
import type { Mask } from "./subsets.js";

/** The standard error of a contrast on these tasks. */
function contrastError({ metric, tasks, trials, failures }: SubsetMeans, contrast: Contrast): number {
  const weights = new Map<Mask, number>();
  for (const [mask, weight] of contrast) weights.set(mask, (weights.get(mask) ?? 0) + weight);
  const byTask = tasks.map((task, at) =>
    Array.from(weights, ([mask, weight]) => ({
      weight,
      trials: trials.get(mask)?.get(task) ?? [],
      failure: failures?.[at],
    })),
  );
  return repeatError(byTask, metric);
}

/** Applies a contrast to each task. For a relative metric the result is a share of the smallest subset's mean. */
export function estimateContrast(outcomes: SubsetMeans, contrast: Contrast, precision: Precision): Estimate {
  const { metric, tasks, means } = outcomes;
  const { z } = precision;
  const values = tasks.map(() => 0);
  for (const [mask, weight] of contrast) {
    const ofSubset = means.get(mask) ?? [];
    for (let task = 0; task < values.length; task++)
      values[task] = (values[task] ?? 0) + weight * (ofSubset[task] ?? 0);
  }
  if (metric.scale === "absolute") {
    const bound = contrast.reduce((total, [, weight]) => total + Math.max(0, weight), 0);
    const found = estimateMean(values, z, bound);
    if (!holdsTasksFixed(precision)) return found;
    return { ...found, ...intervalAround(found.delta, contrastError(outcomes, contrast), z, bound) };
  }
  const [[baseMask, base] = [0, []]] = means;
  let share = shareOfBase(values, base, z);
  if (holdsTasksFixed(precision)) {
    // The base is uncertain too. By the delta method it enters with the weight of minus the share.
    const influence: Contrast = [...contrast, [baseMask, -share.delta]];
    const error = contrastError(
      outcomes,
      influence.map(([mask, weight]) => [mask, weight / mean(base)]),
    );
    share = { ...share, ...intervalAround(share.delta, error, z, Number.POSITIVE_INFINITY) };
  }
  if (share.low >= -1 || share.delta <= -1) return share;
  // A component can save more than the smallest subset spends only where another is shown to add to it.
  const costsMore = (treatment: number[]): boolean =>
    (estimateEffect({ control: base, treatment }, metric, z)?.low ?? 0) > 0;
  return [...means.values()].some(costsMore) ? share : { ...share, low: -1 };
}

/** One subset against another, as `compare` has it: for a relative metric, a share of what `control` spends. */
export function estimateChange(
  outcomes: SubsetMeans,
  control: Mask,
  treatment: Mask,
  precision: Precision,
): Estimate | null {
  const { metric, means } = outcomes;
  const { z } = precision;
  const before = means.get(control);
  const after = means.get(treatment);
  if (!before || !after) return null;
  const found = estimateEffect({ control: before, treatment: after }, metric, z);
  if (!found) {
    if (mean(before) === 0) return null;
    // A subset that spends nothing has no logarithm, and saves all that the other spends.
    const savings = before.map((spent) => -spent);
    return { ...shareOfBase(savings, before, z), low: -1 };
  }
  const { tasks, delta, low, high, zScore } = found;
  if (!holdsTasksFixed(precision)) return { tasks, delta, low, high, zScore };
  const isRatio = metric.scale === "relative";
  const error = contrastError(outcomes, [
    [control, isRatio ? -1 / found.control : -1],
    [treatment, isRatio ? 1 / found.treatment : 1],
  ]);
  return { tasks, delta, ...(isRatio ? ratioAround : intervalAround)(delta, error, z) };
}

/**
 * The delta method for a ratio of means, padded as in `ratioInterval`. It takes no logarithm, because the numerator may
 * be negative.
 */
function shareOfBase(values: number[], base: number[], z: number): Estimate {
  const unit = mean(base);
  if (unit === 0) throw new InputError("The metric is 0 on every task of the smallest subset, so there is no ratio.");
  const delta = mean(values) / unit;
  const influences = values.map((value, task) => (value - delta * (base[task] ?? 0)) / unit);
  const error = influenceError(influences);
  return { tasks: values.length, delta, ...intervalAround(delta, error, z, Number.POSITIVE_INFINITY) };
}

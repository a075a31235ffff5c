import { mean } from "simple-statistics";
import { groupBy } from "../../lib/collections.js";
import type { Sample } from "../compare/pairs.js";
import type { Metric } from "../metric.js";
import {
  type Estimate,
  estimateMean,
  intervalAround,
  type Judgement,
  judge,
  type Standard,
  taskEffects,
  weightedPairs,
} from "../stats/effect.js";
import { repeatError, type WeightedTrials } from "../stats/repeat-noise.js";
import { holdsTasksFixed, type Precision } from "../stats/scope.js";

export interface Pooled {
  /** Each task's effect averaged over the unseen models. */
  unseen: (Estimate & Judgement) | null;
  /** Each task's effect on the source minus that average. For a relative metric, the ratio of the two ratios minus 1. */
  sourceMinusUnseen: Estimate | null;
}

/** An effect on one task, and the trials that it is a weighted sum of. */
interface TaskEffect {
  task: string;
  effect: number;
  arms: WeightedTrials[];
}

function effectsOf(sample: Sample, metric: Metric): TaskEffect[] {
  const effects = taskEffects(sample, metric);
  return Array.from(weightedPairs(sample, metric), (arms, at) => ({
    task: sample.pairs[at]?.task ?? "",
    effect: effects[at] ?? 0,
    arms,
  }));
}

function scaled(arms: readonly WeightedTrials[], factor: number): WeightedTrials[] {
  return arms.map((arm) => ({ ...arm, weight: arm.weight * factor }));
}

/** Models that ran the same task are not independent evidence, so they are averaged within the task first. */
export function pool(source: Sample, unseen: Sample[], metric: Metric, standard: Standard & Precision): Pooled {
  const averages = new Map<string, TaskEffect>();
  const onUnseen = unseen.flatMap((sample) => effectsOf(sample, metric));
  for (const [task, models] of groupBy(onUnseen, (each) => each.task)) {
    const arms = models.flatMap((each) => scaled(each.arms, 1 / models.length));
    averages.set(task, { task, effect: mean(models.map((each) => each.effect)), arms });
  }
  const gaps = effectsOf(source, metric).flatMap(({ task, effect, arms }) => {
    const average = averages.get(task);
    return average ? { task, effect: effect - average.effect, arms: [...arms, ...scaled(average.arms, -1)] } : [];
  });
  const estimate = (tasks: TaskEffect[], largest: number): Estimate => {
    const bound = metric.scale === "absolute" ? largest : Number.POSITIVE_INFINITY;
    const effects = tasks.map((each) => each.effect);
    let found = estimateMean(effects, standard.z, bound);
    if (holdsTasksFixed(standard)) {
      const trials = tasks.map((each) => each.arms);
      found = { ...found, ...intervalAround(found.delta, repeatError(trials, metric), standard.z, bound) };
    }
    if (metric.scale === "absolute") return found;
    return { ...found, delta: Math.expm1(found.delta), low: Math.expm1(found.low), high: Math.expm1(found.high) };
  };
  return {
    unseen: averages.size === 0 ? null : judge(estimate([...averages.values()], 1), standard),
    sourceMinusUnseen: gaps.length === 0 ? null : estimate(gaps, 2),
  };
}

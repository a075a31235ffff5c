import { groupBy, inNaturalOrder } from "../../lib/collections.js";
import type { Metric } from "../metric.js";
import { type Effect, estimateInScope, judgeTogether, type Standard, type Withheld } from "../stats/effect.js";
import type { Precision } from "../stats/scope.js";
import { agreed, sampleWithFailures } from "../stats/second-count.js";
import { type Sample, sampleOf, type TaskPair } from "./pairs.js";

/** The holdout and the categories are judged together, under Holm's correction. */
export interface Subgroups {
  holdout: Effect | null;
  categories: (Effect & { category: string })[];
}

/** The holdout tasks, with null as their category, followed by the tasks of each category. */
export function subgroupsOf(pairs: readonly TaskPair[]): [category: string | null, pairs: TaskPair[]][] {
  const categories = [...groupBy(pairs, (pair) => pair.category)].sort(([a], [b]) => inNaturalOrder(a, b));
  return [[null, pairs.filter((pair) => pair.holdout)], ...categories];
}

/** `first` leaves missing trials out, and `second` counts them as failures. */
export function subgroupEffects(
  first: Sample,
  second: Sample,
  metric: Metric,
  standard: Standard & Precision,
  obstacle: Withheld | null,
): Subgroups {
  const judgeGroups = (sample: Sample, count: typeof sampleOf): (Effect & { category: string | null })[] => {
    const estimates = subgroupsOf(sample.pairs).flatMap(([category, pairs]) => {
      const estimate = estimateInScope(count(pairs, metric), metric, standard);
      return estimate ? { category, ...estimate } : [];
    });
    return judgeTogether(estimates, standard);
  };
  const groups = judgeGroups(first, sampleOf);
  const again = second === first ? groups : judgeGroups(second, sampleWithFailures);
  const secondCount = new Map(again.map((group) => [group.category, group]));
  const found: Subgroups = { holdout: null, categories: [] };
  for (const { category, ...judged } of groups) {
    const effect = agreed(judged, secondCount.get(category), obstacle);
    if (category === null) found.holdout = effect;
    else found.categories.push({ category, ...effect });
  }
  return found;
}

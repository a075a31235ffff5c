import { mean } from "simple-statistics";
import { direction } from "../metric.js";
import { holm, type Standard } from "../stats/effect.js";
import type { Interval } from "../stats/interval.js";
import { normalCdf } from "../stats/normal.js";
import type { Precision } from "../stats/scope.js";
import { estimateChange } from "./estimates.js";
import type { SubsetMeans } from "./subset-outcomes.js";
import { type Mask, namesOf, wholeMask } from "./subsets.js";

export interface SubsetResult {
  components: string[];
  /** The metric's mean over tasks. */
  value: number;
  /** This subset minus the whole, or their ratio minus 1. Null for the whole itself, and where the whole was not run. */
  againstWhole: (Interval & { delta: number }) | null;
  /** A loss beyond the margin is ruled out, after Holm's correction over all subsets. True of the whole. */
  noWorse: boolean;
}

export interface SubsetChoice {
  /** Smallest first. */
  subsets: SubsetResult[];
  /** The smallest that is shown to be no worse than the whole: often the whole itself. Null if that was not run. */
  smallestSubset: SubsetResult | null;
  /** A still smaller one whose estimate is within the margin of the whole, though that is not shown. */
  promisingSubset: SubsetResult | null;
}

/** The subsets for which one count rules out a loss beyond the margin. */
function shownNoWorse(outcomes: SubsetMeans, whole: Mask, standard: Standard & Precision): Set<Mask> {
  const { metric, margin, z } = standard;
  // A ratio's interval is symmetric in its logarithm.
  const scaled = (change: number): number => (metric.scale === "relative" ? Math.log1p(change) : change);
  const tests = [...outcomes.means.keys()].flatMap((mask) => {
    const gap = mask === whole ? null : estimateChange(outcomes, whole, mask, standard);
    if (!gap) return [];
    const scale = gap.low > -1 ? scaled : (change: number): number => change;
    const centre = (scale(gap.low) + scale(gap.high)) / 2;
    const standardError = (scale(gap.high) - scale(gap.low)) / (2 * z);
    // This is the one-sided p-value of "worse by the margin".
    return { mask, p: normalCdf(-(direction(metric) * centre + scale(margin)) / standardError) };
  });
  const adjusted = holm(tests.map(({ p }) => p));
  return new Set(tests.filter((_, at) => (adjusted[at] ?? 1) <= normalCdf(-z)).map(({ mask }) => mask));
}

/**
 * `first` leaves missing trials out, and `second` counts them as failures. Unless `trusted` is true, no subset smaller
 * than the whole is recommended.
 */
export function chooseSubset(
  first: SubsetMeans,
  second: SubsetMeans,
  components: readonly string[],
  standard: Standard & Precision,
  trusted: boolean,
): SubsetChoice {
  const { metric, margin } = standard;
  const whole = wholeMask(components);
  const sign = direction(metric);
  const inFirst = shownNoWorse(first, whole, standard);
  const inSecond = shownNoWorse(second, whole, standard);
  const looksAsGood = (mask: Mask): boolean =>
    [first, second].every((outcomes) => {
      const gap = estimateChange(outcomes, whole, mask, standard);
      return gap !== null && sign * gap.delta >= -margin;
    });
  const masks = [...first.means.keys()];
  const subsets = masks.map((mask): SubsetResult => {
    const gap = mask === whole ? null : estimateChange(first, whole, mask, standard);
    return {
      components: namesOf(mask, components),
      value: mean(first.means.get(mask) ?? []),
      againstWhole: gap && { delta: gap.delta, low: gap.low, high: gap.high },
      noWorse: mask === whole || (trusted && inFirst.has(mask) && inSecond.has(mask)),
    };
  });
  const asGood = new Set(subsets.filter((_, at) => trusted && looksAsGood(masks[at] ?? whole)));
  const preferred = subsets.toSorted((a, b) => a.components.length - b.components.length || sign * (b.value - a.value));
  const smallestSubset = preferred.find((subset) => subset.noWorse) ?? null;
  const promising = preferred.find(
    (subset) => asGood.has(subset) && subset.components.length < (smallestSubset?.components.length ?? 0),
  );
  return { subsets, smallestSubset, promisingSubset: promising ?? null };
}

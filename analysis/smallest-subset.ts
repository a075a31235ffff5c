import { mean } from "simple-statistics";
import { holm, type Standard } from "./effect.js";
import type { Interval } from "./interval.js";
import { direction } from "./metric.js";
import { normalCdf } from "./normal.js";
import { estimateContrast, type SubsetOutcomes } from "./subset-outcomes.js";
import { namesOf, wholeMask } from "./subsets.js";

export interface SubsetResult {
  components: string[];
  /** The metric's mean over tasks. */
  value: number;
  /** This subset minus the whole. Null for the whole itself, and where the whole was not run. */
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

export function chooseSubset(
  outcomes: SubsetOutcomes,
  components: readonly string[],
  standard: Standard,
  trusted: boolean,
): SubsetChoice {
  const { metric, margin, z } = standard;
  const whole = wholeMask(components);
  const sign = direction(metric);
  const gaps = [...outcomes.means].map(([mask, values]) => {
    const comparable = mask !== whole && outcomes.means.has(whole);
    const gap = comparable
      ? estimateContrast(
          outcomes,
          [
            [mask, 1],
            [whole, -1],
          ],
          z,
        )
      : null;
    return { mask, value: mean(values), gap };
  });
  // The one-sided p-value of "worse by the margin". The whole is last, so leaving it out keeps the others' places.
  const adjusted = holm(
    gaps.flatMap(({ gap }) => {
      if (!gap) return [];
      const [centre, standardError] = [(gap.low + gap.high) / 2, (gap.high - gap.low) / (2 * z)];
      return normalCdf(-(sign * centre + margin) / standardError);
    }),
  );
  const subsets = gaps.map(({ mask, value, gap }, at) => ({
    components: namesOf(mask, components),
    value,
    againstWhole: gap && { delta: gap.delta, low: gap.low, high: gap.high },
    noWorse: mask === whole || (trusted && (adjusted[at] ?? 1) <= normalCdf(-z)),
  }));
  const preferred = subsets.toSorted((a, b) => a.components.length - b.components.length || sign * (b.value - a.value));
  const smallestSubset = preferred.find((subset) => subset.noWorse) ?? null;
  const promising = preferred.find(
    ({ components: kept, againstWhole }) =>
      againstWhole && sign * againstWhole.delta >= -margin && kept.length < (smallestSubset?.components.length ?? 0),
  );
  return { subsets, smallestSubset, promisingSubset: promising ?? null };
}

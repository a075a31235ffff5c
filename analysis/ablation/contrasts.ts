import { factorial } from "simple-statistics";
import { countOf } from "../../lib/collections.js";
import { bitsOf, bySize, type Mask, sizeOf } from "./subsets.js";

/** A weighted sum of subsets' outcomes. Empty where the subsets at hand cannot measure the quantity. */
export type Contrast = [subset: Mask, weight: number][];

/**
 * - `shapley`: every subset is there, and shares are exact Shapley values.
 * - `orders`: shares are averaged over the orders of adding components whose every prefix is there.
 * - `fraction`: no order is complete, but the subsets form an orthogonal fraction; shares are main effects.
 * - `neighbours`: nor that; shares are averaged over the pairs of subsets that differ in that component alone.
 */
export type AttributionMethod = "shapley" | "orders" | "fraction" | "neighbours";

export interface Design {
  method: AttributionMethod;
  share: (bit: Mask) => Contrast;
  mainEffect: (bit: Mask) => Contrast;
  interaction: (first: Mask, second: Mask) => Contrast;
}

export function designOf(subsets: readonly Mask[], count: number): Design {
  const present = new Set(subsets);
  const bits = bitsOf(count);
  const whole = 2 ** count - 1;
  const ascending = subsets.toSorted(bySize);
  const ordersTo = countOrders(ascending, 0, bits);
  const ordersFrom = countOrders(ascending.toReversed(), whole, bits);

  const addition = (bit: Mask, weightOf: (without: Mask) => number): Contrast =>
    averaged(
      subsets.filter((mask) => !(mask & bit) && present.has(mask | bit)),
      weightOf,
      [
        [bit, 1],
        [0, -1],
      ],
    );
  const evenly = (bit: Mask): Contrast => addition(bit, () => 1);
  // The weights of the Shapley interaction index, over the squares of four subsets that are complete.
  const interaction = (first: Mask, second: Mask): Contrast => {
    const corners: Contrast = [
      [first | second, 1],
      [first, -1],
      [second, -1],
      [0, 1],
    ];
    const bases = subsets.filter(
      (mask) => !(mask & (first | second)) && corners.every(([added]) => present.has(mask | added)),
    );
    return averaged(bases, (mask) => factorial(sizeOf(mask)) * factorial(count - sizeOf(mask) - 2), corners);
  };

  if (ordersTo.get(whole)) {
    const share = (bit: Mask): Contrast =>
      addition(bit, (mask) => (ordersTo.get(mask) ?? 0) * (ordersFrom.get(mask | bit) ?? 0));
    return { method: present.size > whole ? "shapley" : "orders", share, mainEffect: evenly, interaction };
  }
  if (isOrthogonal(subsets, bits)) {
    const onMinusOff = (bit: Mask): Contrast => subsets.map((mask) => [mask, (mask & bit ? 2 : -2) / subsets.length]);
    return { method: "fraction", share: onMinusOff, mainEffect: onMinusOff, interaction };
  }
  return { method: "neighbours", share: evenly, mainEffect: evenly, interaction };
}

/** The number of one-component-at-a-time paths from `start` to each subset. Subsets come in order of distance from it. */
function countOrders(subsets: readonly Mask[], start: Mask, bits: readonly Mask[]): Map<Mask, number> {
  const counts = new Map<Mask, number>();
  for (const mask of subsets) {
    counts.set(mask, mask === start ? 1 : bits.reduce((total, bit) => total + (counts.get(mask ^ bit) ?? 0), 0));
  }
  return counts;
}

/** The weighted mean, over `bases`, of one pattern of additions to each. */
function averaged(bases: readonly Mask[], weightOf: (base: Mask) => number, pattern: Contrast): Contrast {
  const total = bases.reduce((sum, base) => sum + weightOf(base), 0);
  return bases
    .filter((base) => weightOf(base) > 0)
    .flatMap((base) =>
      pattern.map(([added, sign]): Contrast[number] => [base | added, (sign * weightOf(base)) / total]),
    );
}

function isOrthogonal(subsets: readonly Mask[], bits: readonly Mask[]): boolean {
  const shareWith = (wanted: Mask): number => countOf(subsets, (mask) => (mask & wanted) === wanted) / subsets.length;
  return bits.every((first) => bits.every((second) => shareWith(first | second) === (first === second ? 0.5 : 0.25)));
}

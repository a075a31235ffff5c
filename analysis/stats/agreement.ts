import { countOf, knownMean } from "../../lib/collections.js";

/** How two scorings of the same trials agree. */
export interface Agreement {
  trials: number;
  /** The share of them that got the same score twice. */
  same: number;
  /** The share that would, if each scoring's scores were dealt out at random. It is 1 if all scores are equal. */
  sameByChance: number;
  meanDifference: number;
}

/** Null with no pair. */
export function agreementOf(pairs: readonly (readonly [first: number, second: number])[]): Agreement | null {
  const trials = pairs.length;
  const meanDifference = knownMean(pairs, ([first, second]) => Math.abs(first - second));
  if (meanDifference === null) return null;
  let matches = 0;
  for (const score of new Set(pairs.map(([first]) => first)))
    matches += countOf(pairs, ([first]) => first === score) * countOf(pairs, ([, second]) => second === score);
  const same = countOf(pairs, ([first, second]) => first === second) / trials;
  return { trials, same, sameByChance: matches / trials ** 2, meanDifference };
}

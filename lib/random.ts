import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { hashJson } from "./hash.js";

/** Uniform in [0, 1). */
export type Random = () => number;

/** A 31-bit seed that depends on every part. */
export function seedFrom(...parts: (string | number)[]): number {
  return Number.parseInt(hashJson(parts).slice(0, 8), 16) >>> 1;
}

export function seededRandom(...parts: (string | number)[]): Random {
  const generator = xoroshiro128plus(seedFrom(...parts));
  // A 32-bit seed fills the state thinly, so the first draws are poorly mixed.
  for (let draw = 0; draw < 8; draw++) generator.next();
  return () => uniformFloat64(generator);
}

export function shuffled<T>(items: readonly T[], random: Random): T[] {
  return items
    .map((item) => ({ item, order: random() }))
    .sort((a, b) => a.order - b.order)
    .map(({ item }) => item);
}

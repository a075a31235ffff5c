import { InputError } from "../../lib/errors.js";
import { LIMITS } from "../../lib/input/limits.js";
import { seededRandom, shuffled } from "../../lib/random.js";

/** A subset of the components, as bits: the first component is the lowest. */
export type Mask = number;

/** Up to this many components, every subset is run. */
export const MAX_FOR_EVERY_SUBSET = 5;

export interface SubsetPlan {
  design: "every-subset" | "sampled-orders";
  /** To run, smallest first. Each lists its components in the order given. */
  subsets: string[][];
  /** Wanted, but no valid harness. */
  invalid: string[][];
}

export interface SubsetOptions {
  seed?: number;
  isValid?: (subset: string[]) => boolean;
}

/**
 * The subsets to run. Above five components, these are the prefixes of a few random orders and of their reverses. An
 * order and its reverse put each pair both ways round, which splits every pairwise interaction evenly, as Shapley does.
 */
export function planSubsets(components: readonly string[], { seed = 0, isValid }: SubsetOptions = {}): SubsetPlan {
  const whole = wholeMask(components);
  const validity = new Map<Mask, boolean>();
  const allows = (mask: Mask): boolean => {
    const valid = validity.get(mask) ?? isValid?.(namesOf(mask, components)) ?? true;
    validity.set(mask, valid);
    return valid;
  };
  const isSmall = components.length <= MAX_FOR_EVERY_SUBSET;
  const wanted = new Set(isSmall ? Array(whole + 1).keys() : sampledPrefixes(components.length, seed, allows));
  const named = (masks: Mask[]): string[][] => masks.sort(bySize).map((mask) => namesOf(mask, components));
  return {
    design: isSmall ? "every-subset" : "sampled-orders",
    subsets: named([...wanted].filter(allows)),
    invalid: named([...validity.keys()].filter((mask) => !allows(mask))),
  };
}

/** About as many subsets as five components take, but never fewer than two orders and their reverses. */
function sampledPrefixes(count: number, seed: number, allows: (mask: Mask) => boolean): Mask[] {
  const random = seededRandom("subsets", seed);
  const draws = Math.max(2, Math.floor(2 ** MAX_FOR_EVERY_SUBSET / (2 * (count - 1))));
  const orders = Array.from({ length: draws }, () => shuffled(bitsOf(count), random));
  return [0, ...orders.flatMap((order) => [...prefixes(order, allows), ...prefixes(order.toReversed(), allows)])];
}

/** A component that cannot be added yet waits until it can. */
function prefixes(order: readonly Mask[], allows: (mask: Mask) => boolean): Mask[] {
  let mask = 0;
  return order.map(() => {
    const waiting = order.filter((bit) => !(mask & bit));
    mask |= waiting.find((bit) => allows(mask | bit)) ?? waiting[0] ?? 0;
    return mask;
  });
}

export function wholeMask(components: readonly string[]): Mask {
  if (components.length === 0) throw new InputError("There is no component to attribute an effect to.");
  if (components.length > LIMITS.components) {
    throw new InputError(
      `${components.length} components are too many to tell apart. Group them into ${LIMITS.components} or fewer.`,
    );
  }
  const repeated = components.find((name, at) => components.indexOf(name) !== at);
  if (repeated !== undefined) throw new InputError(`The component "${repeated}" is named twice.`);
  return 2 ** components.length - 1;
}

export function bitsOf(count: number): Mask[] {
  return Array.from({ length: count }, (_, at) => 1 << at);
}

export function namesOf(mask: Mask, components: readonly string[]): string[] {
  return components.filter((_, at) => mask & (1 << at));
}

export function sizeOf(mask: Mask): number {
  return mask === 0 ? 0 : 1 + sizeOf(mask & (mask - 1));
}

export function bySize(a: Mask, b: Mask): number {
  return sizeOf(a) - sizeOf(b) || a - b;
}

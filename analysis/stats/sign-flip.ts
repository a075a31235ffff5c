import { sum } from "simple-statistics";
import type { Random } from "../../lib/random.js";
import { ROUNDING } from "./interval.js";
import { twoSidedP } from "./normal.js";

export interface SignFlip {
  p: number;
  pMethod: "exact" | "monte-carlo" | "normal";
}

const MAX_EXACT_STEPS = 5e6;
const MAX_ENUMERATED = 16;
const MAX_SIMULATED = 500;
const DRAWS = 9999;

/** Means of up to ten passes and failures are all multiples of one over 2520. */
const FINEST_LATTICE = 2520;

/**
 * The two-sided sign-flip test: if the arms were alike, each task's difference would be as likely to have the other
 * sign. At one repeat this is McNemar's exact test. Where neither counting nor simulating is cheap, so many tasks
 * moved that the flipped sum is close to normal.
 */
export function signFlipTest(differences: readonly number[], random: Random): SignFlip {
  const moved = differences.filter((difference) => Math.abs(difference) > ROUNDING);
  const steps = asWholeSteps(moved);
  if (steps && steps.length * sum(steps.map(Math.abs)) <= MAX_EXACT_STEPS)
    return { p: byCounting(steps), pMethod: "exact" };
  const observed = Math.abs(sum(moved));
  const isExtreme = (total: number): boolean => Math.abs(total) >= observed * (1 - 1e-9) - ROUNDING;
  if (moved.length <= MAX_ENUMERATED) {
    const totals = moved.reduce((sums, value) => sums.flatMap((total) => [total + value, total - value]), [0]);
    return { p: totals.filter(isExtreme).length / totals.length, pMethod: "exact" };
  }
  if (moved.length > MAX_SIMULATED) {
    return { p: twoSidedP(observed / Math.sqrt(sum(moved.map((value) => value ** 2)))), pMethod: "normal" };
  }
  let extreme = 0;
  for (let draw = 0; draw < DRAWS; draw++) {
    if (isExtreme(moved.reduce((total, value) => total + (random() < 0.5 ? value : -value), 0))) extreme++;
  }
  return { p: (extreme + 1) / (DRAWS + 1), pMethod: "monte-carlo" };
}

function asWholeSteps(values: readonly number[]): number[] | null {
  const scaled = values.map((value) => value * FINEST_LATTICE);
  if (scaled.some((value) => Math.abs(value - Math.round(value)) > 1e-7)) return null;
  const unit = scaled.reduce((divisor, value) => greatestDivisor(divisor, Math.abs(Math.round(value))), 0) || 1;
  return scaled.map((value) => Math.round(value) / unit);
}

function greatestDivisor(a: number, b: number): number {
  return b === 0 ? a : greatestDivisor(b, a % b);
}

/** The distribution of the sum of the positive steps, built one task at a time, as far as the nearer tail needs it. */
function byCounting(steps: readonly number[]): number {
  const sizes = steps.map(Math.abs);
  const tail = (sum(sizes) - Math.abs(sum(steps))) / 2;
  const chances = new Float64Array(tail + 1);
  chances[0] = 1;
  for (const size of sizes) {
    for (let total = tail; total >= 0; total--) {
      chances[total] = ((chances[total] ?? 0) + (total >= size ? (chances[total - size] ?? 0) : 0)) / 2;
    }
  }
  return Math.min(1, 2 * chances.reduce((total, chance) => total + chance, 0));
}

import { bisect } from "simple-statistics";

/** The two-sided 95% point of the standard normal distribution. */
export const Z_95 = 1.959963984540054;

const ERFC_COEFFICIENTS = [
  0.17087277, -0.82215223, 1.48851587, -1.13520398, 0.27886807, -0.18628806, 0.09678418, 0.37409196, 1.00002368,
  -1.26551223,
];

/**
 * P(|Z| > |z|), by the Chebyshev fit of erfc from Numerical Recipes, whose relative error stays near 1e-7 in the tail.
 * simple-statistics reads a four-digit table, which is too coarse for Holm's correction over many tests.
 */
export function twoSidedP(z: number): number {
  const x = Math.abs(z) / Math.SQRT2;
  const t = 1 / (1 + x / 2);
  const series = ERFC_COEFFICIENTS.reduce((total, coefficient) => total * t + coefficient, 0);
  return Math.min(1, t * Math.exp(series - x * x));
}

export function normalCdf(z: number): number {
  return z < 0 ? twoSidedP(z) / 2 : 1 - twoSidedP(z) / 2;
}

/** The z at which a two-sided test has this level. */
export function criticalZ(level: number): number {
  return bisect((z) => twoSidedP(z) - level, 0, 40, 100, 1e-9);
}

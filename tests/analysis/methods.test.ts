import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { summariseArms } from "../../analysis/arms.js";
import { holm } from "../../analysis/stats/effect.js";
import { differenceInterval } from "../../analysis/stats/interval.js";
import { boundaryAt, lookSizes } from "../../analysis/stats/looks.js";
import { criticalZ, twoSidedP } from "../../analysis/stats/normal.js";
import { signFlipTest } from "../../analysis/stats/sign-flip.js";
import { seededRandom } from "../../lib/random.js";
import { arm } from "./rows.js";

const repeated = (count: number, value: number): number[] => Array(count).fill(value);

it("computes normal tails to six digits, far out too", () => {
  expect(twoSidedP(1.959964)).toBeCloseTo(0.05, 7);
  expect(twoSidedP(6) / 1.973175e-9).toBeCloseTo(1, 5);
  expect(criticalZ(0.01)).toBeCloseTo(2.575829, 4);
});

it("adjusts p-values as Holm does", () => {
  expect(holm([0.01, 0.04, 0.03, 0.005])).toEqual([0.03, 0.06, 0.06, 0.02]);
});

it("has five looks that end on the last task", () => {
  expect(lookSizes(89)).toEqual([18, 36, 54, 72, 89]);
  expect(lookSizes(2)).toEqual([1, 1, 2, 2, 2]);
  expect([1, 5].map((look) => boundaryAt(look))).toEqual([expect.closeTo(4.5616, 3), 2.04]);
});

describe("the interval of a difference", () => {
  it("is Bonett and Price's at one repeat", () => {
    const [gained, lost] = [13 / 52, 5 / 52];
    const reach = 1.959964 * Math.sqrt((gained + lost - (gained - lost) ** 2) / 52);
    const found = differenceInterval([...repeated(12, 1), ...repeated(4, -1), ...repeated(34, 0)]);
    expect(found.low).toBeCloseTo(gained - lost - reach, 6);
    expect(found.high).toBeCloseTo(gained - lost + reach, 6);
  });

  it("has width, holds its estimate, and mirrors when the arms swap", () => {
    const differences = fc.array(
      fc.integer({ min: -5, max: 5 }).map((fifths) => fifths / 5),
      { minLength: 1, maxLength: 60 },
    );
    const property = fc.property(differences, (values) => {
      const { low, delta, high } = differenceInterval(values);
      expect(low).toBeLessThan(high);
      expect(low <= delta && delta <= high).toBe(true);
      expect(differenceInterval(values.map((value) => -value)).low).toBeCloseTo(-high, 12);
    });
    fc.assert(property, { seed: 1 });
  });
});

describe("the sign-flip test", () => {
  const test = (values: number[]) => signFlipTest(values, seededRandom(0));

  it("is McNemar's exact test at one repeat", () => {
    expect(test([...repeated(9, 1), -1, 0, 0])).toEqual({ p: 22 / 1024, pMethod: "exact" });
    expect(test([0, 0]).p).toBe(1);
  });

  it.each([
    [8, 2, "exact"],
    [25, 15, "monte-carlo"],
    [1050, 950, "normal"],
  ])("agrees with counting on %i up and %i down, off the lattice (%s)", (up, down, pMethod) => {
    const signs = [...repeated(up, 1), ...repeated(down, -1)];
    const found = test(signs.map((sign) => sign / Math.PI));
    expect(found.pMethod).toBe(pMethod);
    expect(Math.abs(found.p - test(signs).p)).toBeLessThan(0.01);
  });
});

describe("an arm's summary", () => {
  it("weighs tasks equally, and leaves ungraded trials out of rates but not out of totals", () => {
    const [summary] = summariseArms(arm("a", ["1111", "10?", "00"], () => ({ tokens: 10, costUsd: 1, claimed: true })));
    expect(summary).toMatchObject({ trials: 9, passed: 5, ungraded: 1, tasks: 3, tokens: 90, falseClaims: 3 });
    expect(summary).toMatchObject({
      passRate: { rate: 0.5 },
      costPerSolvedUsd: 2,
      k: 2,
      passAtK: 2 / 3,
      passAllK: 1 / 3,
    });
  });

  it("has nulls, not zeros, where nothing is known", () => {
    expect(summariseArms(arm("a", ["??"]))).toMatchObject([
      { passRate: null, tokens: null, passAtK: null, falseClaims: null },
    ]);
  });
});

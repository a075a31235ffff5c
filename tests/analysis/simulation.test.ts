import { expect, it } from "vitest";
import { POPULATIONS, passRateCoverage, ratioCoverage, sizesOf } from "../../scripts/measure/error-rates/coverage.js";
import {
  attributionRates,
  settlementRate,
  TRANSFER_CASES,
  transferRate,
} from "../../scripts/measure/error-rates/planted.js";

it.each(Object.entries(POPULATIONS))("intervals cover the truth: %s", (_name, population) => {
  for (const size of [...sizesOf([20, 50], [1, 5]), { tasks: 200, repeats: 1 }]) {
    const { difference, rate } = passRateCoverage(population, size, 800);
    expect(difference).toBeGreaterThanOrEqual(0.92);
    expect(rate).toBeGreaterThanOrEqual(0.92);
  }
});

it.each([20, 89])("the ratio's interval covers heavy-tailed token counts on %i tasks", (tasks) => {
  expect(ratioCoverage(tasks, 1000)).toBeGreaterThanOrEqual(0.92);
});

it("recovers planted shares and an interaction, and seldom credits an inert component", () => {
  const rates = attributionRates(["a", "b", "c"], 89, 3, 100);
  expect(rates.bothFound).toBeGreaterThanOrEqual(0.95);
  expect(rates.sharesCovered).toBeGreaterThanOrEqual(0.92);
  expect(rates.interactionFound).toBeGreaterThanOrEqual(0.9);
  expect(rates.inertCredited).toBeLessThanOrEqual(0.08);
  expect(rates.harmfulSubsetChosen).toBe(0);
});

it.each(TRANSFER_CASES)("gives $deserves to data made to deserve it", (made) => {
  expect(transferRate(made, 20)).toBeGreaterThanOrEqual(0.8);
});

it("advises a size that usually settles an inconclusive comparison", () => {
  expect(settlementRate(40)).toBeGreaterThanOrEqual(0.7);
});

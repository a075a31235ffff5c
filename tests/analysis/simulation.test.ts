import { expect, it } from "vitest";
import { seededRandom } from "../../lib/random.js";
import { POPULATIONS, passRateCoverage, ratioCoverage, sizesOf } from "../../scripts/measure/error-rates/coverage.js";
import { attributionRates, TRANSFER_CASES, transferRate } from "../../scripts/measure/error-rates/planted.js";
import { simulatedRun } from "../../scripts/measure/error-rates/simulated-run.js";
import { autoCompareRates, autoGateRates, extendedRates } from "../../scripts/measure/error-rates/small-runs.js";
import { completeSubmissions } from "../../scripts/measure/error-rates/splits.js";
import { averageOverRuns } from "../../scripts/measure/error-rates/trials.js";
import { arm, many } from "./rows.js";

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

/** One arm's trials of 40 tasks, of which a third are flaky and whose costs differ fourfold. */
const SUBMISSION = arm(
  "arm",
  many(8, "11111 11111 00000 10110 01000").flatMap((five) => five.split(" ")),
  (task) => ({
    tokens: 1000 * (1 + (task % 4)),
  }),
);
const SUBMISSIONS = completeSubmissions(SUBMISSION);

it("keeps its error rate with --repeats auto, outages and forked siblings", async () => {
  const scenario = { tasks: 20, change: 0, outages: 0.01, shared: 0.5, draws: 200 };
  const rates = await autoCompareRates(SUBMISSIONS, scenario, "these-tasks");
  expect(rates.differsOnThese).toBeLessThanOrEqual(0.05);
  expect(Math.min(rates.coversThese, rates.coversSimilar)).toBeGreaterThanOrEqual(0.93);
});

it("keeps its error rate when a run is extended until the verdict turns", async () => {
  const { differs } = await extendedRates(SUBMISSIONS, { tasks: 10, change: 0, draws: 120 }, 5);
  expect(differs).toBeLessThanOrEqual(0.07);
});

it("mostly rejects a drop of 15 points on 20 tasks", async () => {
  const { reject } = await autoGateRates(SUBMISSIONS, { tasks: 20, change: 0.15, draws: 60 });
  expect(reject).toBeGreaterThanOrEqual(0.8);
});

it.each(["these-tasks", "similar-tasks"])("advises a size that usually settles the answer on %s", async (scope) => {
  const random = seededRandom("advice", scope);
  const task = (effect) => {
    const control = 0.25 + 0.4 * random();
    return { control, treatment: control + effect, real: [] };
  };
  const { settled } = await averageOverRuns(40, async () => {
    for (;;) {
      const run = simulatedRun(
        Array.from({ length: 20 }, () => task(0.15)),
        {},
        random,
      );
      const { toSettle, effect } = await run.compare(2, scope);
      // The advice takes the true effect to be the one seen.
      if (!toSettle || Math.abs(effect.delta - 0.15) > 0.01) continue;
      run.addTasks(Array.from({ length: toSettle.moreTasks ?? 0 }, () => task(0.15)));
      const after = await run.compare(toSettle.moreTasks ? 2 : toSettle.repeats, scope);
      return { settled: after.verdict === "better" };
    }
  });
  expect(settled).toBeGreaterThanOrEqual(0.7);
});

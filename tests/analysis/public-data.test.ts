import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { attribute } from "../../analysis/ablation/attribution.js";
import { compareArms } from "../../analysis/compare/compare.js";
import { completeSubmissions, fixedSizeRates, stopEarlyRates } from "../../scripts/measure/error-rates/splits.js";
import { publicFile, publicRows } from "./rows.js";

describe("values computed with NumPy and SciPy", () => {
  it("match for every comparison", async (context) => {
    const { comparisons } = JSON.parse(readFileSync(publicFile("reference.json", context), "utf8"));
    expect(comparisons.length).toBeGreaterThan(0);
    for (const { file, model, control, treatment, tasks, passRate, tokenRatio } of comparisons) {
      const rows = (await publicRows(file, context)).filter((row) => row.model === model);
      const found = compareArms(rows, { control, treatment });
      expect(found.tasks).toBe(tasks);
      for (const field of ["control", "treatment", "delta", "low", "high"] as const) {
        expect(found.passRate[field]).toBeCloseTo(passRate[field], 5);
      }
      expect(Number(found.passRate.p.toPrecision(4))).toBe(passRate.p);
      if (tokenRatio) expect(found.tokens?.ratio).toBeCloseTo(tokenRatio, 4);
    }
  });

  it("match for a factorial experiment in which nothing helped", async (context) => {
    const { attribution } = JSON.parse(readFileSync(publicFile("reference.json", context), "utf8"));
    const components = Object.keys(attribution.components);
    const found = attribute(await publicRows(attribution.file, context), {
      components,
      metric: attribution.metric,
      subsetOf: (row) => components.filter((name) => row.extra[name] === 1),
    });
    expect(found.tasks).toBe(attribution.tasks);
    expect(found.components).toHaveLength(3);
    for (const share of found.components) {
      const { mainEffect, shapley } = attribution.components[share.name];
      expect(share.mainEffect).toBeCloseTo(mainEffect, 5);
      for (const field of ["delta", "low", "high"] as const) expect(share[field]).toBeCloseTo(shapley[field], 5);
      expect(["equivalent", "inconclusive"]).toContain(share.verdict);
    }
  });
});

describe("real submissions split into two arms of 89 tasks × 2", () => {
  const TABLE = "terminal-bench-2.csv";

  it("seldom differ, and mostly pass the gate", async (context) => {
    const rates = fixedSizeRates(completeSubmissions(await publicRows(TABLE, context)), {
      tasks: 89,
      drop: 0,
      draws: 8,
    });
    expect(rates.better + rates.worse).toBeLessThanOrEqual(0.05);
    expect(rates.rejectAfterRerun).toBeLessThanOrEqual(0.05);
    expect(rates.accept).toBeGreaterThanOrEqual(0.85);
  });

  it("are rejected with a drop of 15 points", async (context) => {
    const rates = fixedSizeRates(completeSubmissions(await publicRows(TABLE, context)), {
      tasks: 89,
      drop: 0.15,
      draws: 3,
    });
    expect(rates.reject).toBeGreaterThanOrEqual(0.9);
  });

  it("stop early with few false verdicts", async (context) => {
    const rates = stopEarlyRates(completeSubmissions(await publicRows(TABLE, context)), {
      tasks: 89,
      drop: 0,
      draws: 6,
    });
    expect(rates.compareTrials).toBeLessThanOrEqual(0.6);
    expect(rates.better + rates.worse).toBeLessThanOrEqual(0.05);
    expect(rates.reject).toBeLessThanOrEqual(0.05);
  });
});

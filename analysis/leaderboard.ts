import { type PassRate, summariseArm } from "./arms.js";
import { MOST_UNGRADED } from "./completeness.js";
import { estimateEffect, holm } from "./effect.js";
import { byName, countOf, groupBy, knownMean } from "./group.js";
import { ROUNDING } from "./interval.js";
import { direction, type Metric } from "./metric.js";
import { twoSidedP } from "./normal.js";
import type { Means } from "./pairs.js";
import type { TrialRow } from "./rows.js";

export interface Standing {
  rank: number;
  harness: string;
  tasks: number;
  /** The metric's mean over this arm's tasks. */
  value: number;
  passRate: PassRate | null;
  /** Per trial, in the leaderboard's `costUnit`. */
  cost: number | null;
  /** The arms that a paired test, corrected over all pairs, cannot tell from this one. */
  tiedWith: string[];
  /** No other arm passes at least as often for no more cost, and does better on one of the two. */
  onParetoFront: boolean;
}

export interface Leaderboard {
  /** Dollars where every arm has a cost, else tokens where at least two have them. */
  costUnit: "usd" | "tokens" | null;
  /** Best first. */
  standings: Standing[];
  /** Arms below the hundredth, left out because the number of pairs grows with the square. */
  omitted: number;
}

const MOST_STANDINGS = 100;

/** Ranks the harnesses of one model. */
export function rankArms(rows: readonly TrialRow[], metric: Metric, z: number): Leaderboard {
  const taskNumbers = new Map<string, number>();
  for (const { task } of rows) if (!taskNumbers.has(task)) taskNumbers.set(task, taskNumbers.size);
  const ranked = [...groupBy(rows, (row) => row.harness)]
    .flatMap(([harness, trials]) => {
      const value = knownMean(groupBy(trials, (row) => row.task).values(), (ofTask) => knownMean(ofTask, metric.read));
      return value === null ? [] : { harness, trials, value };
    })
    .sort((a, b) => direction(metric) * (b.value - a.value) || byName(a.harness, b.harness));
  const arms = ranked.slice(0, MOST_STANDINGS).map(({ harness, trials, value }) => {
    const taskMeans = new Float64Array(taskNumbers.size).fill(Number.NaN);
    for (const [number, ofTask] of groupBy(trials, (row) => taskNumbers.get(row.task) ?? null)) {
      taskMeans[number] = knownMean(ofTask, metric.read) ?? Number.NaN;
    }
    const trusted = countOf(trials, (row) => metric.read(row) === null) / trials.length <= MOST_UNGRADED;
    return { ...summariseArm(harness, "", trials), value, taskMeans, trusted, tiedWith: [] as string[] };
  });

  const matches = arms.flatMap((a, at) => arms.slice(at + 1).map((b) => ({ a, b })));
  const adjusted = holm(
    matches.map(({ a, b }) => {
      const estimate = a.trusted && b.trusted && estimateEffect(sharedMeans(a.taskMeans, b.taskMeans), metric, z);
      return estimate ? twoSidedP(estimate.zScore) : 1;
    }),
  );
  for (const { a, b } of matches.filter((_, at) => (adjusted[at] ?? 1) > twoSidedP(z))) {
    a.tiedWith.push(b.harness);
    b.tiedWith.push(a.harness);
  }

  const inDollars = arms.every((arm) => arm.meanCostUsd !== null) && arms.some((arm) => arm.meanCostUsd !== 0);
  const costUnit = inDollars ? "usd" : countOf(arms, (arm) => arm.meanTokens !== null) > 1 ? "tokens" : null;
  const entries = arms.map(({ harness, tasks, value, passRate, tiedWith, meanCostUsd, meanTokens }, at) => {
    const cost = costUnit && (inDollars ? meanCostUsd : meanTokens);
    return { rank: at + 1, harness, tasks, value, passRate, cost, tiedWith };
  });
  const standings = entries.map((entry) => ({
    ...entry,
    onParetoFront: entry.cost !== null && !entries.some((other) => dominates(other, entry)),
  }));
  return { costUnit, standings, omitted: ranked.length - arms.length };
}

function sharedMeans(control: Float64Array, treatment: Float64Array): Means {
  const means: Means = { control: [], treatment: [] };
  for (let task = 0; task < control.length; task++) {
    const a = control[task] ?? Number.NaN;
    const b = treatment[task] ?? Number.NaN;
    if (Number.isNaN(a + b)) continue;
    means.control.push(a);
    means.treatment.push(b);
  }
  return means;
}

function dominates(a: Pick<Standing, "cost" | "passRate">, b: Pick<Standing, "cost" | "passRate">): boolean {
  if (a.cost === null || b.cost === null || !a.passRate || !b.passRate) return false;
  const [gain, saving] = [a.passRate.rate - b.passRate.rate, b.cost - a.cost];
  return gain >= -ROUNDING && saving >= 0 && (gain > ROUNDING || saving > 0);
}

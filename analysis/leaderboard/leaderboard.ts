import { byName, countOf } from "../../lib/collections.js";
import { type PassRate, summariseArm } from "../arms.js";
import { isTooMany } from "../compare/completeness.js";
import { direction, type Metric } from "../metric.js";
import type { TrialRow } from "../rows.js";
import { holm } from "../stats/effect.js";
import { ROUNDING } from "../stats/interval.js";
import { twoSidedP } from "../stats/normal.js";
import { type ArmTasks, armTasksOf, meanOverTasks, sharedEffect } from "./arm-tasks.js";

export interface Standing {
  rank: number;
  harness: string;
  tasks: number;
  /** The metric's mean over this arm's tasks. */
  value: number;
  /** The same mean, with missing trials counted as failures. */
  valueWithFailures: number;
  passRate: PassRate | null;
  /** Per trial, in the leaderboard's `costUnit`. Null where over a tenth of the graded trials did not record it. */
  cost: number | null;
  /** The arms that a paired test, corrected over all pairs, cannot tell from this one. */
  tiedWith: string[];
  /** No other arm passes at least as often for no more cost, and does better on one of the two. */
  onParetoFront: boolean;
}

/** An arm with too much missing for a rank. */
export interface IncompleteArm extends Pick<Standing, "harness" | "value" | "valueWithFailures"> {
  trials: number;
  /** Trials that are ungraded or have no value of the metric. */
  ungraded: number;
  /** Tasks that at least half of the arms tried, and this one did not. */
  untriedTasks: number;
}

export interface Leaderboard {
  /** Dollars where every arm has a cost, else tokens where at least two have them. */
  costUnit: "usd" | "tokens" | null;
  /** Best first. */
  standings: Standing[];
  /** Arms below the hundredth, left out because the number of pairs grows with the square. */
  omitted: number;
  /** Arms that have no rank, because over a tenth of their trials are missing. */
  incomplete: IncompleteArm[];
}

const MAX_STANDINGS = 100;

/** Ranks the harnesses of one model. In an unfinished run, no two of them are told apart. */
export function rankArms(rows: readonly TrialRow[], metric: Metric, z: number, unfinished = false): Leaderboard {
  return rankArmTasks(armTasksOf(rows, metric), metric, z, unfinished);
}

export function rankArmTasks(all: readonly ArmTasks[], metric: Metric, z: number, unfinished: boolean): Leaderboard {
  const measured = all
    .flatMap((arm) => {
      const value = meanOverTasks(arm.first);
      return value === null ? [] : { ...arm, value, valueWithFailures: meanOverTasks(arm.second) ?? value };
    })
    .sort((a, b) => direction(metric) * (b.value - a.value) || byName(a.harness, b.harness));
  const ranked = measured.filter((arm) => !isTooMany(arm.missingShare));
  const incomplete = measured
    .filter((arm) => isTooMany(arm.missingShare))
    .map(({ harness, value, valueWithFailures, trials, untriedTasks }) => ({
      harness,
      value,
      valueWithFailures,
      trials: trials.length,
      ungraded: countOf(trials, (row) => metric.read(row) === null),
      untriedTasks,
    }));
  const arms = ranked
    .slice(0, MAX_STANDINGS)
    .map((arm) => ({ ...arm, ...summariseArm(arm.harness, "", arm.trials), tiedWith: [] as string[] }));

  const armPairs = arms.flatMap((a, at) => arms.slice(at + 1).map((b) => ({ a, b })));
  /** For each pair of arms, the sign of their gap if it survives Holm's correction, and otherwise 0. */
  const shownGaps = (count: "first" | "second"): number[] => {
    const scores = armPairs.map(({ a, b }) => sharedEffect(a[count], b[count], metric, z)?.zScore ?? 0);
    return holm(scores.map(twoSidedP)).map((p, at) => (p > twoSidedP(z) ? 0 : Math.sign(scores[at] ?? 0)));
  };
  const first = shownGaps("first");
  const second = arms.some((arm) => arm.missingShare > 0) ? shownGaps("second") : first;
  for (const { a, b } of armPairs.filter((_, at) => unfinished || first[at] === 0 || first[at] !== second[at])) {
    a.tiedWith.push(b.harness);
    b.tiedWith.push(a.harness);
  }

  const inDollars = arms.every((arm) => arm.meanCostUsd !== null) && arms.some((arm) => arm.meanCostUsd !== 0);
  let costUnit: Leaderboard["costUnit"] = null;
  if (inDollars) costUnit = "usd";
  else if (countOf(arms, (arm) => arm.meanTokens !== null) > 1) costUnit = "tokens";
  const entries = arms.map(
    ({ harness, tasks, value, valueWithFailures, passRate, tiedWith, meanCostUsd, meanTokens }, at) => {
      const cost = costUnit && (inDollars ? meanCostUsd : meanTokens);
      return { rank: at + 1, harness, tasks, value, valueWithFailures, passRate, cost, tiedWith };
    },
  );
  const standings = entries.map((entry) => ({
    ...entry,
    onParetoFront: entry.cost !== null && !entries.some((other) => dominates(other, entry)),
  }));
  return { costUnit, standings, omitted: ranked.length - arms.length, incomplete };
}

function dominates(a: Pick<Standing, "cost" | "passRate">, b: Pick<Standing, "cost" | "passRate">): boolean {
  if (a.cost === null || b.cost === null || !a.passRate || !b.passRate) return false;
  const gain = a.passRate.rate - b.passRate.rate;
  const saving = b.cost - a.cost;
  return gain >= -ROUNDING && saving >= 0 && (gain > ROUNDING || saving > 0);
}

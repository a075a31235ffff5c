import { mean } from "simple-statistics";
import { groupBy } from "../lib/collections.js";
import { seededRandom } from "../lib/random.js";
import { type Comparison, compareArms, type ResourceRatio } from "./compare/compare.js";
import { isTooMany, missingShareOf } from "./compare/completeness.js";
import { type ArmNames, differencesOf, pairTasks, type Sample, sampleOf } from "./compare/pairs.js";
import { COST, type Metric, PASSED, TOKENS } from "./metric.js";
import type { TrialRow } from "./rows.js";
import { estimateEffect } from "./stats/effect.js";
import { ROUNDING } from "./stats/interval.js";
import { sampleWithFailures } from "./stats/second-count.js";
import { signFlipTest } from "./stats/sign-flip.js";

export type Objective = "pass-rate" | "cost";

/** For a cost objective, the drop in pass rate that must be ruled out. */
const TOLERATED_DROP = 0.1;
/** The first use of a holdout tests at this level, and the k-th at a k-th of it. */
export const FIRST_LEVEL = 0.05;

/** Where a version stands against another. Cost is in dollars where they are known and not zero, else in tokens. */
export interface Position {
  gain: number;
  costRatio: number | null;
}

export interface Confirmation {
  confirmed: boolean;
  /** Of the exact one-sided sign-flip test on the holdout tasks: the larger of its two counts. */
  p: number;
  level: number;
  /** What stood in the way, or null. */
  obstacle: "not-shown-better" | "not-shown-no-worse" | "too-many-ungraded" | "depends-on-ungraded" | null;
}

export function costOf({ cost, tokens }: Pick<Comparison, "cost" | "tokens">): ResourceRatio | null {
  return [cost, tokens].find((found) => found && !found.unrecordedShare) ?? null;
}

/** What `costOf` measures in, or null where neither is recorded for enough trials. */
function costMetricOf(comparison: Comparison): Metric | null {
  const found = costOf(comparison);
  return found && (found === comparison.cost ? COST : TOKENS);
}

/**
 * Takes the worse of two results, with missing trials left out or counted as failures, so that a candidate gains
 * nothing by leaving its hard tasks ungraded.
 */
export function positionOf(comparison: Comparison, rows: readonly TrialRow[]): Position {
  const { all } = pairTasks(rows, comparison);
  const withFailures = (metric: Metric): number =>
    estimateEffect(sampleWithFailures(all, metric), metric, comparison.z)?.delta ?? 0;
  const cost = costMetricOf(comparison);
  return {
    gain: Math.min(comparison.passRate.delta, withFailures(PASSED)),
    costRatio: cost && Math.max(costOf(comparison)?.ratio ?? 0, withFailures(cost) + 1),
  };
}

/**
 * The lenient test that is used during the search. It does not require significance, because a strict test at every
 * step would let almost no candidate through.
 */
export function isBetterOnAverage({ gain, costRatio }: Position, objective: Objective): boolean {
  if (objective === "pass-rate") return gain > ROUNDING;
  return costRatio !== null && costRatio < 1 - ROUNDING && gain > -TOLERATED_DROP;
}

/** Whether a version with a component taken out does as well as the whole. */
export function isNoWorseOnAverage({ gain, costRatio }: Position, objective: Objective): boolean {
  return gain > -ROUNDING && (objective === "pass-rate" || (costRatio ?? Number.POSITIVE_INFINITY) < 1 + ROUNDING);
}

/** Sorts the best on the objective first, with the other measure breaking ties. */
export function byObjective(objective: Objective): (a: Position, b: Position) => number {
  return (a, b) => {
    const higher = b.gain - a.gain;
    const cheaper = (a.costRatio ?? 1) - (b.costRatio ?? 1);
    const [first, second] = objective === "pass-rate" ? [higher, cheaper] : [cheaper, higher];
    return Math.abs(first) > ROUNDING ? first : second;
  };
}

/** The items that no other dominates, by being at least as good and as cheap, and strictly better in one of the two. */
export function paretoSet<Item extends Position>(items: readonly Item[]): Item[] {
  const beats = (a: Position, b: Position): boolean => {
    const advantages = [a.gain - b.gain, (b.costRatio ?? 1) - (a.costRatio ?? 1)];
    return (
      advantages.every((advantage) => advantage > -ROUNDING) && advantages.some((advantage) => advantage > ROUNDING)
    );
  };
  return items.filter((item) => !items.some((other) => beats(other, item)));
}

/** The chance of so large a sum of gains if the arms were alike. The flipped sum is symmetric, so it is half the two-sided p. */
function oneSidedP(gains: number[]): number {
  if (gains.length === 0 || mean(gains) <= ROUNDING) return 1;
  return signFlipTest(gains, seededRandom("confirmation")).p / 2;
}

/** The fewest holdout tasks on which the exact test can reach a level at all. */
export function fewestToConfirm(level: number): number {
  return Math.ceil(-Math.log2(level));
}

/** Judges fresh trials of a finalist. They cover the holdout, and for a cost objective all tasks. */
export function confirm(rows: readonly TrialRow[], names: ArmNames, objective: Objective, level: number): Confirmation {
  const overall = compareArms(rows, names);
  const { all } = pairTasks(rows, names);
  const holdout = all.filter((pair) => pair.holdout);
  const metric = objective === "pass-rate" ? PASSED : (costMetricOf(overall) ?? TOKENS);
  const pOf = (sample: Sample): number =>
    oneSidedP(differencesOf(sample).map((difference) => (metric === PASSED ? difference : -difference)));
  const firstP = pOf(sampleOf(holdout, metric));
  const p = Math.max(firstP, pOf(sampleWithFailures(holdout, metric)));
  // If the control's pass rate is below the tolerated drop, even a candidate that passes nothing would be tolerated. So
  // the tolerance is capped at that rate.
  const tolerated = Math.min(TOLERATED_DROP, overall.passRate.control);
  const mayBeWorse = (estimate: { low: number } | null): boolean =>
    objective === "cost" && estimate !== null && estimate.low <= -tolerated;
  const obstacles: [Confirmation["obstacle"], boolean][] = [
    ["too-many-ungraded", isTooMany(overall.missingShare) || isTooMany(missingShareOf(holdout, metric))],
    ["not-shown-better", firstP > level],
    ["not-shown-no-worse", mayBeWorse(overall.passRate)],
    ["depends-on-ungraded", p > level || mayBeWorse(overall.ungraded.asFailures)],
  ];
  const obstacle = obstacles.find(([, stands]) => stands)?.[0] ?? null;
  return { confirmed: obstacle === null, p, level, obstacle };
}

/**
 * The pass rate of trying each task again until `ratio` times the mean tokens of one try are spent, and stopping at the
 * first pass. It takes a perfect judge of success, so no real scheme of retries does better. Later tries are drawn from
 * the task's other repeats.
 */
export function passRateWithRetries(rows: readonly TrialRow[], ratio: number): number {
  const tasks = [...groupBy(rows, (row) => (row.passed === null ? null : row.task)).values()].map((trials) => {
    const failures = trials.filter((row) => !row.passed);
    const average = (some: TrialRow[]): number => (some.length > 0 ? mean(some.map((row) => row.tokens ?? 0)) : 0);
    const passes = trials.filter((row) => row.passed);
    return {
      count: trials.length,
      failures: failures.length,
      failing: average(failures),
      passing: average(passes),
      unsolved: 1,
    };
  });
  let rate = 0;
  let budget = Number.NaN;
  for (let tried = 0; tasks.some(({ count }) => count > tried); tried++) {
    let gained = 0;
    let spent = 0;
    for (const task of tasks.filter(({ count }) => count > tried)) {
      const fails = Math.max(0, task.failures - tried) / (task.count - tried);
      gained += (task.unsolved * (1 - fails)) / tasks.length;
      spent += task.unsolved * (fails * task.failing + (1 - fails) * task.passing);
      task.unsolved *= fails;
    }
    if (tried === 0) budget = spent * ratio;
    if (spent > budget && tried > 0) return rate + (gained * Math.max(0, budget)) / spent;
    rate += gained;
    budget -= spent;
  }
  return rate;
}

/** `--repeats auto`: after a short pilot, repeats go to the tasks where a dollar removes the most variance. */

import { mean, sum } from "simple-statistics";
import { groupBy, knownMean } from "../../lib/collections.js";
import { recordedMean } from "../compare/completeness.js";
import { boughtCost, boughtTokens } from "../compare/forking.js";
import type { Metric } from "../metric.js";
import type { TrialRow } from "../rows.js";
import { LOOKS } from "./looks.js";

/** Two repeats are enough to tell luck from the differences between tasks. */
export const PILOT_REPEATS = 2;

/** The repeats of each task, in every arm. */
export type Allocation = ReadonlyMap<string, number>;

/** An interim analysis of an allocation. */
export interface RepeatLook {
  look: number;
  repeats: Allocation;
  /** The share of the whole allocation's precision that these repeats give. */
  information: number;
}

/** What the run may still spend. */
export interface Allowance {
  budgetUsd?: number;
  budgetTokens?: number;
}

/** A pilot misjudges costs, and a plan that outruns its budget ends with no verdict. So this share of it is planned. */
const PLANNED_SHARE = 0.75;

/** The mean number of repeats, weighted by cost, that the allocation may reach: about 100 trials an arm. */
export function meanRepeatsFor(taskCount: number): number {
  return Math.min(10, Math.max(3, Math.ceil(100 / taskCount)));
}

/** The mean of something spent on each task, or null if it is zero or mostly unknown. A gap gets the overall mean. */
function spendByTask(tasks: readonly TrialRow[][], read: (row: TrialRow) => number | null): number[] | null {
  const usual = recordedMean(tasks.flat(), read);
  return usual ? tasks.map((trials) => knownMean(trials, read) ?? usual) : null;
}

/** The largest repeats in proportion to `weights` whose cost fits, with none below the pilot's or above `most`. */
function scaledToFit(weights: number[], most: number, fits: (repeats: number[]) => boolean): number[] {
  const repeatsAt = (scale: number): number[] =>
    weights.map((weight) => Math.min(most, Math.max(PILOT_REPEATS, Math.round(scale * weight))));
  let low = 0;
  let high = most / weights.reduce((least, weight) => Math.min(least, weight));
  for (let step = 0; step < 50; step++) {
    const middle = (low + high) / 2;
    if (fits(repeatsAt(middle))) low = middle;
    else high = middle;
  }
  return repeatsAt(low);
}

/**
 * Neyman's allocation, from the pilot's trials of all arms together. It never sees which arm a trial was in, since
 * following the difference would bias it. A task that the pilot could not measure gets no further repeats.
 */
export function allocateRepeats(
  taskNames: readonly string[],
  pilot: readonly TrialRow[],
  metric: Metric,
  { budgetUsd, budgetTokens }: Allowance = {},
): Allocation {
  const allocation = new Map(taskNames.map((task) => [task, PILOT_REPEATS]));
  const measured = groupBy(pilot, (row) => (metric.read(row) === null ? null : row.task));
  const tasks = [...measured.values()];
  if (tasks.length === 0) return allocation;
  const dollars = spendByTask(tasks, boughtCost);
  const tokens = spendByTask(tasks, boughtTokens);
  const costs = dollars ?? tokens ?? tasks.map(() => 1);
  const meanCost = mean(costs);
  // The variance of something spent grows with its cost, which cancels the saving, so its repeats stay equal too.
  const keepsEqual = (dollars ?? tokens) === null || metric.scale === "relative";
  const weights = tasks.map((trials, at) => {
    if (keepsEqual) return 1;
    const rate = (sum(trials.map((row) => metric.read(row) ?? 0)) + 0.5) / (trials.length + 1);
    return Math.sqrt((rate * (1 - rate) + 0.02) / ((costs[at] ?? 0) / meanCost + 0.1));
  });

  const cap = meanRepeatsFor(taskNames.length);
  const arms = new Set(pilot.map((row) => row.harness)).size;
  const afterPilot = (repeats: number[], prices: number[]): number =>
    sum(repeats.map((count, at) => (count - PILOT_REPEATS) * (prices[at] ?? 0)));
  const isAffordable = (repeats: number[], prices: number[] | null, budget: number | undefined): boolean =>
    prices === null || budget === undefined || arms * afterPilot(repeats, prices) <= PLANNED_SHARE * budget;
  const repeats = scaledToFit(
    weights,
    4 * cap,
    (planned) =>
      afterPilot(planned, costs) <= (cap - PILOT_REPEATS) * sum(costs) * (1 + 1e-9) &&
      isAffordable(planned, dollars, budgetUsd) &&
      isAffordable(planned, tokens, budgetTokens),
  );
  for (const [at, task] of [...measured.keys()].entries()) allocation.set(task, repeats[at] ?? PILOT_REPEATS);
  return allocation;
}

/** Up to five looks, each after another fifth of every task's repeats. A look that the next adds nothing to is left out. */
export function repeatLooks(allocation: Allocation): RepeatLook[] {
  const varianceOf = (repeats: Allocation): number => sum(Array.from(repeats.values(), (count) => 1 / count));
  const looks = Array.from({ length: LOOKS }, (_, at): RepeatLook => {
    const look = at + 1;
    const repeats = new Map<string, number>();
    for (const [task, count] of allocation)
      repeats.set(task, Math.max(PILOT_REPEATS, Math.ceil((count * look) / LOOKS)));
    return { look, repeats, information: varianceOf(allocation) / varianceOf(repeats) };
  });
  return looks.filter(({ information }, at) => information !== looks[at + 1]?.information);
}

import { mean } from "simple-statistics";
import { COST, type Metric, PASSED } from "../metric.js";
import { type Interval, influenceError } from "../stats/interval.js";
import { repeatError } from "../stats/repeat-noise.js";
import { holdsTasksFixed, type Precision } from "../stats/scope.js";
import { isTooMany, missingShareOf } from "./completeness.js";
import { sampleOf, type TaskPair } from "./pairs.js";

export interface Price extends Interval {
  value: number;
}

/** The mean cost of a trial over the pass rate. Null for an arm that solved nothing, and then there is no ratio. */
export interface CostPerSolved {
  control: Price | null;
  treatment: Price | null;
  /** Treatment over control. */
  ratio: Price | null;
}

type Side = "control" | "treatment";

/** Null where costs are unknown or zero. The intervals come from the delta method on the log scale. */
export function costPerSolved(pairs: readonly TaskPair[], precision: Precision): CostPerSolved | null {
  const costs = sampleOf(pairs, COST);
  if (costs.pairs.length === 0 || isTooMany(missingShareOf(pairs, COST))) return null;
  const passes = sampleOf(costs.pairs, PASSED);
  const cost = { control: mean(costs.control), treatment: mean(costs.treatment) };
  const rate = { control: mean(passes.control), treatment: mean(passes.treatment) };
  if (cost.control + cost.treatment === 0) return null;
  const controlName = pairs[0]?.control[0]?.harness;

  // A trial's influence on the logarithm of its own arm's price.
  const influence: Metric = {
    ...COST,
    read(row) {
      const side = row.harness === controlName ? "control" : "treatment";
      const spent = COST.read(row);
      return spent === null ? null : spent / cost[side] - Number(row.passed) / rate[side];
    },
  };
  const byTask = sampleOf(costs.pairs, influence);

  /** The product of these arms' prices, each raised to a power of 1 or -1. */
  const product = (powers: [Side, number][]): Price | null => {
    if (powers.some(([side]) => cost[side] === 0 || rate[side] === 0)) return null;
    const value = powers.reduce((total, [side, power]) => total * (cost[side] / rate[side]) ** power, 1);
    const error = holdsTasksFixed(precision)
      ? repeatError(
          costs.pairs.map((pair) => powers.map(([side, weight]) => ({ weight, trials: pair[side] }))),
          influence,
        )
      : influenceError(
          costs.pairs.map((_, at) =>
            powers.reduce((total, [side, power]) => total + power * (byTask[side][at] ?? 0), 0),
          ),
        );
    return { value, low: value * Math.exp(-precision.z * error), high: value * Math.exp(precision.z * error) };
  };
  return {
    control: product([["control", 1]]),
    treatment: product([["treatment", 1]]),
    ratio: product([
      ["treatment", 1],
      ["control", -1],
    ]),
  };
}

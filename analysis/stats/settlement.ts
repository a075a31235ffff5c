/** What is likely to turn an inconclusive answer into a verdict, if the true effect is near the one observed. */

import { sum } from "simple-statistics";
import { recordedMean } from "../compare/completeness.js";
import { boughtCost } from "../compare/forking.js";
import type { Sample } from "../compare/pairs.js";
import type { Metric } from "../metric.js";
import { levelAfter } from "./looks.js";
import { criticalZ } from "./normal.js";
import { expectedError, expectedReach, leastEnough, MAX_REPEATS, plannedSpread, type Size, Z_80 } from "./power.js";
import type { Scope } from "./scope.js";

export interface Settlement {
  /** The verdict that is nearer. For a gate, `equivalence` means that a drop beyond the margin is ruled out. */
  aim: "difference" | "equivalence";
  /** New tasks, at the present repeats. Null when no practical number would do, and for the effect on these tasks. */
  moreTasks: number | null;
  /** Or further repeats of the present tasks. Null when they would not do. */
  moreRepeats: number | null;
  /** The value of `--repeats` that adds them. */
  repeats: number | null;
  /** What each way would cost. Null where the trials' cost is unknown. */
  tasksCostUsd: number | null;
  repeatsCostUsd: number | null;
}

export interface OpenQuestion {
  scope: Scope;
  /** The run stopped before it had tried all of its tasks. */
  partial?: boolean;
  delta: number;
  margin: number;
  /** How often the run was extended already. The advised trials would be its next extension. */
  extensions?: number;
  /** How many verdicts share the error rate. */
  tests?: number;
  /** A gate asks only whether there is a drop. */
  oneSided?: boolean;
}

const Z_90 = 1.2816;
const ASSUMED_TASKS = 2;

function priceOf(sample: Sample, trialsToAdd: (present: number) => number): number | null {
  const arms = (["control", "treatment"] as const).map((arm) => {
    const usual = recordedMean(
      sample.pairs.flatMap((pair) => pair[arm]),
      boughtCost,
    );
    if (usual === null) return null;
    return sum(
      sample.pairs.map((pair) => trialsToAdd(pair[arm].length) * (recordedMean(pair[arm], boughtCost) ?? usual)),
    );
  });
  const known = arms.filter((cost) => cost !== null);
  return known.length === arms.length ? sum(known) : null;
}

export function settlementOf(sample: Sample, metric: Metric, question: OpenQuestion): Settlement {
  const scope = question.partial ? "similar-tasks" : question.scope;
  const { delta, margin, extensions = 0, tests = 1, oneSided } = question;
  const spread = plannedSpread(sample, metric, ASSUMED_TASKS);
  const precision = { scope, z: criticalZ(levelAfter(extensions + 1) / tests) };
  const effect = metric.scale === "relative" ? Math.log1p(delta) : delta;
  const now = { tasks: sample.pairs.length, repeats: spread.repeats };
  // The effect that was seen is itself uncertain, so the plan allows for one that is up to a fifth harder to show.
  const allowance = (size: number): number => Math.min(size / 5, expectedError(now, spread, precision) / 2);

  /** The verdict that a size gives four times in five, where the new trials move the estimate by about `drift`. */
  const likelyVerdict = (size: Size, drift: number): Settlement["aim"] | null => {
    const reach = (estimate: number): number => expectedReach(size, spread, estimate, precision);
    const unlucky = (oneSided ? -effect : Math.abs(effect)) - allowance(Math.abs(effect)) - Z_80 * drift;
    if (unlucky > reach(unlucky)) return "difference";
    // Equivalence can be missed at either end of the interval, so each end gets half of the risk.
    const furthest = (oneSided ? Z_80 * drift - effect : Math.abs(effect) + Z_90 * drift) + allowance(margin);
    return furthest + reach(furthest) <= margin ? "equivalence" : null;
  };
  const withMoreTasks = (more: number): Settlement["aim"] | null => {
    const tasks = now.tasks + more;
    return likelyVerdict({ ...now, tasks }, Math.sqrt(more * (spread.between + spread.within / now.repeats)) / tasks);
  };
  const withRepeats = (repeats: number): Settlement["aim"] | null =>
    likelyVerdict({ ...now, repeats }, Math.sqrt((spread.within * (repeats - now.repeats)) / now.tasks) / repeats);

  const moreTasks = scope === "these-tasks" ? null : leastEnough((more) => withMoreTasks(more) !== null);
  const present = Math.floor(now.repeats + 1e-9);
  // At one repeat, the differences between tasks may all be real, and then no repeat helps on similar tasks.
  const repeatsMayHelp = scope === "these-tasks" || spread.separated;
  const repeats = repeatsMayHelp
    ? leastEnough((count) => withRepeats(count) !== null, present + 1, present + MAX_REPEATS)
    : null;
  const aim = (moreTasks && withMoreTasks(moreTasks)) || (repeats && withRepeats(repeats));
  return {
    aim: aim || (Math.abs(effect) > margin / 2 ? "difference" : "equivalence"),
    moreTasks,
    moreRepeats: repeats && repeats - present,
    repeats,
    tasksCostUsd: moreTasks && priceOf(sample, (trials) => (trials * moreTasks) / now.tasks),
    repeatsCostUsd: repeats && priceOf(sample, (trials) => Math.max(0, repeats - trials)),
  };
}

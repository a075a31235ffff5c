import { groupBy } from "../../lib/collections.js";
import { InputError } from "../../lib/errors.js";
import { kindOf, type MetricKind, resolveMetric } from "../metric.js";
import type { TrialRow } from "../rows.js";
import { criticalZ } from "../stats/normal.js";
import { detectableEffect, leastEnough, MAX_REPEATS, POWER, plannedSpread, type Size } from "../stats/power.js";
import { checkedScope, type Scope } from "../stats/scope.js";
import { requireEffect } from "./compare.js";
import { recordedMean } from "./completeness.js";
import { boughtCost, boughtTokens } from "./forking.js";
import { pairTasks, requireSample, selectArms } from "./pairs.js";

export interface PilotOptions extends Size {
  control: string;
  treatments: readonly string[];
  /** A second copy of the control, which adds to the price. */
  noise?: string;
  metric?: string;
  scope?: Scope;
  /** The effect that the recommended size should detect. 0.1 by default. */
  target?: number;
}

export interface PricedSize extends Size {
  trials: number;
  /** On the metric's scale. Null where no effect is large enough. */
  detectable: number | null;
  /** What would be paid for, with the pilot's saving from forking. */
  tokens: number | null;
  costUsd: number | null;
  /** The sum of all trials' durations, before dividing by the concurrency. */
  seconds: number | null;
}

export interface PilotFinding {
  control: string;
  treatments: string[];
  metric: MetricKind;
  scope: Scope;
  pilotTasks: number;
  target: number;
  power: number;
  planned: PricedSize;
  /** The smallest size that detects the target on the planned tasks, or with more tasks where repeats cannot. */
  recommended: PricedSize | null;
  assumption: string;
}

/** The usual spread is mixed into the pilot's with the weight of this many tasks. */
const ASSUMED_TASKS = 10;

/** From a pilot's rows, the price of the full plan of `tasks` × `repeats`, and the size to run. */
export function assessPilot(allRows: readonly TrialRow[], options: PilotOptions): PilotFinding {
  const { control, treatments, noise, target = 0.1 } = options;
  if (treatments.length === 0) throw new InputError("There is nothing to compare with the control. Name a treatment.");
  const rows = selectArms(allRows, [control, ...treatments, ...(noise === undefined ? [] : [noise])]);
  const metric = resolveMetric(rows, options.metric);
  const precision = { scope: checkedScope(options.scope), z: criticalZ(0.05 / treatments.length) };
  const samples = treatments.map((treatment) => {
    const sample = requireSample(pairTasks(rows, { control, treatment }), metric, { control, treatment });
    requireEffect(sample, metric, precision);
    return sample;
  });
  const spreads = samples.map((sample) => plannedSpread(sample, metric, ASSUMED_TASKS));
  const detectable = (size: Size): number => {
    const effect = Math.max(...spreads.map((spread) => detectableEffect(size, spread, precision)));
    return metric.scale === "relative" ? Math.expm1(effect) : effect;
  };

  const arms = [...groupBy(rows, (row) => row.harness).values()];
  const priced = ({ tasks, repeats }: Size): PricedSize => {
    const total = (read: (row: TrialRow) => number | null): number | null =>
      arms.reduce<number | null>((sum, arm) => {
        const perTrial = recordedMean(arm, read);
        return sum === null || perTrial === null ? null : sum + perTrial * tasks * repeats;
      }, 0);
    const effect = detectable({ tasks, repeats });
    return {
      tasks,
      repeats,
      trials: tasks * repeats * arms.length,
      detectable: effect < (metric.scale === "relative" ? Number.POSITIVE_INFINITY : 1) ? effect : null,
      tokens: total(boughtTokens),
      costUsd: total(boughtCost),
      seconds: total((row) => row.seconds),
    };
  };

  const repeats =
    leastEnough((count) => detectable({ tasks: options.tasks, repeats: count }) <= target, 1, MAX_REPEATS) ??
    options.repeats;
  // The effect on these tasks is about all of them, so none is left out.
  const fewest = precision.scope === "these-tasks" ? options.tasks : 1;
  const tasks = leastEnough((count) => detectable({ tasks: count, repeats }) <= target, fewest);
  const mixed = `, mixed with that of public Terminal-Bench 2 results at the weight of ${ASSUMED_TASKS} tasks`;
  return {
    control,
    treatments: [...treatments],
    metric: kindOf(metric),
    scope: precision.scope,
    pilotTasks: Math.min(...samples.map((sample) => sample.pairs.length)),
    target,
    power: POWER,
    planned: priced(options),
    recommended: tasks === null ? null : priced({ tasks, repeats }),
    assumption: `This assumes that the other tasks cost what the pilot's did, and uses the pilot's spread${metric.scale === "absolute" ? mixed : ""}.`,
  };
}

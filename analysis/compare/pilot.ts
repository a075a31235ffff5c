import { groupBy } from "../../lib/collections.js";
import { InputError } from "../../lib/errors.js";
import { kindOf, type Metric, type MetricKind, resolveMetric } from "../metric.js";
import type { TrialRow } from "../rows.js";
import { criticalZ } from "../stats/normal.js";
import { ASSUMED_SPREAD } from "../stats/planning.js";
import {
  detectableEffect,
  leastEnough,
  MAX_REPEATS,
  observedSpread,
  POWER,
  type Size,
  type Spread,
} from "../stats/power.js";
import { requireEffect } from "./compare.js";
import { recordedMean } from "./completeness.js";
import { pairTasks, requireSample, type Sample, selectArms } from "./pairs.js";

export interface PilotOptions extends Size {
  control: string;
  treatments: readonly string[];
  /** A second copy of the control, which adds to the price. */
  noise?: string;
  metric?: string;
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
  pilotTasks: number;
  target: number;
  power: number;
  planned: PricedSize;
  /** The smallest size that detects the target on the planned tasks, or with more tasks where repeats cannot. */
  recommended: PricedSize | null;
  assumption: string;
}

/** A few tasks often show no spread at all, so the usual spread is mixed in with the weight of this many tasks. */
const ASSUMED_TASKS = 10;

/** From a pilot's rows, the price of the full plan of `tasks` × `repeats`, and the size to run. */
export function assessPilot(allRows: readonly TrialRow[], options: PilotOptions): PilotFinding {
  const { control, treatments, noise, target = 0.1 } = options;
  if (treatments.length === 0) throw new InputError("There is nothing to compare with the control. Name a treatment.");
  const rows = selectArms(allRows, [control, ...treatments, ...(noise === undefined ? [] : [noise])]);
  const metric = resolveMetric(rows, options.metric);
  const z = criticalZ(0.05 / treatments.length);
  const samples = treatments.map((treatment) => {
    const sample = requireSample(pairTasks(rows, { control, treatment }), metric, { control, treatment });
    requireEffect(sample, metric, z);
    return sample;
  });
  const spreads = samples.map((sample) => plannedSpread(sample, metric));
  const detectable = (size: Size): number => {
    const effect = Math.max(...spreads.map((spread) => detectableEffect(size, spread, z)));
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
      detectable: metric.scale === "relative" || effect < 1 ? effect : null,
      tokens: total((row) => row.tokensBought ?? row.tokens),
      costUsd: total((row) => (row.costUsd === null ? null : row.costUsd * boughtShare(row))),
      seconds: total((row) => row.seconds),
    };
  };

  const repeats =
    leastEnough((count) => detectable({ tasks: options.tasks, repeats: count }) <= target, 1, MAX_REPEATS) ??
    options.repeats;
  const tasks = leastEnough((count) => detectable({ tasks: count, repeats }) <= target);
  const mixed = `, mixed with that of public Terminal-Bench 2 results at the weight of ${ASSUMED_TASKS} tasks`;
  return {
    control,
    treatments: [...treatments],
    metric: kindOf(metric),
    pilotTasks: Math.min(...samples.map((sample) => sample.pairs.length)),
    target,
    power: POWER,
    planned: priced(options),
    recommended: tasks === null ? null : priced({ tasks, repeats }),
    assumption: `This assumes that the other tasks cost what the pilot's did, and uses the pilot's spread${metric.scale === "absolute" ? mixed : ""}.`,
  };
}

function plannedSpread(sample: Sample, metric: Metric): Spread {
  const seen = observedSpread(sample, metric);
  if (metric.scale === "relative") return seen;
  const luckShare = ASSUMED_SPREAD.within / (ASSUMED_SPREAD.within + ASSUMED_SPREAD.between);
  const within = seen.separated ? seen.within : seen.between * luckShare;
  const between = seen.separated ? seen.between : seen.between - within;
  const weight = sample.pairs.length / (sample.pairs.length + ASSUMED_TASKS);
  return {
    between: weight * between + (1 - weight) * ASSUMED_SPREAD.between,
    within: weight * within + (1 - weight) * ASSUMED_SPREAD.within,
    pad: seen.pad,
  };
}

function boughtShare({ tokens, tokensBought }: TrialRow): number {
  return tokens && tokensBought !== null ? tokensBought / tokens : 1;
}

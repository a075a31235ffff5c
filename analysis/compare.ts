import { InputError } from "../harness/errors.js";
import { seededRandom } from "../harness/random.js";
import { type Completeness, completenessOf, completenessWarnings, isMostlyGraded } from "./completeness.js";
import {
  type ArmMeans,
  checkedMargin,
  type Effect,
  type Estimate,
  estimateEffect,
  judge,
  judgeTogether,
  type Standard,
  type Verdict,
  withheldUnless,
} from "./effect.js";
import { type Forking, forkingOf, inactivityWarnings } from "./forking.js";
import { byName, groupBy } from "./group.js";
import { type Interval, ROUNDING } from "./interval.js";
import { type Boundary, boundaryWarnings, zOf } from "./looks.js";
import {
  COST,
  kindOf,
  type Metric,
  type MetricKind,
  PASSED,
  resolveMetric,
  SECONDS,
  TOKENS,
  TOOL_CALLS,
} from "./metric.js";
import {
  type ArmNames,
  differencesOf,
  pairTasks,
  requireSample,
  type Sample,
  sampleOf,
  selectArms,
  type TaskPair,
} from "./pairs.js";
import { type Settlement, settlementOf } from "./power.js";
import type { TrialRow } from "./rows.js";
import { type SignFlip, signFlipTest } from "./sign-flip.js";

export interface VerdictOptions extends Boundary {
  /** `passed` by default. Or `reward`, an extra column, `tokens`, `cost_usd`, `seconds` or `tool_calls`. */
  metric?: string;
  /** An effect smaller than this does not matter. 0.05 by default. */
  margin?: number;
}

export interface CompareOptions extends ArmNames, VerdictOptions {
  /** For a p-value that has to be simulated. */
  seed?: number;
}

/** Treatment over control, for something that a trial spends. */
export interface ResourceRatio extends Interval, ArmMeans {
  ratio: number;
  tasks: number;
}

export interface MovedTask extends ArmMeans {
  task: string;
}

export interface Comparison extends ArmNames, Completeness {
  model: string;
  metric: MetricKind;
  margin: number;
  z: number;
  look: number | null;
  /** Those with a graded trial in both arms. */
  tasks: number;
  verdict: Verdict;
  /** On the metric. The verdict is about this. */
  effect: Effect & SignFlip;
  /** Always the pass rate, whatever the metric. */
  passRate: Estimate & ArmMeans & SignFlip;
  tokens: ResourceRatio | null;
  cost: ResourceRatio | null;
  latency: ResourceRatio | null;
  toolCalls: ResourceRatio | null;
  /** The holdout and the categories are judged together, under Holm's correction. */
  holdout: Effect | null;
  categories: (Effect & { category: string })[];
  /** How many tasks' means rose and fell, and up to ten of the largest moves each way. */
  moved: { up: number; down: number; largest: MovedTask[] };
  /** Null unless the verdict is inconclusive for want of trials. */
  toSettle: Settlement | null;
  forking: Forking | null;
  warnings: string[];
}

const MOST_MOVED_EACH_WAY = 10;

/** The paired effect of one harness against another. Their rows must be of one model. */
export function compareArms(allRows: readonly TrialRow[], options: CompareOptions): Comparison {
  const rows = selectArms(allRows, [options.control, options.treatment]);
  return comparePaired(rows, options, resolveMetric(rows, options.metric));
}

/** `adjustedP` is given where this is one of several comparisons. */
export function comparePaired(
  rows: readonly TrialRow[],
  options: CompareOptions,
  metric: Metric,
  adjustedP?: number,
): Comparison {
  const { control, treatment, seed = 0 } = options;
  const standard = { metric: kindOf(metric), margin: checkedMargin(options.margin), z: zOf(options) };
  const { margin, z } = standard;
  const pairing = pairTasks(rows, options);
  const sample = requireSample(pairing, metric, options);
  const measure = (of: Sample, on: Metric): Estimate & ArmMeans & SignFlip => ({
    ...requireEffect(of, on, z),
    ...signFlipTest(differencesOf(of), seededRandom("sign-flip", seed)),
  });
  const estimate = measure(sample, metric);
  const completeness = completenessOf(pairing, sample, metric, z);
  const trusted = isMostlyGraded(completeness.ungraded);
  const effect = withheldUnless(trusted, judge(estimate, standard, adjustedP));
  const forking = forkingOf(rows, pairing.pairs);
  const needsTrials = effect.verdict === "inconclusive" && trusted && forking?.actedPairs !== 0;
  return {
    control,
    treatment,
    model: pairing.model,
    ...standard,
    look: options.look ?? null,
    tasks: effect.tasks,
    verdict: effect.verdict,
    effect,
    passRate: metric === PASSED ? estimate : measure(sampleOf(pairing.pairs, PASSED), PASSED),
    tokens: resourceRatio(pairing.pairs, TOKENS, z),
    cost: resourceRatio(pairing.pairs, COST, z),
    latency: resourceRatio(pairing.pairs, SECONDS, z),
    toolCalls: resourceRatio(pairing.pairs, TOOL_CALLS, z),
    ...subgroupEffects(sample, metric, standard, trusted),
    moved: movedTasks(sample),
    toSettle: needsTrials ? settlementOf(sample, metric, effect.delta, margin, zOf({ z: options.z })) : null,
    forking,
    ...completeness,
    warnings: [
      ...inactivityWarnings(forking, `The change in ${treatment}`),
      ...boundaryWarnings(options),
      ...completenessWarnings(completeness, options, metric),
    ],
  };
}

export function requireEffect(sample: Sample, metric: Metric, z: number): Estimate & ArmMeans {
  const estimate = estimateEffect(sample, metric, z);
  if (estimate) return estimate;
  throw new InputError(`In one arm ${metric.name} is 0 on every task, so there is no ratio. Choose another metric.`);
}

export function resourceRatio(pairs: readonly TaskPair[], resource: Metric, z: number): ResourceRatio | null {
  const estimate = estimateEffect(sampleOf(pairs, resource), resource, z);
  if (!estimate) return null;
  const { control, treatment, tasks, low, high } = estimate;
  return { ratio: treatment / control, low: low + 1, high: high + 1, control, treatment, tasks };
}

/** The holdout, under the name null, and then each category. */
export function subgroupsOf(pairs: readonly TaskPair[]): [category: string | null, pairs: TaskPair[]][] {
  const categories = [...groupBy(pairs, (pair) => pair.category)].sort(([a], [b]) => byName(a, b));
  return [[null, pairs.filter((pair) => pair.holdout)], ...categories];
}

function subgroupEffects(
  sample: Sample,
  metric: Metric,
  standard: Standard,
  trusted: boolean,
): Pick<Comparison, "holdout" | "categories"> {
  const estimates = subgroupsOf(sample.pairs).flatMap(([category, pairs]) => {
    const estimate = estimateEffect(sampleOf(pairs, metric), metric, standard.z);
    return estimate ? { category, ...estimate } : [];
  });
  const found: Pick<Comparison, "holdout" | "categories"> = { holdout: null, categories: [] };
  for (const { category, ...judged } of judgeTogether(estimates, standard)) {
    const effect = withheldUnless(trusted, judged);
    if (category === null) found.holdout = effect;
    else found.categories.push({ category, ...effect });
  }
  return found;
}

function movedTasks(sample: Sample): Comparison["moved"] {
  const differences = differencesOf(sample);
  const towards = (sign: number): number[] =>
    [...differences.keys()]
      .filter((at) => sign * (differences[at] ?? 0) > ROUNDING)
      .sort((a, b) => sign * ((differences[b] ?? 0) - (differences[a] ?? 0)));
  const [up, down] = [towards(1), towards(-1)];
  const largest = [...up.slice(0, MOST_MOVED_EACH_WAY), ...down.slice(0, MOST_MOVED_EACH_WAY)].map((at) => ({
    task: sample.pairs[at]?.task ?? "",
    control: sample.control[at] ?? 0,
    treatment: sample.treatment[at] ?? 0,
  }));
  return { up: up.length, down: down.length, largest };
}

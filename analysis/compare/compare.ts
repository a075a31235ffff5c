import { byName, countOf, groupBy } from "../../lib/collections.js";
import { InputError } from "../../lib/errors.js";
import { seededRandom } from "../../lib/random.js";
import { capitalised, percent, plural } from "../../lib/text/wording.js";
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
} from "../metric.js";
import type { TrialRow } from "../rows.js";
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
  type Withheld,
} from "../stats/effect.js";
import { metricNoun } from "../stats/effect-wording.js";
import { type Interval, ROUNDING } from "../stats/interval.js";
import { type Boundary, boundaryWarnings, zOf } from "../stats/looks.js";
import { type Settlement, settlementOf } from "../stats/power.js";
import { agreed, hasMissing, sampleWithFailures } from "../stats/second-count.js";
import { type SignFlip, signFlipTest } from "../stats/sign-flip.js";
import {
  type Completeness,
  completenessOf,
  completenessWarnings,
  disagreementWarning,
  isTooMany,
  obstacleOf,
} from "./completeness.js";
import { type Forking, forkingOf, inactivityWarnings } from "./forking.js";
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

export interface VerdictOptions extends Boundary {
  /** `passed` by default. Or `reward`, an extra column, `tokens`, `cost_usd`, `seconds` or `tool_calls`. */
  metric?: string;
  /** An effect smaller than this does not matter. 0.05 by default. */
  margin?: number;
}

export interface CompareOptions extends ArmNames, VerdictOptions {
  /** The seed for a p-value that has to be simulated. */
  seed?: number;
}

/** Treatment over control, for something that a trial spends. */
export interface ResourceRatio extends Interval, ArmMeans {
  ratio: number;
  tasks: number;
  /** Present where over a tenth of an arm's graded trials did not record it: the larger of the two arms' shares. */
  unrecordedShare?: number;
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
  /** The effect on the chosen metric. The verdict is about this effect. */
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

const MAX_MOVED_EACH_WAY = 10;

/** The paired effect of one harness against another. Their rows must be of one model. */
export function compareArms(allRows: readonly TrialRow[], options: CompareOptions): Comparison {
  const rows = selectArms(allRows, [options.control, options.treatment]);
  return comparePaired(rows, options, resolveMetric(rows, options.metric));
}

/** `adjustedP` is given, for each of the two counts, where this is one of several comparisons. */
export function comparePaired(
  rows: readonly TrialRow[],
  options: CompareOptions,
  metric: Metric,
  adjustedP: { first?: number; second?: number } = {},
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
  const obstacle = obstacleOf(completeness.missingShare, options.unfinished);
  const { asFailures } = completeness.ungraded;
  const effect = agreed(
    judge(estimate, standard, adjustedP.first),
    judge(asFailures ?? estimate, standard, adjustedP.second),
    obstacle,
  );
  const second = hasMissing(pairing.all, metric) ? sampleWithFailures(pairing.all, metric) : sample;
  const forking = forkingOf(rows, pairing.pairs);
  const needsTrials = effect.verdict === "inconclusive" && !effect.withheld && forking?.actedPairs !== 0;
  const passRate = metric === PASSED ? estimate : measure(sampleOf(pairing.pairs, PASSED), PASSED);
  const tokens = resourceRatio(pairing.pairs, TOKENS, z);
  const cost = resourceRatio(pairing.pairs, COST, z);
  const latency = resourceRatio(pairing.pairs, SECONDS, z);
  const toolCalls = resourceRatio(pairing.pairs, TOOL_CALLS, z);
  const nonePassed = `Neither ${control} nor ${treatment} passed a trial. Check that the tasks can be solved and graded.`;
  return {
    control,
    treatment,
    model: pairing.model,
    ...standard,
    look: options.look ?? null,
    tasks: effect.tasks,
    verdict: effect.verdict,
    effect,
    passRate,
    tokens,
    cost,
    latency,
    toolCalls,
    ...subgroupEffects(sample, second, metric, standard, obstacle),
    moved: movedTasks(sample),
    toSettle: needsTrials ? settlementOf(sample, metric, effect.delta, margin, zOf({ z: options.z })) : null,
    forking,
    ...completeness,
    warnings: [
      ...inactivityWarnings(forking, `The change in ${treatment}`),
      ...boundaryWarnings(options),
      ...completenessWarnings(completeness, pairing, options, metric),
      ...(effect.withheld === "counts-disagree" ? [disagreementWarning(completeness, treatment, metric)] : []),
      ...(effect.verdict === "equivalent" && passRate.control + passRate.treatment === 0 ? [nonePassed] : []),
      ...unrecordedWarnings(tokens, TOKENS, options),
      ...unrecordedWarnings(cost, COST, options),
      ...unrecordedWarnings(latency, SECONDS, options),
      ...unrecordedWarnings(toolCalls, TOOL_CALLS, options),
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
  const found = { ratio: treatment / control, low: low + 1, high: high + 1, control, treatment, tasks };
  const unrecorded = (arm: "control" | "treatment"): number => {
    const graded = pairs.flatMap((pair) => pair[arm]).filter((row) => row.passed !== null);
    return countOf(graded, (row) => resource.read(row) === null) / graded.length;
  };
  const unrecordedShare = Math.max(unrecorded("control"), unrecorded("treatment"));
  return isTooMany(unrecordedShare) ? { ...found, unrecordedShare } : found;
}

function unrecordedWarnings(found: ResourceRatio | null, resource: Metric, { control, treatment }: ArmNames): string[] {
  if (!found?.unrecordedShare) return [];
  return [
    `${capitalised(metricNoun(resource))} of ${treatment} against ${control}: ${percent(found.unrecordedShare, 0)} of an arm's graded trials recorded none, so the ratio is of the other trials alone, on ${plural(found.tasks, "task")}.`,
  ];
}

/** The holdout tasks, with null as their category, followed by the tasks of each category. */
export function subgroupsOf(pairs: readonly TaskPair[]): [category: string | null, pairs: TaskPair[]][] {
  const categories = [...groupBy(pairs, (pair) => pair.category)].sort(([a], [b]) => byName(a, b));
  return [[null, pairs.filter((pair) => pair.holdout)], ...categories];
}

function subgroupEffects(
  first: Sample,
  second: Sample,
  metric: Metric,
  standard: Standard,
  obstacle: Withheld | null,
): Pick<Comparison, "holdout" | "categories"> {
  const judgeGroups = (sample: Sample, count: typeof sampleOf): (Effect & { category: string | null })[] => {
    const estimates = subgroupsOf(sample.pairs).flatMap(([category, pairs]) => {
      const estimate = estimateEffect(count(pairs, metric), metric, standard.z);
      return estimate ? { category, ...estimate } : [];
    });
    return judgeTogether(estimates, standard);
  };
  const groups = judgeGroups(first, sampleOf);
  const again = second === first ? groups : judgeGroups(second, sampleWithFailures);
  const secondCount = new Map(again.map((group) => [group.category, group]));
  const found: Pick<Comparison, "holdout" | "categories"> = { holdout: null, categories: [] };
  for (const { category, ...judged } of groups) {
    const effect = agreed(judged, secondCount.get(category), obstacle);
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
  const up = towards(1);
  const down = towards(-1);
  const largest = [...up.slice(0, MAX_MOVED_EACH_WAY), ...down.slice(0, MAX_MOVED_EACH_WAY)].map((at) => ({
    task: sample.pairs[at]?.task ?? "",
    control: sample.control[at] ?? 0,
    treatment: sample.treatment[at] ?? 0,
  }));
  return { up: up.length, down: down.length, largest };
}
